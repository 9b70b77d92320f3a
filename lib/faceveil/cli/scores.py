"""`faceveil scores`: error rates from the score files of any matcher."""

import argparse
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faceveil.cli.parsing import command
from faceveil.core.errors import FaceveilError

RECEIPT = ".faceveil-scores.sha256"  # lists the files that this command wrote, so that it replaces no others
RECEIPT_TITLE = "# Written by faceveil scores"


def add_commands(commands: Any) -> None:
    scores = command(commands, _scores, "error rates, a DET figure and a LaTeX table from any matcher's score files")
    scores.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="one with labels, or the genuine and then the impostor file"
    )
    scores.add_argument("--out", type=Path, metavar="DIR", help="write rates.csv, rates.tex, det.pdf and det.png here")
    way = scores.add_mutually_exclusive_group()
    way.add_argument("--similarity", action="store_const", const=True, help="higher scores are more alike")
    way.add_argument(
        "--distance", dest="similarity", action="store_const", const=False, help="lower scores are more alike"
    )


def _scores(options: argparse.Namespace) -> None:
    from faceveil.benchmark.score_rates import rate_scores
    from faceveil.data.score_files import read_scores
    from faceveil.display import score_rates as display

    comparisons = read_scores(options.files)
    rated = rate_scores(comparisons, options.similarity)
    if options.out:
        write_own_files(options.out, files := display.files(rated))
    print(display.text(rated, comparisons.notes))
    if options.out:
        print(f"\nWrote {', '.join(files)} in {options.out}")


def write_own_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replaces only what the receipt lists, unchanged since. Otherwise it writes nothing."""
    receipt = folder / RECEIPT
    listed = receipt.read_text(errors="replace").splitlines() if receipt.is_file() else []
    foreign = [RECEIPT] if receipt.exists(follow_symlinks=False) and listed[:1] != [RECEIPT_TITLE] else []
    for name in files:
        path = folder / name
        if path.exists(follow_symlinks=False) and not (path.is_file() and _entry(name, path.read_bytes()) in listed):
            foreign.append(name)
    if foreign:
        raise FaceveilError(
            f"{folder / foreign[0]} is your own or was changed, and would be lost: move it, or choose another --out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    # The receipt comes first and keeps its old entries, so that an interrupted run can be repeated.
    entries = dict.fromkeys([RECEIPT_TITLE, *listed, *(_entry(name, content) for name, content in files.items())])
    receipt.write_text("".join(f"{entry}\n" for entry in entries))
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
