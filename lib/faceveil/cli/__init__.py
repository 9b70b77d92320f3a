"""The `faceveil` command. Each subcommand imports only what it needs, so that it starts quickly."""

import sys
from collections.abc import Sequence

from faceveil.cli import scores, store, workbook
from faceveil.cli.parsing import ERROR, INTERRUPTED, Parser
from faceveil.core.errors import FaceveilError
from faceveil.core.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command.

    Args:
        arguments: The words that follow `faceveil`. By default they are those of this process.

    Returns:
        The exit status: 0 for success, 1 for a rejected face, 2 for an error, and 130 after an interruption.
    """
    parser = Parser(prog="faceveil", description="Reproduce, attack and compare cancelable face templates.")
    parser.add_argument("--version", action="version", version=f"faceveil {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (workbook, scores, store):
        group.add_commands(commands)
    options, unknown = parser.parse_known_args(arguments)
    if unknown and not options.passes_options_on:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.passed_on = unknown
    try:
        return options.command(options) or 0
    except (FaceveilError, OSError) as error:
        print(f"faceveil: {error}", file=sys.stderr)
        return ERROR
    except KeyboardInterrupt:
        print("faceveil: interrupted; the same command resumes a run", file=sys.stderr)
        return INTERRUPTED
    except Exception:  # Python would exit with status 1, which a script would take for a rejected face.
        sys.excepthook(*sys.exc_info())
        return ERROR
