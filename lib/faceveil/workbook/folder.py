"""A run folder, which never lets a stale result pass for a fresh one.

Each stage ends by writing a stamp: its parameters, the ids of its inputs, and its own id, a hash of those and of
what it made. All that a stage makes is kept under its digest in stages/content, so a stamp can only lead to its own
results. The files that users see are copies of those of the fresh stamps, where a later stage's win.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from faceveil.core.arrays import Array, Arrays, from_bytes
from faceveil.core.errors import FaceveilError
from faceveil.workbook import earlier
from faceveil.workbook.ledger import Ledger, digest, write_privately

DATA, FEATURES, GAN, SWEEP, EER, SECURITY, COMPARISON = STAGES = (
    *("01_data", "02_features", "03_gan_training", "04_projection_sweep"),
    *("05_eer_roc", "06_security", "07_comparison"),
)
SUMMARIES = ("report.html", "manifest.json")
DIGEST = re.compile(r"[0-9a-f]{24}")
LARGE_FILE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Stamp:
    name: str
    id: str = ""  # empty once it is withdrawn
    asked: dict[str, Any] = field(default_factory=dict)  # the stage's own parameters, as they were given
    params: dict[str, Any] = field(default_factory=dict)  # all parameters so far, as they were settled
    inputs: dict[str, str] = field(default_factory=dict)  # the ids of the stages that it read
    saved: dict[str, str] = field(default_factory=dict)  # the digests of arrays for later stages
    files: dict[str, str] = field(default_factory=dict)  # the digests of files for users, by their paths
    facts: dict[str, Any] = field(default_factory=dict)
    report: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0
    code: str = ""  # a hash of the code that ran, which only `faceveil run` can vouch for


@dataclass
class Changes:
    """What a commit did besides, which the user should be told."""

    outdated: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)


def part_name(configuration: str) -> str:
    return f"{SWEEP}-{configuration}"


def stage_of(name: str) -> str:
    return name.partition("-")[0]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.stages = path, path / "stages"
        self._ledger, self._content = Ledger(path), path / "stages" / "content"

    def source(self) -> dict[str, str] | None:
        """The `path` and `fingerprint` of the data that this folder studies. None if it is no run folder."""
        return self._ledger.read()["source"] if self._ledger.path.is_file() else earlier.source(self.path)

    def objection(self, source: Mapping[str, str]) -> str:
        """Why a study of this data may not go here, or "" if it may."""
        if present := self.source():
            if source["path"] == present["path"] or source["fingerprint"] == present["fingerprint"]:
                return ""
            return f"{self.path} holds a study of {present['path']}, which this would replace: choose a new folder"
        if self.path.is_file() or any(not path.is_dir() and path.suffix != ".part" for path in self.path.rglob("*")):
            return f"{self.path} holds other files, and is no run folder: choose a new folder"
        return ""

    @property
    def is_of_earlier_release(self) -> bool:
        return not self._ledger.path.exists() and earlier.source(self.path) is not None

    def create(self, source: Mapping[str, str]) -> None:
        if objection := self.objection(source):
            raise FaceveilError(objection)
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        if self._ledger.path.exists():
            with self.lock():
                self._ledger.start(source, self._ledger.read()["written"])
        else:
            earlier.set_aside(self.path, lambda: self._ledger.start(source, {}))

    def lock(self, name: str = "stamps") -> FileLock:
        return FileLock(self.stages / f"{name}.lock", mode=0o600, is_singleton=True)

    def stamp(self, name: str) -> Stamp | None:
        try:
            return Stamp(**json.loads((self.stages / "stamps" / f"{name}.json").read_bytes()))
        except FileNotFoundError:
            return None

    def stamps(self) -> list[Stamp]:
        """In the order of the stages."""
        names = sorted(path.stem for path in self.stages.glob("stamps/0*.json"))
        return [stamp for name in names if (stamp := self.stamp(name))]

    def fresh(self, name: str) -> Stamp:
        """The stamp of a stage whose results can be used. Otherwise the error names the notebook to run."""
        stamp, number = self.stamp(name), name[:2]
        if stamp and stamp.id:
            return stamp
        if stamp is None:
            if self.is_of_earlier_release:
                raise FaceveilError(f"{self.path} is from an earlier release of faceveil: run it again, from 01")
            what = name.replace(part_name(""), "04 for ") if "-" in name else number
            raise FaceveilError(f"{self.path} has no results of {what} yet: run the notebooks up to {number} in order")
        for source, source_id in stamp.inputs.items():
            if self.fresh(source).id != source_id:
                raise FaceveilError(f"{number} is older than {source[:2]}: run {number}")
        raise FaceveilError(f"{number} is out of date or did not finish: run {number}")

    def is_fresh(self, name: str) -> bool:
        return bool((stamp := self.stamp(name)) and stamp.id)

    def is_whole(self, stamp: Stamp) -> bool:
        return all((self._content / name).exists() for name in (*stamp.saved.values(), *stamp.files.values()))

    def read(self, content_digest: str) -> bytes:
        return _read(self._content / content_digest)

    def load(self, stamp: Stamp, key: str) -> Arrays:
        return dict(_arrays(self._content / stamp.saved[key]))

    def open(self, stamp: Stamp, key: str) -> Mapping[str, Array]:
        """Like `load`, but the arrays of a large file are read whenever they are asked for, and not kept."""
        path = self._content / stamp.saved[key]
        is_large = path.exists() and path.stat().st_size > LARGE_FILE_BYTES
        return np.load(path) if is_large else self.load(stamp, key)

    def commit(self, stamp: Stamp, contents: Mapping[str, bytes]) -> Changes:
        """Stamp a stage, withdraw whatever that makes stale, and publish. `contents` is by digest."""
        with self.lock():
            for source, source_id in stamp.inputs.items():
                if self.fresh(source).id != source_id:
                    raise FaceveilError(f"{source[:2]} has changed meanwhile: run this notebook from the top")
            for name, content in contents.items():
                if not (self._content / name).exists():
                    write_privately(self._content / name, content)
            old = self.stamp(stamp.name)
            return self._settle(stamp, keep_summaries=bool(old and old.id == stamp.id))

    def withdraw(self, name: str) -> Changes:
        with self.lock():
            return self._settle(Stamp(name), keep_summaries=False)

    def publish(self, also: Mapping[str, bytes] = {}) -> list[str]:
        """Put back any of our files that is missing, and write these beside them. Returns what was set aside."""
        with self.lock():
            return self._publish(self.stamps(), also, SUMMARIES)

    def _settle(self, changed: Stamp, *, keep_summaries: bool) -> Changes:
        stamps = dict(sorted(({stamp.name: stamp for stamp in self.stamps()} | {changed.name: changed}).items()))
        outdated = []
        for name, stamp in stamps.items():
            is_older = any(stamps[source].id != source_id for source, source_id in stamp.inputs.items())
            plan = stamps[SWEEP].facts.get("parts") if stage_of(name) != name else None
            if stamp.id and (is_older or (plan is not None and plan.get(name) != stamp.asked)):
                stamps[name] = Stamp(name, inputs=stamp.inputs)
                outdated.append(name)
        # The latest go first, so that a kill never leaves a fresh stamp on top of a changed one.
        for name in (*reversed(outdated), changed.name):
            write_privately(self.stages / "stamps" / f"{name}.json", json.dumps(asdict(stamps[name])).encode())
        set_aside = self._publish(list(stamps.values()), {}, SUMMARIES if keep_summaries and not outdated else ())
        needed = {name for stamp in stamps.values() for name in (*stamp.saved.values(), *stamp.files.values())}
        for path in self._content.glob("*"):
            if DIGEST.fullmatch(path.name) and path.name not in needed:
                path.unlink()
        return Changes(outdated, set_aside)

    def _publish(self, stamps: list[Stamp], also: Mapping[str, bytes], keep: tuple[str, ...]) -> list[str]:
        wanted = {path: name for stamp in stamps for path, name in stamp.files.items()}
        extra = {digest(content): content for content in also.values()}
        wanted |= {path: digest(content) for path, content in also.items()}
        return self._ledger.publish(wanted, lambda name: extra[name] if name in extra else self.read(name), keep)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise FaceveilError("an earlier notebook's results have changed: run this notebook from the top") from None


@lru_cache(maxsize=8)  # one kernel runs many notebooks, and content that is named by its digest cannot change
def _arrays(path: Path) -> Arrays:
    arrays = from_bytes(_read(path))
    for array in arrays.values():
        array.flags.writeable = False
    return arrays
