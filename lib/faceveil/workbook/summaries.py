"""The report and the manifest of a run folder, from what its stages have stamped."""

import json
import platform
from functools import cache
from importlib.metadata import version

from faceveil.core.version import __version__
from faceveil.workbook.folder import DATA, STAGES, RunFolder

PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "pillow", "papermill")


@cache
def versions() -> dict[str, str]:
    return {"faceveil": __version__, "python": platform.python_version()} | {
        package: version(package) for package in PACKAGES
    }


def write_summaries(folder: RunFolder) -> list[str]:
    """The report says which stages are not fresh. Returns the names of any files of the user's that were set aside."""
    from faceveil.display.report import report_page

    with folder.lock():
        stamps = {stamp.name: stamp for stamp in folder.stamps() if stamp.id}
        files = {path: content for stamp in stamps.values() for path, content in stamp.files.items()}
        items = [item for stamp in stamps.values() for item in stamp.report]
        not_run = [f"notebook {name[:2]}" for name in STAGES if name not in stamps]
        page = report_page(items, lambda path: folder.read(files[path]), versions(), not_run)
        manifest = {
            "parameters": list(stamps.values())[-1].params,
            "inputs": stamps[DATA].facts["fingerprints"],
            "versions": versions(),
            "stages": {name: {"id": stamp.id, "seconds": stamp.seconds} for name, stamp in stamps.items()},
        }
        return folder.publish({"report.html": page.encode(), "manifest.json": json.dumps(manifest, indent=2).encode()})
