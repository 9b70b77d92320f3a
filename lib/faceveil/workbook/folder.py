"""A run folder, which never lets a stale result pass for a fresh one.

Each stage ends by writing a stamp: its parameters, the ids of its inputs, and its own id, a hash of those and of
what it saved. Saved arrays are named by their content, so a stamp can only ever lead to its own results.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from faceveil.core.arrays import Arrays, from_bytes
from faceveil.core.errors import FaceveilError

DATA, FEATURES, GAN, SWEEP, EER, SECURITY, COMPARISON = STAGES = (
    *("01_data", "02_features", "03_gan_training", "04_projection_sweep"),
    *("05_eer_roc", "06_security", "07_comparison"),
)
DEFAULT_RUN = "outputs/paper"
SUMMARIES = ("report.html", "manifest.json")


@dataclass(frozen=True)
class Stamp:
    name: str
    id: str = ""  # empty while the stage is being written, and once it is withdrawn
    asked: dict[str, Any] = field(default_factory=dict)  # the stage's own parameters, as they were given
    params: dict[str, Any] = field(default_factory=dict)  # all parameters so far, as they were resolved
    inputs: dict[str, str] = field(default_factory=dict)
    saved: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    report: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0
    code: str = ""  # set by `faceveil run`


def workbook_root() -> Path:
    """JupyterLab runs a notebook in notebooks/, and papermill runs it where it was called."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" and (here / f"{DATA}.ipynb").exists() else here


def part_name(configuration: str) -> str:
    return f"{SWEEP}-{configuration}"


def write_privately(path: Path, content: bytes) -> None:
    """Write all or nothing, readable by the owner alone."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    with os.fdopen(handle, "wb") as file:
        file.write(content)
    Path(temporary).replace(path)


class RunFolder:
    def __init__(self, path: str | Path | None = None) -> None:
        self.path = (workbook_root() / Path(path or DEFAULT_RUN).expanduser()).resolve()
        self.stages = self.path / "stages"

    def create(self) -> None:
        if not self.stages.is_dir() and self.path.exists() and any(self.path.iterdir()):
            raise FaceveilError(f"{self.path} holds other files, which a run could overwrite: choose a new folder")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        self.stages.mkdir(mode=0o700, exist_ok=True)

    def lock(self, name: str = "stamps") -> FileLock:
        return FileLock(self.stages / f"{name}.lock", mode=0o600)

    def stamp(self, name: str) -> Stamp | None:
        try:
            return Stamp(**json.loads((self.stages / f"{name}.json").read_bytes()))
        except FileNotFoundError:
            return None

    def stamps(self) -> list[Stamp]:
        return [stamp for path in sorted(self.stages.glob("0*.json")) if (stamp := self.stamp(path.stem))]

    def fresh(self, name: str) -> Stamp:
        """The stamp of a stage whose results can be used. Otherwise the error names the notebook to run."""
        stamp, number = self.stamp(name), name.replace(part_name(""), "04 for ") if "-" in name else name[:2]
        if stamp is None:
            raise FaceveilError(
                f"{self.path} has no results of {number} yet: run the notebooks up to {name[:2]} in order"
            )
        for source, source_id in stamp.inputs.items():
            if self.fresh(source).id != source_id:
                raise FaceveilError(f"{number} is older than {source[:2]}: run {name[:2]}")
        if not stamp.id:
            raise FaceveilError(f"{number} is out of date or did not finish: run {name[:2]}")
        return stamp

    def is_fresh(self, name: str) -> bool:
        try:
            return bool(self.fresh(name))
        except FaceveilError:
            return False

    def is_whole(self, stamp: Stamp) -> bool:
        saved = (self.stages / stamp.name / name for name in stamp.saved.values())
        return all(path.exists() for path in (*saved, *(self.path / name for name in stamp.files)))

    def load(self, stamp: Stamp, key: str) -> Arrays:
        try:
            return from_bytes((self.stages / stamp.name / stamp.saved[key]).read_bytes())
        except FileNotFoundError:
            raise FaceveilError(
                f"the results of {stamp.name[:2]} have changed: run this notebook from the top"
            ) from None

    def commit(self, stamp: Stamp, files: Mapping[str, bytes]) -> None:
        """Publish a stage's files, stamp it, and withdraw whatever that makes stale."""
        with self.lock():
            old = self.stamp(stamp.name) or Stamp(stamp.name)
            if old.id == stamp.id and old.files == stamp.files == [] and old.asked == stamp.asked:
                return
            self.write(replace(stamp, id="", files=sorted({*old.files, *stamp.files})))
            self._remove([name for name in old.files if name not in files])
            if old.id != stamp.id:
                self._remove([*SUMMARIES, f"notebooks/{stamp.name}.ipynb"])
            for name, content in files.items():
                write_privately(self.path / name, content)
            self.write(stamp)
            for path in (self.stages / stamp.name).glob("*"):
                if path.name not in stamp.saved.values():
                    path.unlink()
            self.withdraw_stale()

    def write(self, stamp: Stamp) -> None:
        write_privately(self.stages / f"{stamp.name}.json", json.dumps(asdict(stamp), indent=1).encode())

    def withdraw(self, stamp: Stamp) -> None:
        """The stamp stays, without an id, so that whoever loads it learns why."""
        self.write(replace(stamp, id=""))
        self._remove([*stamp.files, *SUMMARIES, f"notebooks/{stamp.name}.ipynb"])
        shutil.rmtree(self.stages / stamp.name, ignore_errors=True)
        self.write(Stamp(stamp.name, inputs=stamp.inputs))

    def withdraw_stale(self) -> None:
        stamps = {stamp.name: stamp for stamp in self.stamps()}
        parts = stamps[SWEEP].facts.get("parts", {}) if SWEEP in stamps else {}
        for name, stamp in stamps.items():  # in the order of the stages
            outdated = any(source not in stamps or stamps[source].id != id for source, id in stamp.inputs.items())
            unplanned = name.startswith(part_name("")) and parts.get(name) != stamp.asked
            if (stamp.id or stamp.files) and (outdated or unplanned):
                self.withdraw(stamp)
                stamps[name] = replace(stamp, id="")

    def _remove(self, names: list[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
