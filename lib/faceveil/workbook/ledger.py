"""The record of what faceveil wrote into a run folder, so that it never deletes or overwrites anything else."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from faceveil.core.errors import FaceveilError

FORMAT = 2


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def write_privately(path: Path, content: bytes) -> None:
    """All or nothing, and readable by the owner alone."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise FaceveilError(
            f"{path} cannot be written ({error.strerror}): check that its folder exists, and has room"
        ) from None


class Ledger:
    """A file is ours if it holds the very bytes that we wrote. One that a user has edited is theirs."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / "stages" / "faceveil.json"

    def read(self) -> dict[str, Any]:
        """`source` is the path and fingerprint of the data, and `written` the digests that each file may have."""
        return json.loads(self.path.read_bytes())

    def start(self, source: Mapping[str, str], written: Mapping[str, list[str]]) -> None:
        write_privately(self.path, json.dumps({"format": FORMAT, "source": source, "written": written}).encode())

    def publish(self, wanted: Mapping[str, str], read: Callable[[str], bytes], keep: Collection[str] = ()) -> list[str]:
        """Make our files those in `wanted`, by their digests, but for those to `keep` as they are.

        A file of the user's that is in the way gets a new name. Returns those names.
        """
        state = self.read()
        before = state["written"]
        changed = {
            name: new for name, new in wanted.items() if before.get(name) != [new] or not (self.folder / name).exists()
        }
        dropped = [name for name in before if name not in wanted and name not in keep]
        if not changed and not dropped:
            return []

        # Both versions count as ours until the end, so that a kill in between leaves none of them taken for the user's.
        either = before | {name: [*before.get(name, []), new] for name, new in changed.items()}
        self.start(state["source"], either)
        set_aside = []
        for name in (*dropped, *changed):
            path = self.folder / name
            if path.is_file() and not path.is_symlink() and digest(path.read_bytes()) in either[name]:
                path.unlink()
            elif path.exists(follow_symlinks=False):
                set_aside.append(path.rename(_free_name(path)).relative_to(self.folder).as_posix())
            if name in changed:
                write_privately(path, read(changed[name]))
        after = {name: digests for name, digests in before.items() if name not in dropped}
        self.start(state["source"], after | {name: [new] for name, new in changed.items()})
        return set_aside


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.yours{number if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not name.exists(follow_symlinks=False))
