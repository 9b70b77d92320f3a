"""A store's file together with its key: transactions in which the people and the log can be read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from faceveil.store import database, format_3, formats, keys
from faceveil.store.errors import Damaged, WrongKey
from faceveil.store.log import Log
from faceveil.store.people import People
from faceveil.store.revocations import Revocations, place_of
from faceveil.store.sealing import NONCE_BYTES, BrokenSeal, Seal
from faceveil.store.system import System


class Origin(NamedTuple):
    """The places whose revocations a file honours besides its own. Both are empty before format 3."""

    last_place: str = ""  # where it was last written to
    backup_of: str = ""  # where its store is, if `faceveil backup` wrote it


class Contents(NamedTuple):
    people: People
    log: Log | None  # a store from before format 3 has none until it is first written to
    origin: Origin


def create(path: Path, system: System, key_file: str | Path | None, free_attempts: int, log_days: int) -> Path:
    """Make an empty store, and return its key file. An existing key is used, and never replaced."""
    with database.new_database(path) as connection:
        store_id = os.urandom(16)
        key_file = Path(key_file or keys.key_path(store_id))
        keys.ensure_key(key_file)
        seal = Seal(keys.read_keys(key_file)[0], store_id)
        sealed = seal.close(format_3.write_system(system), format_3.system_place(free_attempts))
        database.add_first_tables(connection, store_id, sealed, free_attempts)
        database.add_tables_of_format_3(connection, place_of(store_id, path))
        Log.start(connection, seal, log_days).add("created")
    return key_file


class SealedFile:
    def __init__(self, path: Path, key_file: str | Path | None) -> None:
        self.path = path
        self._database = database.Database(path)
        try:
            with self._database.transaction(writing=False) as connection:
                row = connection.execute("SELECT id, free_attempts FROM store").fetchone()
                if row is None or not isinstance(row[0], bytes):
                    raise Damaged(f"{path} is damaged: restore a backup")
                self.id, self.free_attempts = row
                self.key_file = Path(key_file or keys.key_path(self.id)).absolute()
                version, content = self._find_key(connection)
            self.system: System = version.read_system(content)
            self._was_made_with_a_log = version is format_3
            self.place = place_of(self.id, path)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def reading(self) -> Iterator[Contents]:
        with self._database.transaction(writing=False) as connection:
            self._follow_key(connection)
            if self._format(connection) < database.NEWEST_FORMAT:
                yield Contents(self._people(connection, Origin()), None, Origin())
            else:
                origin = _origin(connection)
                yield Contents(self._people(connection, origin), self._log(connection), origin)

    @contextmanager
    def writing(self) -> Iterator[tuple[People, Log]]:
        """An older format is upgraded in the same transaction, so a kill leaves either the old format or the new."""
        with self._database.transaction() as connection:
            self._follow_key(connection)
            if (version := self._format(connection)) < database.NEWEST_FORMAT:
                database.add_tables_of_format_3(connection, self.place)
                Log.start(connection, self._seal).add("upgraded", outcome=f"from format {version}")
            origin = _origin(connection)
            people = self._people(connection, origin)
            log = self._log(connection)
            # The file was moved or copied here. It keeps the revocations made so far, and is then a store of its own.
            if origin.last_place != self.place and people.revocations.take_over():
                connection.execute("UPDATE state SET place = ?", (self.place,))
                log.add("moved")
            yield people, log

    def revocations(self, *other_places: str) -> Revocations:
        return Revocations(self.id, self.key_file, [self.place, *other_places])

    def has_newest_key(self) -> bool:
        return self._key == keys.read_keys(self.key_file)[0]

    def reseal(self, people: People, log: Log, key: bytes) -> None:
        """Bring everything under another key. This must be the last use of `people` in its transaction."""
        version, content = self._find_key(people.connection)
        seal = Seal(key, self.id)
        people.reseal(seal)
        log.reseal(seal)
        sealed = seal.close(content, version.system_place(self.free_attempts))
        people.connection.execute("UPDATE store SET system = ?", (sealed,))

    def _format(self, connection: sqlite3.Connection) -> int:
        """The format's number is not sealed, so lowering it must not hide a log."""
        version = self._database.format(connection)
        if version < database.NEWEST_FORMAT and (self._was_made_with_a_log or database.has_log(connection)):
            raise Damaged(f"the log of {self.path} is damaged or was removed: restore a backup")
        return version

    def _people(self, connection: sqlite3.Connection, origin: Origin) -> People:
        return People(connection, self._seal, self.revocations(*origin))

    def _log(self, connection: sqlite3.Connection) -> Log:
        try:
            return Log(connection, self._seal)
        except BrokenSeal:
            raise Damaged(f"the log of {self.path} is damaged or was altered: restore a backup") from None

    def _follow_key(self, connection: sqlite3.Connection) -> None:
        """Another process may have rotated the key, which gives the system another nonce."""
        nonces = connection.execute("SELECT substr(system, 1, ?) FROM store", (NONCE_BYTES,)).fetchall()
        if nonces != [(self._nonce,)]:
            self._find_key(connection)

    def _find_key(self, connection: sqlite3.Connection) -> tuple[ModuleType, bytes]:
        """Take up the key that opens the system, and return the system's format and bytes."""
        (sealed,) = connection.execute("SELECT CAST(system AS BLOB) FROM store").fetchone() or (b"",)
        for key in keys.read_keys(self.key_file):
            with suppress(BrokenSeal):
                seal = Seal(key, self.id)
                opened = formats.open_system(seal, self.free_attempts, sealed)
                self._key = key
                self._seal = seal
                self._nonce = sealed[:NONCE_BYTES]
                return opened
        raise WrongKey(f"{self.key_file} is not the key of {self.path}, or the store is damaged: restore them")


def _origin(connection: sqlite3.Connection) -> Origin:
    cells = connection.execute("SELECT place, backup_of FROM state").fetchone() or ()
    return Origin(*map(str, cells))
