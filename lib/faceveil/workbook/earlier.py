"""Run folders of release 0.1, which have no ledger. They keep their results until they are run again."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from faceveil.workbook.ledger import digest

GRACE_SECONDS = 120  # a file that changed this much later than the last stamp was edited by its owner


def source(folder: Path) -> dict[str, str] | None:
    """The data that the folder studies, or None if it is no such run folder."""
    with suppress(OSError, ValueError, KeyError, TypeError, IndexError):
        stamp = json.loads((folder / "stages" / "01_data.json").read_bytes())
        return {"path": stamp["params"]["data"], "fingerprint": stamp["facts"]["fingerprints"][0]}
    return None


def adopt(folder: Path, start_ledger: Callable[[dict[str, list[str]]], None]) -> None:
    """Enter what the stamps list into a new ledger, and then clear the stamps and their arrays away."""
    stamps: dict[Path, dict[str, Any]] = {}
    for path in folder.glob("stages/0*.json"):
        with suppress(ValueError, KeyError, TypeError):
            if (stamp := json.loads(path.read_bytes()))["name"] == path.stem:
                stamps[path] = stamp
    finished = max((path.stat().st_mtime for path in stamps), default=0) + GRACE_SECONDS
    names = ["report.html", "manifest.json"]
    for stamp in stamps.values():
        names += [*stamp["files"], f"notebooks/{stamp['name']}.ipynb"]
    present = [name for name in names if (folder / name).is_file()]
    start_ledger(
        {
            name: [digest((folder / name).read_bytes())] * ((folder / name).stat().st_mtime <= finished)
            for name in present
        }
    )

    for path, stamp in stamps.items():
        for name in stamp["saved"].values():
            (path.with_suffix("") / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds something of the user's, or was never made
            path.with_suffix("").rmdir()
        path.unlink()
