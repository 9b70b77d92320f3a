"""Which records have ended. This is kept outside the store, where putting an old file back does not undo it.

The list is a text file beside the key. Each line says that, in the store at one path, all the records of one name up
to one time were revoked or replaced. A copy has another path, so what is done to it does not concern the original.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.store import disk
from faceveil.store.keys import configuration_folder
from faceveil.store.label import Label

REVOKED, REPLACED = "revoked", "replaced"
EVERY_PLACE = "*"
LINE = re.compile(rf"^(\w{{32}}) (\w{{32}}) (\d+) ({REVOKED}|{REPLACED})\r?$", re.MULTILINE)


class Ending(NamedTuple):
    until: int  # the records that were made up to this time have ended
    cause: str


def place_of(store_id: bytes, path: Path) -> str:
    """Return what stands for a store's path, in the list and in the store."""
    return _digest(store_id, os.fsencode(path.resolve()))


class Revocations:
    """The list as one transaction sees it. It writes for the first of its `places`, and honours them all."""

    def __init__(self, store_id: bytes, key_file: Path, places: list[str]) -> None:
        self.places = places
        self._store_id = store_id
        self._key_file = key_file
        # The key's folder may be read-only, and a service may have no home, so the list is kept in both.
        folders = dict.fromkeys([key_file.parent, configuration_folder()])
        self._files = [folder / f"{store_id.hex()}.revoked" for folder in folders]

    def latest(self, name: str) -> Ending:
        return self._endings.get(_digest(self._store_id, name.encode()), Ending(-1, REVOKED))

    def has_ended(self, label: Label) -> bool:
        return label.made <= self.latest(label.name).until or self._is_retired(label.format_2_id)

    def add(self, name: str, ending: Ending) -> None:
        if not self._append([(_digest(self._store_id, name.encode()), ending)]):
            raise FaceveilError(
                f"the old record is gone, but a backup could bring it back, since {self._files[0]} cannot be "
                "written: make its folder writable, and delete the store's backups"
            )

    def take_over(self) -> bool:
        """Write the endings of all the places as the first one's own, and return whether that succeeded."""
        own = Revocations(self._store_id, self._key_file, self.places[:1])
        missing = self._endings.items() - own._endings.items()
        return not missing or self._append(missing)

    @cached_property
    def _endings(self) -> dict[str, Ending]:
        endings: dict[str, Ending] = {}
        for file in self._files:
            with self._unless_absent(file):
                for person, ending in _parsed(file.read_bytes(), tuple(self.places)).items():
                    endings[person] = max(ending, endings.get(person, ending))
        return endings

    def _is_retired(self, format_2_id: bytes) -> bool:
        """Format 2 made an empty file for each record that it ended. Those are still honoured, but never written."""
        if not format_2_id:
            return False
        for file in self._files:
            folder = file.with_suffix(".retired")
            with self._unless_absent(folder):
                (folder / format_2_id.hex()).lstat()
                return True
        return False

    @contextmanager
    def _unless_absent(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError, NotADirectoryError:
            pass
        except OSError as error:
            if path.exists(follow_symlinks=False):  # or else it lies in a home that this service cannot enter
                raise FaceveilError(
                    f"{path} cannot be read ({error.strerror}), so it is unknown which records were revoked: "
                    "give it the owner of the key"
                ) from None

    def _append(self, endings: Iterable[tuple[str, Ending]]) -> bool:
        lines = "".join(f"{self.places[0]} {person} {until} {cause}\n" for person, (until, cause) in endings)
        is_written = False
        for file in self._files:
            with suppress(OSError):
                self._create(file)
                disk.append(file, f"\n{lines}".encode())  # the line break ends any line that was cut short
                is_written = True
        return is_written

    def _create(self, file: Path) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
            if sys.platform != "win32" and os.geteuid() == 0:  # or the service that owns the key could not read it
                with suppress(OSError):  # as on a disk that knows no owners
                    key = self._key_file.stat()
                    os.chown(file, key.st_uid, key.st_gid, follow_symlinks=False)
            disk.flush_folder(file.parent)


@lru_cache(maxsize=4)
def _parsed(content: bytes, places: tuple[str, ...]) -> dict[str, Ending]:
    """Return the latest ending of each person at these places."""
    endings: dict[str, Ending] = {}
    for place, person, until, cause in LINE.findall(content.decode("latin-1")):
        if place in places or EVERY_PLACE in places:
            ending = Ending(int(until), cause)
            endings[person] = max(ending, endings.get(person, ending))
    return endings


def _digest(store_id: bytes, content: bytes) -> str:
    return hashlib.sha256(store_id + content).hexdigest()[:32]
