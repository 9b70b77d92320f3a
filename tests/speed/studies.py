"""The shipped studies, on all cores."""

import os
from pathlib import Path

from speed.timing import row, seconds_and_memory
from support import ROOT, command


def rows(scratch):
    studies = {"comparison": ("ORL", [])}
    if folder := os.environ.get("FACEVEIL_TEST_DATA"):
        data = Path(ROOT, folder)
        studies["lock"] = "ArcFace", ["-p", "data", data / "lfw-arcface.npz"]
        studies["lfw"] = (
            "SFace, with the pairs",
            ["-p", "data", data / "lfw-sface.npz", "-p", "pairs", data / "lfw-pairs.txt"],
        )
    for name, (title, arguments) in studies.items():
        line = command("run", ROOT / f"params/{name}.yml", *arguments, "--out", scratch / name)
        seconds, memory = seconds_and_memory(line, cwd=scratch)
        yield row(f"`params/{name}.yml` on {title} ({memory / 1e9:.1f} GB)", seconds)
