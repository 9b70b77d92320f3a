"""Which records were revoked or replaced. It is kept outside the store, where restoring a backup does not undo it."""

import os
from collections.abc import Iterable
from pathlib import Path

from faceveil.core.errors import FaceveilError
from faceveil.store import disk
from faceveil.store.keys import configuration_folder


class Retired:
    """An empty file for each record, named by its random id: beside the key or, if that is read-only, at home."""

    def __init__(self, store_id: bytes, key_file: Path) -> None:
        self._folders = [place / f"{store_id.hex()}.retired" for place in (key_file.parent, configuration_folder())]

    def __contains__(self, record_id: bytes) -> bool:
        return bool(record_id) and any(os.access(folder / record_id.hex(), os.F_OK) for folder in self._folders)

    def add(self, record_ids: Iterable[bytes]) -> None:
        for record_id in record_ids:
            if record_id and record_id not in self:
                self._note(record_id)

    def _note(self, record_id: bytes) -> None:
        for folder in self._folders:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                disk.append(folder / record_id.hex(), b"")
            except OSError:
                continue
            disk.flush_folder(folder)
            disk.flush_folder(folder.parent)
            return
        raise FaceveilError(
            f"the old record is gone, but a backup could bring it back, since {self._folders[0]} cannot be written: "
            "make that folder writable, and delete the store's backups"
        )
