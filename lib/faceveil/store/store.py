"""Enroll, verify and revoke."""

import math
import os
import sqlite3
import time
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from faceveil.core.arrays import from_bytes, to_bytes
from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import database
from faceveil.store.sealing import Seal, ensure_key, key_path, read_key
from faceveil.store.system import Sample, System

FREE_ATTEMPTS = 5
FIRST_WAIT, LONGEST_WAIT = 30, 3600  # seconds
MAX_NAME_LENGTH = 256


class Throttled(FaceveilError):
    """Too many verifications of this name have failed in a row."""


class Store:
    """Any number of threads and processes may use one store at a time."""

    def __init__(self, path: str | Path, *, key_file: str | Path | None = None) -> None:
        self.path = Path(path)
        self._database = database.Database(self.path)
        try:
            with self._database.transaction(writing=False) as connection:
                row = connection.execute("SELECT id, system, free_attempts FROM store").fetchone()
            if row is None or not isinstance(row[0], bytes):
                raise FaceveilError(f"{self.path} is damaged: restore a backup")
            store_id, sealed, self._free_attempts = row
            self.key_file = Path(key_file or key_path(store_id))
            self._seal = Seal(read_key(self.key_file), store_id)
            complaint = f"{self.key_file} is not the key of {self.path}, or the store is damaged: restore them"
            self.system = System.from_arrays(from_bytes(self._seal.open(sealed, _system_place(row[2]), complaint)))
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(
        cls, path: str | Path, system: System, *, key_file: str | Path | None = None, free_attempts: int = FREE_ATTEMPTS
    ) -> Self:
        """A key is made if there is none. An existing one is used, never replaced."""
        database.refuse_existing(Path(path))
        store_id = os.urandom(16)
        key_file = Path(key_file or key_path(store_id))
        ensure_key(key_file)
        sealed = Seal(read_key(key_file), store_id).close(to_bytes(system.arrays()), _system_place(free_attempts))
        database.create(Path(path), store_id, sealed, free_attempts)
        return cls(path, key_file=key_file)

    def enroll(self, name: str, samples: Iterable[Sample], *, replace: bool = False, allow_few: bool = False) -> None:
        """The record is on disk when this returns."""
        name, tag = self._identify(name)
        several = [samples] if isinstance(samples, str | Path | np.ndarray) else samples
        parts = [self.system.vectors(sample) for sample in several]
        vectors = np.unique(np.concatenate(parts), axis=0) if parts else np.empty(0)
        if len(vectors) < (1 if allow_few else self.system.enroll_samples):
            raise FaceveilError(
                f"{name!r} has {len(vectors)} different samples, but the error rates assume "
                f"{self.system.enroll_samples}: add samples, or pass --allow-few"
            )
        record = self.system.scheme.enroll(vectors[None], [np.random.default_rng(int.from_bytes(os.urandom(32)))])
        row = tag, self._seal.close(name.encode(), b"name" + tag), self._seal.close(to_bytes(record), b"record" + tag)
        with self._database.transaction() as connection:
            if self._delete(connection, tag) and not replace:
                raise FaceveilError(f"{name!r} is enrolled already: pass --replace to renew the record")
            connection.execute("INSERT INTO people VALUES (?, ?, ?)", row)

    def verify(self, name: str, sample: Sample) -> bool:
        name, tag = self._identify(name)
        probe = self.system.vectors(sample)
        if len(probe) != 1:
            raise FaceveilError(f"the sample holds {len(probe)} vectors, but a verification takes one")
        with self._database.transaction() as connection:
            record = self._record(connection, name, tag)
            self._count_attempt(connection, name, tag)
        accepted = bool(self.system.scheme.distance(record, probe)[0, 0] <= self.system.threshold)
        if accepted:
            with self._database.transaction() as connection:
                connection.execute("DELETE FROM failures WHERE tag = ?", (tag,))
        return accepted

    def revoke(self, name: str) -> None:
        name, tag = self._identify(name)
        with self._database.transaction() as connection:
            if not self._delete(connection, tag):
                raise self._not_enrolled(name)

    def names(self) -> list[str]:
        with self._database.transaction(writing=False) as connection:
            rows = connection.execute("SELECT CAST(tag AS BLOB), name FROM people").fetchall()
        complaint = f"a name in {self.path} is damaged: restore a backup"
        return sorted(self._seal.open(sealed, b"name" + (tag or b""), complaint).decode() for tag, sealed in rows)

    def record(self, name: str) -> Records:
        """What a thief of both the file and the key would get."""
        with self._database.transaction(writing=False) as connection:
            return self._record(connection, *self._identify(name))

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _identify(self, name: str) -> tuple[str, bytes]:
        name = unicodedata.normalize("NFC", name).strip()
        has_controls = any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name)
        if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
            raise FaceveilError(f"{name[:40]!r} is no name: use 1 to {MAX_NAME_LENGTH} printable characters")
        return name, self._seal.tag(name)

    def _record(self, connection: sqlite3.Connection, name: str, tag: bytes) -> Records:
        row = connection.execute("SELECT record FROM people WHERE tag = ?", (tag,)).fetchone()
        if row is None:
            raise self._not_enrolled(name)
        complaint = f"the record of {name!r} is damaged or is someone else's: enroll again with --replace"
        return from_bytes(self._seal.open(row[0], b"record" + tag, complaint))

    def _count_attempt(self, connection: sqlite3.Connection, name: str, tag: bytes) -> None:
        """It counts as failed until it succeeds, so that neither a kill nor a race earns an extra try."""
        query = "SELECT CAST(total(count) AS INTEGER), total(latest) FROM failures WHERE tag = ?"
        (count, latest), now = connection.execute(query, (tag,)).fetchone(), time.time()
        if count >= self._free_attempts:
            wait = min(FIRST_WAIT * 2 ** min(count - self._free_attempts, 16), LONGEST_WAIT)
            if 0 <= now - latest < wait:
                left = math.ceil(latest + wait - now)
                raise Throttled(f"{count} verifications of {name!r} have failed or are still running: wait {left} s")
        connection.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", (tag, count + 1, now))

    def _delete(self, connection: sqlite3.Connection, tag: bytes) -> bool:
        connection.execute("DELETE FROM failures WHERE tag = ?", (tag,))
        return connection.execute("DELETE FROM people WHERE tag = ?", (tag,)).rowcount > 0

    def _not_enrolled(self, name: str) -> FaceveilError:
        return FaceveilError(f"{name!r} is not enrolled in {self.path}: see faceveil list")


def _system_place(free_attempts: object) -> bytes:
    return f"system {free_attempts}".encode()
