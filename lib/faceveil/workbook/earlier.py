"""Run folders of release 0.1. Today's code gives other figures, so running one again keeps the old ones beside them."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

KEPT = "release-0.1"


def source(folder: Path) -> dict[str, str] | None:
    """The data that the folder studies, or None if it is no such run folder."""
    with suppress(OSError, ValueError, KeyError, TypeError, IndexError):
        stamp = json.loads((folder / "stages" / "01_data.json").read_bytes())
        return {"path": stamp["params"]["data"], "fingerprint": stamp["facts"]["fingerprints"][0]}
    return None


def set_aside(folder: Path, start_afresh: Callable[[], None]) -> None:
    """Move the results that its stamps list into a subfolder, and clear away the stamps and their arrays."""
    stamps: dict[Path, dict[str, Any]] = {}
    for path in folder.glob("stages/0*.json"):
        with suppress(ValueError, KeyError, TypeError):
            if (stamp := json.loads(path.read_bytes()))["name"] == path.stem:
                stamps[path] = stamp
    results = ["report.html", "manifest.json"]
    for stamp in stamps.values():
        results += [*stamp["files"], f"notebooks/{stamp['name']}.ipynb"]
    for name in results:
        if (folder / name).is_file() and not (folder / KEPT / name).exists():
            for parent in (folder / KEPT, (folder / KEPT / name).parent):
                parent.mkdir(mode=0o700, exist_ok=True)
            (folder / name).rename(folder / KEPT / name)

    start_afresh()  # before the stamps go, so that a kill leaves a folder that is still known as a run's
    for path, stamp in stamps.items():
        for name in stamp["saved"].values():
            (path.with_suffix("") / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds something of the user's, or was never made
            path.with_suffix("").rmdir()
        path.unlink()
