"""What the subcommands share: exit statuses, and how they are declared."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

ACCEPTED, REJECTED, ERROR, INTERRUPTED = 0, 1, 2, 130


class Parser(argparse.ArgumentParser):
    has_one_argument = False

    def __init__(self, **options: Any) -> None:
        super().__init__(suggest_on_error=True, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.has_one_argument = args is not None and len(args) == 1
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"{self.prog}: {message} (see {self.prog} --help){os.linesep}")


class _LoneHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        if not (isinstance(parser, Parser) and parser.has_one_argument):
            parser.error("--help takes no other arguments, and a name that starts with - needs -- before it")
        parser.print_help()
        parser.exit()


def count(text: str) -> int:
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
    """Add the subcommand that is named like the function."""
    name = function.__name__.lstrip("_").replace("_", "-")
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary, add_help=not gives_verdict
    )
    if gives_verdict:  # help ends with status 0, which would accept whoever gives -h as their name
        parser.add_argument("-h", "--help", action=_LoneHelp, nargs=0, help="show this help message and exit")
    parser.set_defaults(command=function, passes_options_on=False)
    for positional in positionals:
        kind = Path if positional in ("store", "sample", "file") else str
        parser.add_argument(positional, metavar=positional.upper(), type=kind)
    return parser
