"""What the subcommands share: exit statuses, and how they are declared."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

ACCEPTED, REJECTED, ERROR, INTERRUPTED = 0, 1, 2, 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"{self.prog}: {message} (see {self.prog} --help){os.linesep}")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def command(
    commands: Any, function: Callable[[argparse.Namespace], int | None], summary: str, *positionals: str
) -> argparse.ArgumentParser:
    """Add the subcommand that is named like the function."""
    name = function.__name__.lstrip("_").replace("_", "-")
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=function, passes_options_on=False)
    for positional in positionals:
        kind = Path if positional in ("store", "sample") else str
        parser.add_argument(positional, metavar=positional.upper(), type=kind)
    return parser
