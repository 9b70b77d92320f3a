"""A store's file together with its key. Its transactions give the people and the log, decrypted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from faceveil.store import keys
from faceveil.store.database import FIRST_TABLES, NEWEST_FORMAT, Database, add_tables_of_format_3, new_database
from faceveil.store.errors import Damaged, WrongKey
from faceveil.store.log import Log
from faceveil.store.people import People
from faceveil.store.revocations import Revocations, place_of
from faceveil.store.sealing import NONCE_BYTES, BrokenSeal, Seal
from faceveil.store.system import System
from faceveil.store.system_format import read_system, system_contexts, write_system


class Origin(NamedTuple):
    """The places whose revocations a file honours besides those of its own place. Both are empty before format 3."""

    last_place: str = ""  # This is where the file was when it was last written to.
    backup_of: str = ""  # If `faceveil backup` wrote the file, this is where the original store is.


def create(path: Path, system: System, key_file: str | Path | None, free_attempts: int, log_days: int) -> Path:
    """Make an empty store, and return the path of its key file. An existing key is used, and never replaced."""
    with new_database(path) as connection:
        store_id = os.urandom(16)
        key_file = keys.key_path(store_id, key_file)
        keys.ensure_key(key_file)
        seal = Seal(keys.read_keys(key_file)[0], store_id)
        cell = seal.encrypt(write_system(system), system_contexts(free_attempts)[NEWEST_FORMAT])
        connection.executescript(FIRST_TABLES)
        connection.execute("INSERT INTO store VALUES (?, ?, ?)", (store_id, cell, free_attempts))
        add_tables_of_format_3(connection, place_of(store_id, path))
        Log.start(connection, seal, log_days).add("created")
    return key_file


class SealedFile(Database):
    """An open store file whose key was found. It keeps up with rotations and upgrades by other processes."""

    def __init__(self, path: Path, key_file: str | Path | None) -> None:
        super().__init__(path)
        try:
            with self.transaction("BEGIN"):
                row = self.connection.execute("SELECT id, free_attempts FROM store").fetchone()
                if row is None or not isinstance(row[0], bytes):
                    raise Damaged(f"{path} is damaged: restore a backup")
                self.id, self.free_attempts = row
                self.key_file = keys.key_path(self.id, key_file)
                self._first_format, content = self._find_key()
            self.system = read_system(self._first_format, content)
            self.place = place_of(self.id, path)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[tuple[People, Log | None]]:
        """Yield the people and the log, to be read only. A store from before format 3 has no log yet."""
        with self.transaction("BEGIN"):
            self._follow_key()
            has_log = self._checked_format() == NEWEST_FORMAT
            yield self._people(), self._log() if has_log else None

    @contextmanager
    def writing(self) -> Iterator[tuple[People, Log]]:
        """Yield the people and the log, to be changed.

        A store of an older format is upgraded in the same transaction, so a kill leaves it whole in either format.
        """
        with self.transaction("BEGIN IMMEDIATE"):
            self._follow_key()
            version = self._checked_format()
            if version < NEWEST_FORMAT:
                add_tables_of_format_3(self.connection, self.place)
                Log.start(self.connection, self._seal).add("upgraded", outcome=f"from format {version}")
            people = self._people()
            log = self._log()
            # A file that was moved or copied here keeps the revocations made so far, and becomes a store of its own.
            if self.origin().last_place != self.place and people.revocations.take_over():
                self.connection.execute("UPDATE state SET place = ?", (self.place,))
                log.add("moved")
            yield people, log

    def origin(self) -> Origin:
        """Return where the file came from. Call this inside a transaction."""
        if self.format() < NEWEST_FORMAT:
            return Origin()
        cells = self.connection.execute("SELECT place, backup_of FROM state").fetchone() or ()
        return Origin(*map(str, cells))

    def revocations(self, *other_places: str) -> Revocations:
        """Return the revocations that were made at this file's place and at those others."""
        return Revocations(self.id, self.key_file, (self.place, *other_places))

    def reseal(self, people: People, log: Log, key: bytes) -> None:
        """Encrypt everything under another key. This must be the last use of `people` in its transaction."""
        version, content = self._find_key()
        seal = Seal(key, self.id)
        people.reseal(seal)
        log.reseal(seal)
        cell = seal.encrypt(content, system_contexts(self.free_attempts)[version])
        self.connection.execute("UPDATE store SET system = ?", (cell,))

    def _checked_format(self) -> int:
        """Return the file's format. That number is not encrypted, so a file that lowers it to hide a log is refused."""
        version = self.format()
        if version < NEWEST_FORMAT:
            state_tables = self.connection.execute("SELECT name FROM sqlite_master WHERE name = 'state'").fetchall()
            if state_tables or self._first_format == NEWEST_FORMAT:
                raise Damaged(f"the log of {self.path} is damaged or was removed: restore a backup")
        return version

    def _people(self) -> People:
        return People(self.connection, self._seal, self.revocations(*self.origin()))

    def _log(self) -> Log:
        try:
            return Log(self.connection, self._seal)
        except BrokenSeal:
            raise Damaged(f"the log of {self.path} is damaged or was altered: restore a backup") from None

    def _follow_key(self) -> None:
        """Find the key again if another process has rotated it, which shows in a new nonce on the system's cell."""
        nonces = self.connection.execute("SELECT substr(system, 1, ?) FROM store", (NONCE_BYTES,)).fetchall()
        if nonces != [(self._nonce,)]:
            self._find_key()

    def _find_key(self) -> tuple[int, bytes]:
        """Start to use whichever key in the key file decrypts the system. Return the system's format and its bytes."""
        (cell,) = self.connection.execute("SELECT CAST(system AS BLOB) FROM store").fetchone() or (b"",)
        for key in keys.read_keys(self.key_file):
            with suppress(BrokenSeal):
                seal = Seal(key, self.id)
                decrypted = seal.decrypt_any_format(cell, system_contexts(self.free_attempts))
                self.key = key
                self._seal = seal
                self._nonce = cell[:NONCE_BYTES]
                return decrypted
        raise WrongKey(f"{self.key_file} is not the key of {self.path}, or the store is damaged: restore them")
