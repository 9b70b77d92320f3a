"""The list of records that have ended, which is to say that they were revoked or replaced.

The list is a text file beside the key. It is kept outside the store so that putting an old store file back does not
undo it. Each line says that, in the store at one *place*, all the records of one name up to one time have ended. A
place is the hash of a store's path. A copy has another place, so what is done to it does not concern the original.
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
from faceveil.store.row_format import Label

REVOKED = "revoked"
REPLACED = "replaced"
EVERY_PLACE = "*"
# A line holds a place, the hash of a name, a time and a cause.
LINE = re.compile(r"^(\w{32}) (\w{32}) (\d+) (revoked|replaced)\r?$", re.MULTILINE)


class Ending(NamedTuple):
    until: int  # The person's records that were made up to this time have ended.
    cause: str


def place_of(store_id: bytes, path: Path) -> str:
    """Return the hash that stands for a store's path, both in the list and in the store."""
    return _digest(store_id, os.fsencode(path.resolve()))


class Revocations:
    """The list as one transaction sees it. It honours the lines of all its `places`, and writes for the first one."""

    def __init__(self, store_id: bytes, key_file: Path, places: tuple[str, ...]) -> None:
        self._store_id = store_id
        self._key_file = key_file
        self._places = places
        # The key's folder may be read-only, and a service may have no home, so the list is kept in both.
        folders = dict.fromkeys([key_file.parent, configuration_folder()])
        self._files = [folder / f"{store_id.hex()}.revoked" for folder in folders]

    def latest(self, name: str) -> Ending:
        """Return this name's latest ending. If it has none, return one that lies before every record."""
        return self._endings.get(_digest(self._store_id, name.encode()), Ending(-1, REVOKED))

    def has_ended(self, label: Label) -> bool:
        return label.made <= self.latest(label.name).until or self._is_retired(label.format_2_id)

    def add(self, name: str, until: int, cause: str) -> None:
        """End all of this name's records that were made up to the time `until`."""
        if not self._append([(_digest(self._store_id, name.encode()), Ending(until, cause))]):
            raise FaceveilError(
                f"the old record is gone, but a backup could bring it back, since {self._files[0]} cannot be "
                "written: make its folder writable, and delete the store's backups"
            )

    def take_over(self) -> bool:
        """Copy the endings of the other places to the first place, and return whether that succeeded."""
        first_place_alone = Revocations(self._store_id, self._key_file, self._places[:1])
        missing = self._endings.items() - first_place_alone._endings.items()
        return not missing or self._append(missing)

    @cached_property
    def _endings(self) -> dict[str, Ending]:
        """The latest ending of each name, from all the lists of revocations that can be read."""
        content = b""
        for file in self._files:
            with _skipped_if_absent(file):
                content += file.read_bytes() + b"\n"
        return _latest_endings(content, self._places)

    def _is_retired(self, format_2_id: bytes) -> bool:
        """Return whether format 2 ended this record, which it did by making an empty file that is named for its id."""
        if not format_2_id:
            return False
        for file in self._files:
            folder = file.with_suffix(".retired")
            with _skipped_if_absent(folder):
                (folder / format_2_id.hex()).lstat()
                return True
        return False

    def _append(self, endings: Iterable[tuple[str, Ending]]) -> bool:
        """Write a line for each hashed name and its ending. Return whether at least one of the files took them."""
        lines = "".join(f"{self._places[0]} {person} {until} {cause}\n" for person, (until, cause) in endings)
        is_written = False
        for file in self._files:
            with suppress(OSError):
                self._create_if_missing(file)
                disk.append_lines(file, lines)
                is_written = True
        return is_written

    def _create_if_missing(self, file: Path) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
            # A list that root kept for itself could not be read by the service that owns the key.
            if sys.platform != "win32" and os.geteuid() == 0:
                with suppress(OSError):  # Some disks know no owners.
                    key = self._key_file.stat()
                    os.chown(file, key.st_uid, key.st_gid, follow_symlinks=False)
            disk.flush_folder(file.parent)


@contextmanager
def _skipped_if_absent(path: Path) -> Iterator[None]:
    """Leave the block if what it reads is not there. If `path` is there but cannot be read, raise an error."""
    try:
        yield
    except FileNotFoundError, NotADirectoryError:
        pass
    except OSError as error:
        # A path in a home folder that this service cannot enter does not seem to exist, and so is passed over.
        if path.exists(follow_symlinks=False):
            raise FaceveilError(
                f"{path} cannot be read ({error.strerror}), so it is unknown which records were revoked: "
                "give it the owner of the key"
            ) from None


@lru_cache(maxsize=4)
def _latest_endings(content: bytes, places: tuple[str, ...]) -> dict[str, Ending]:
    """Return the latest ending of each hashed name, among the lines that concern these places."""
    endings: dict[str, Ending] = {}
    for place, person, until, cause in LINE.findall(content.decode("latin-1")):
        if place in places or EVERY_PLACE in places:
            ending = Ending(int(until), cause)
            endings[person] = max(ending, endings.get(person, ending))
    return endings


def _digest(store_id: bytes, content: bytes) -> str:
    return hashlib.sha256(store_id + content).hexdigest()[:32]
