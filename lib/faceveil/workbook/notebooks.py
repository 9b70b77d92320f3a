"""The notebooks: their names, their parameters, where they are, and what their parameter cells say."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from faceveil.core.errors import FaceveilError
from faceveil.core.files import digest
from faceveil.core.params import (
    PATHS,
    DataParams,
    FeatureParams,
    GanParams,
    Params,
    ReportParams,
    SecurityParams,
    SweepParams,
    for_each_path,
)
from faceveil.core.version import versions
from faceveil.data import fingerprint
from faceveil.features.models import face_model

DATA = "01_data"
FEATURES = "02_features"
GAN = "03_gan_training"
SWEEP = "04_projection_sweep"
EER = "05_eer_roc"
SECURITY = "06_security"
COMPARISON = "07_comparison"
# The notebooks of a run, with the parameters that each sets.
STAGES: dict[str, list[str]] = {
    DATA: list(DataParams.model_fields),
    FEATURES: list(FeatureParams.model_fields),
    GAN: list(GanParams.model_fields),
    SWEEP: list(SweepParams.model_fields),
    EER: [],
    SECURITY: list(SecurityParams.model_fields),
    COMPARISON: list(ReportParams.model_fields),
}
# Notebook 04's names for one part of the sweep, and the parameters that say the same of a whole run.
SELECTION = {"features": "features", "scheme": "schemes", "o": "shapes"}
EXECUTED = "+notebook"  # ends the name of a stage that holds an executed notebook
DRIVEN = "FACEVEIL_DRIVEN"  # an environment variable that is set while `faceveil run` drives the notebooks
PACKAGE = Path(__file__).parents[1]


def shipped(folder: str) -> Path:
    """Return the packaged `notebooks` or `params`, which lie inside an installed wheel or beside lib/ in a checkout."""
    inside = PACKAGE / ("studies" if folder == "params" else folder)
    return inside if inside.is_dir() else PACKAGE.parents[1] / folder


def notebook(stage: str) -> Path:
    """Return the user's own copy of a notebook if `faceveil lab` has laid one out, and otherwise the packaged one."""
    copy = Path(f"notebooks/{stage}.ipynb").absolute()
    is_run_folder = Path("stages").exists()  # whose notebooks are executed ones
    return copy if copy.exists() and not is_run_folder else shipped("notebooks") / copy.name


def code_of(path: Path, *, parameters: bool) -> str:
    """Return the source of a notebook's parameter cell, or that of all its other code cells."""
    try:
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    except ValueError, KeyError, TypeError:
        raise FaceveilError(f"{path} is no notebook: mend it, or move it away to get the packaged one") from None
    wanted = [cell for cell in cells if ("parameters" in cell["metadata"].get("tags", [])) == parameters]
    return "\n".join("".join(cell["source"]) for cell in wanted)


def saved_values() -> dict[str, Any]:
    """Return the parameters, and the `run_dir` of 01, that the notebooks' parameter cells set to anything but None."""
    saved = {}
    for stage, keys in STAGES.items():
        path = notebook(stage)
        source = code_of(path, parameters=True)
        variables: dict[str, Any] = {}
        try:
            exec(source, variables)
        except Exception as error:  # a user's cell can fail in any way
            raise FaceveilError(f"the parameter cell of {path} fails ({error!r}): mend it") from None
        further = {DATA: {"run_dir": "run_dir"}, SWEEP: SELECTION}.get(stage, {})
        for variable, key in (further | {key: key for key in keys}).items():
            if variables.get(variable) is not None:
                saved[key] = variables[variable]
    return saved


def asked_of(stage: str, params: Params) -> dict[str, Any]:
    """Return a notebook's own parameters and, as `fingerprints`, a hash of each file that they name."""
    asked = params.model_dump(include=set(STAGES[stage]))
    fingerprints = {key: for_each_path(asked[key], fingerprint) for key in PATHS if asked.get(key)}
    for name in asked.get("features", []):
        if model := face_model(name):
            fingerprints[name] = model.identity
    return asked | {"fingerprints": fingerprints}


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Describe each thing that a notebook was asked `before` and is not asked `now`, such as "shapes [2, 4]"."""
    described = [f"{key} {value}" for key, value in before.items() if key != "fingerprints" and now[key] != value]
    if not described and before["fingerprints"] != now["fingerprints"]:
        return ["the earlier content of its files"]
    return described


@cache
def library_hash() -> str:
    """Return a hash of the library's code and of its dependencies' versions, so that no result outlives them."""
    sources = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.j2")])
    return digest(repr(versions()).encode() + b"".join(path.read_bytes() for path in sources))
