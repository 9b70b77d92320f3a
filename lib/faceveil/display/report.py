"""The report and the manifest, from what the stages have stamped."""

import base64
import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from faceveil.workbook.folder import COMPARISON, DATA, EER, FEATURES, GAN, SECURITY, RunFolder, write_privately

SECTIONS = {
    EER: "Recognition",
    SECURITY: "Security",
    COMPARISON: "Comparison",
    DATA: "Data",
    FEATURES: "Features",
    GAN: "Training",
}
PACKAGES = ("faceveil", "numpy", "scipy", "pandas", "scikit-learn", "torch", "pillow", "papermill")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {package: version(package) for package in PACKAGES}


def write_report(folder: RunFolder) -> Path:
    """One offline page, from the stages that are fresh. It says which are not."""
    from jinja2 import Template

    def embedded(name: str) -> str:
        return "data:image/png;base64," + base64.b64encode((folder.path / name).read_bytes()).decode()

    with folder.lock():
        stamps = {stamp.name: stamp for stamp in folder.stamps() if folder.is_fresh(stamp.name)}
        page = Template(Path(__file__).with_name("report.html.j2").read_text("utf-8"), autoescape=True).render(
            headlines=[item for name in (SECURITY, EER, COMPARISON) if name in stamps for item in stamps[name].report],
            sections={title: stamps[name].report for name, title in SECTIONS.items() if name in stamps},
            missing=[name for name in SECTIONS if name not in stamps],
            embedded=embedded,
            versions=versions(),
        )
        manifest = {
            "parameters": list(stamps.values())[-1].params,
            "inputs": dict(zip(("data", "background"), stamps[DATA].facts["fingerprints"], strict=False)),
            "versions": versions(),
            "stages": {name: {"id": stamp.id, "seconds": stamp.seconds} for name, stamp in stamps.items()},
        }
        write_privately(folder.path / "manifest.json", json.dumps(manifest, indent=2).encode())
        write_privately(folder.path / "report.html", page.encode())
    return folder.path / "report.html"
