"""What the subcommands share: the exit statuses, and the way in which a subcommand is declared."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

ACCEPTED = 0
REJECTED = 1
ERROR = 2
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    """A parser whose errors take one line, and which remembers whether it was given just one argument."""

    has_one_argument = False

    def __init__(self, **options: Any) -> None:
        super().__init__(suggest_on_error=True, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.has_one_argument = args is not None and len(args) == 1
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"{self.prog}: {message} (see {self.prog} --help){os.linesep}")


class _LoneHelp(argparse.Action):
    """A --help that is an error unless it is the only argument.

    Help ends with status 0, so the usual --help would make `verify` accept whoever gives -h as their name.
    """

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        if not (isinstance(parser, Parser) and parser.has_one_argument):
            parser.error("--help takes no other arguments, and a name that starts with - needs -- before it")
        parser.print_help()
        parser.exit()


def count(text: str) -> int:
    """Parse an argument that must be a whole number of 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def command(
    commands: Any,
    function: Callable[[argparse.Namespace], int | None],
    summary: str,
    *positionals: str,
    gives_verdict: bool = False,
) -> argparse.ArgumentParser:
    """Add a subcommand.

    Args:
        commands: What `add_subparsers` returned.
        function: What runs the subcommand, and gives it its name: `_rotate_key` becomes `rotate-key`.
        summary: The subcommand's line in --help.
        positionals: The names of its required arguments. Those called "store", "sample" or "file" are paths.
        gives_verdict: Whether the exit status 0 means that a person was accepted.

    Returns:
        The subcommand's parser, to which further arguments can be added.
    """
    name = function.__name__.lstrip("_").replace("_", "-")
    parser = commands.add_parser(name, help=summary, description=summary, add_help=not gives_verdict)
    if gives_verdict:
        parser.add_argument("-h", "--help", action=_LoneHelp, nargs=0, help="show this help message and exit")
    parser.set_defaults(command=function, passes_options_on=False)
    for positional in positionals:
        kind = Path if positional in ("store", "sample", "file") else str
        parser.add_argument(positional, metavar=positional.upper(), type=kind)
    return parser
