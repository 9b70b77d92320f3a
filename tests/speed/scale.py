"""Large studies of synthetic embeddings, on all cores."""

import os

from speed.timing import row, seconds_and_memory
from speed.workbook import sliders
from support import command, write_npz


def rows(scratch):
    os.environ["FACEVEIL_KEY_FILE"] = str(scratch / "key")
    for people in (500, 5000):
        data = write_npz(scratch / "e.npz", people=people, length=512, rank=200, noise=0.8)
        study = "-p", "data", data, "-p", "repeats", 1, "-p", "shapes", "[1, 2, 16]", "--out", "outputs/paper"
        seconds, memory = seconds_and_memory(command("run", *study), cwd=scratch)
        yield row(
            f"`faceveil run`, {people:,} people x 10 x 512, one split, three shapes ({memory / 1e9:.2f} GB)", seconds
        )
        seconds, memory = seconds_and_memory(command("init", f"{people}.db", "--from", "outputs/paper"), cwd=scratch)
        yield row(f"`faceveil init` from that run ({memory / 1e9:.2f} GB)", seconds)
    yield from sliders(scratch)
