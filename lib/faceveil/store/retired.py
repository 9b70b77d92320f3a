"""Which records were revoked or replaced. It is kept outside the store, where restoring a backup does not undo it."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from faceveil.core.errors import FaceveilError
from faceveil.store import disk
from faceveil.store.keys import configuration_folder


class Retired:
    """An empty file for each record, named by its random id: beside the key, and at home for the key's copies."""

    def __init__(self, store_id: bytes, key_file: Path) -> None:
        self._key_file = key_file
        self._beside_key = key_file.parent / f"{store_id.hex()}.retired"
        self._folders = list(dict.fromkeys([self._beside_key, configuration_folder() / self._beside_key.name]))

    def __contains__(self, record_id: bytes) -> bool:
        return bool(record_id) and any(self._is_noted(folder, record_id) for folder in self._folders)

    def add(self, record_ids: Iterable[bytes]) -> None:
        for record_id in filter(None, record_ids):
            noted = [self._note(folder, record_id) for folder in self._folders]
            if not any(noted):
                raise FaceveilError(
                    f"the old record is gone, but a backup could bring it back, since {self._beside_key} cannot be "
                    "written: make that folder writable, and delete the store's backups"
                )

    def _is_noted(self, folder: Path, record_id: bytes) -> bool:
        try:
            (folder / record_id.hex()).lstat()
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            if folder != self._beside_key and not os.path.lexists(folder):
                return False  # a service may have no home that it can enter
            raise FaceveilError(
                f"{folder} cannot be read ({error.strerror}), so it is unknown which records were revoked: "
                "give that folder the owner of the key"
            ) from None
        return True

    def _note(self, folder: Path, record_id: bytes) -> bool:
        """Whether the note is there now."""
        note = folder / record_id.hex()
        if os.path.lexists(note):
            return True
        try:
            self._make(folder)
            disk.append(note, b"")
        except OSError:
            return False
        disk.flush_folder(folder)
        disk.flush_folder(folder.parent)
        return True

    def _make(self, folder: Path) -> None:
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            if sys.platform != "win32" and os.geteuid() == 0:  # or the service that owns the key could not read it
                with suppress(OSError):  # as on a disk that knows no owners
                    key = self._key_file.stat()
                    os.chown(folder, key.st_uid, key.st_gid, follow_symlinks=False)
