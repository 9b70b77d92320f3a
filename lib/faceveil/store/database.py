"""The SQLite file: its format, and transactions that leave nothing behind."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock

from faceveil.core.errors import FaceveilError
from faceveil.store.sealing import write_once

APPLICATION_ID = int.from_bytes(b"FVL1")
FORMAT_VERSION = 1
BUSY_SECONDS = 60
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE store (id BLOB NOT NULL, system BLOB NOT NULL, free_attempts INTEGER NOT NULL) STRICT;
CREATE TABLE people (tag BLOB PRIMARY KEY, name BLOB NOT NULL, record BLOB NOT NULL) STRICT;
CREATE TABLE failures (tag BLOB PRIMARY KEY, count INTEGER NOT NULL, latest REAL NOT NULL) STRICT;
"""
# A write-ahead log would keep a revoked record. EXTRA makes the journal's removal, which is the commit, durable.
PRAGMAS = "PRAGMA journal_mode = DELETE; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise FaceveilError(f"{path} exists already, and a store is never overwritten: choose another path")
    if not path.parent.is_dir():
        raise FaceveilError(f"the folder {path.parent} does not exist: create it first")


def create(path: Path, store_id: bytes, system: bytes, free_attempts: int) -> None:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.executescript(SCHEMA)
        connection.execute("INSERT INTO store VALUES (?, ?, ?)", (store_id, system, free_attempts))
        write_once(path, connection.serialize())


class Database:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FaceveilError(f"there is no store at {path}: create one with faceveil init")
        self.path, self._turn = path, Lock()
        with self._explained():
            uri = f"{path.resolve().as_uri()}?mode=rw"
            self._connection = sqlite3.connect(
                uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                self._check_format()
                self._connection.executescript(PRAGMAS)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sqlite3.Connection]:
        with self._turn, self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield self._connection

    def _check_format(self) -> None:
        query = "SELECT * FROM pragma_application_id, pragma_user_version"
        application, version = self._connection.execute(query).fetchone()
        if application != APPLICATION_ID or version < 1:
            raise FaceveilError(f"{self.path} is not a faceveil store: create one with faceveil init")
        if version > FORMAT_VERSION:
            raise FaceveilError(f"{self.path} has format {version}, newer than this release reads: upgrade faceveil")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            kind = getattr(error, "sqlite_errorname", "").split("_")[1:2]
            if kind and kind[0] in ("BUSY", "READONLY", "FULL", "IOERR", "CANTOPEN"):
                raise FaceveilError(f"{self.path} cannot be used ({error}): check its disk and permissions") from None
            raise FaceveilError(f"{self.path} is damaged or is no store ({error}): restore a backup") from None
