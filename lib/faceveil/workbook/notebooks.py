"""The notebooks as files: where they are, their code, and the values that are saved in their parameter cells."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from faceveil.core.errors import FaceveilError
from faceveil.data import fingerprint
from faceveil.workbook.folder import DATA, FEATURES, GAN, SECURITY, STAGES, SWEEP
from faceveil.workbook.params import DataParams, FeatureParams, GanParams, Params, SecurityParams, SweepParams

PACKAGE = Path(__file__).parents[1]
EDITION = 2  # in each notebook's metadata; those of another edition call a library that is not this one
DRIVEN = "FACEVEIL_DRIVEN"  # set in the kernels of `faceveil run`
GROUPS: dict[str, type[BaseModel]] = {
    DATA: DataParams,
    FEATURES: FeatureParams,
    GAN: GanParams,
    SWEEP: SweepParams,
    SECURITY: SecurityParams,
}
# Notebook 04's names for one part of the sweep, and the parameters that say the same of a whole run.
SELECTION = {"features": "features", "scheme": "schemes", "o": "shapes"}


def own_keys(stage: str) -> list[str]:
    return list(GROUPS[stage].model_fields) if stage in GROUPS else []


def shipped(folder: str) -> Path:
    """`notebooks` or `params`: inside an installed wheel, or beside lib/ in a checkout."""
    inside = PACKAGE / {"notebooks": "notebooks", "params": "studies"}[folder]
    return inside if inside.is_dir() else PACKAGE.parents[1] / folder


def notebook(stage: str, root: Path) -> Path:
    """The user's own copy where `faceveil lab` has laid one, so that edits to it take effect."""
    own = root / "notebooks" / f"{stage}.ipynb"
    is_laid_out = own.exists() and not (root / "stages").exists()
    return own if is_laid_out else shipped("notebooks") / own.name


def code_cells(path: Path) -> list[tuple[bool, str]]:
    """Whether each is the parameter cell, and its source."""
    try:
        content = json.loads(path.read_bytes())
        edition, cells = content["metadata"].get("faceveil", {}).get("edition"), content["cells"]
    except ValueError, KeyError, TypeError:
        raise FaceveilError(f"{path} is no notebook: mend it, or move it away to get the packaged one") from None
    if edition != EDITION:
        raise FaceveilError(
            f"{path} is from another release of faceveil: move the folder {path.parent} away, and copy any edits of "
            "yours into the notebooks that faceveil lab then lays out"
        )
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    return [("parameters" in cell["metadata"].get("tags", []), "".join(cell["source"])) for cell in code]


def saved_values(root: Path) -> dict[str, Any]:
    """The parameters, and 01's `run_dir`, that the notebooks' parameter cells set to anything but None."""
    found: dict[str, Any] = {}
    for stage in STAGES:
        path = notebook(stage, root)
        values: dict[str, Any] = {}
        for is_parameter_cell, source in code_cells(path):
            try:
                exec(source if is_parameter_cell else "", values)
            except Exception as error:  # a user's cell can fail in any way
                raise FaceveilError(
                    f"the parameter cell of {path} fails ({type(error).__name__}: {error}): mend it"
                ) from None
        names = {key: key for key in own_keys(stage)} | ({"run_dir": "run_dir"} if stage == DATA else {})
        for name, key in ((SELECTION if stage == SWEEP else {}) | names).items():
            if values.get(name) is not None:
                found[key] = values[name]
    return found


def input_fingerprints(params: Params, source: dict[str, str]) -> dict[str, str]:
    """A hash of each input of 01. `source` has that of the data already."""
    found = {"data": source["fingerprint"]} | (
        {"background": fingerprint(params.background)} if params.background else {}
    )
    for key in ("pairs", "groups"):
        if path := getattr(params, key):
            if not Path(path).expanduser().is_file():
                raise FaceveilError(f"{key} names {path}, which is no file: give its path")
            found[key] = hashlib.sha256(Path(path).expanduser().read_bytes()).hexdigest()
    return found
