"""Ten times the people, as synthetic embeddings, on all cores."""

from speed.timing import row, seconds_and_memory
from support import command, write_npz


def rows(scratch):
    for people in (500, 5000):
        data = write_npz(scratch / f"{people}.npz", people=people, length=512, rank=200, noise=0.8)
        line = command("run", "-p", "data", data, "-p", "repeats", 1, "-p", "shapes", 2)
        seconds, memory = seconds_and_memory(line, cwd=scratch)
        yield row(f"`faceveil run`, {people:,} people x 10 x 512, one split and shape ({memory / 1e9:.1f} GB)", seconds)
