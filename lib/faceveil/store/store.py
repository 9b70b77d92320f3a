"""Enroll, verify and revoke."""

import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import database, format_1, format_2, keys, throttle
from faceveil.store.errors import AlreadyEnrolled, BadName, BadSample, UnknownName
from faceveil.store.formats import Format, Label
from faceveil.store.people import People, Row, ids_in
from faceveil.store.pin import check_pin
from faceveil.store.retired import Retired
from faceveil.store.samples import Sample, gather, read_sample
from faceveil.store.sealing import NONCE_BYTES, BrokenSeal, Seal
from faceveil.store.system import System

FORMATS: dict[int, Format] = {1: format_1, 2: format_2}
MAX_NAME_LENGTH = 256


class Store:
    """Any number of threads and processes may use one store at a time."""

    def __init__(self, path: str | Path, *, key_file: str | Path | None = None) -> None:
        self.path = Path(path)
        self._database = database.Database(self.path)
        self._format = FORMATS[self._database.format]
        try:
            with self._database.transaction(writing=False) as connection:
                row = connection.execute("SELECT id, free_attempts FROM store").fetchone()
                if row is None or not isinstance(row[0], bytes):
                    raise FaceveilError(f"{self.path} is damaged: restore a backup")
                self._id, self._free_attempts = row
                self.key_file = Path(key_file or keys.key_path(self._id)).absolute()
                self.system = self._format.read_system(self._find_key(connection))
            self._retired = Retired(self._id, self.key_file)
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(
        cls,
        path: str | Path,
        system: System,
        *,
        key_file: str | Path | None = None,
        free_attempts: int = throttle.FREE_ATTEMPTS,
    ) -> Self:
        """A key is made if there is none. An existing one is used, never replaced."""
        database.refuse_existing(Path(path))
        store_id = os.urandom(16)
        key_file = Path(key_file or keys.key_path(store_id))
        keys.ensure_key(key_file)
        seal = Seal(keys.read_keys(key_file)[0], store_id)
        sealed = seal.close(format_2.write_system(system), format_2.system_place(free_attempts))
        database.create(Path(path), store_id, sealed, free_attempts)
        return cls(path, key_file=key_file)

    def enroll(
        self,
        name: str,
        samples: Sample | Iterable[Sample],
        *,
        pin: str | None = None,
        replace: bool = False,
        allow_few: bool = False,
    ) -> list[str]:
        """The record is on disk when this returns. It gives a line for each copy, or bad file in a folder, left out."""
        name = _checked_name(name)
        check_pin(self.system.pin, pin, is_new=True)
        with self._people(writing=False) as people:
            self._check_free(people, name, replace)  # before the photos are embedded, and again below
        inputs, skipped, labels = gather(self.system, samples)
        if len(inputs) < (1 if allow_few else self.system.enroll_samples):
            raise BadSample(
                f"{name!r} has {len(inputs)} different samples, but the error rates assume "
                f"{self.system.enroll_samples}: add samples{', or pass --allow-few' if len(inputs) else ''}"
                + "".join(f" [{line}]" for line in skipped)
            )
        from faceveil.store.mixture import refuse_two_people  # verifying should not wait for the presets' imports

        refuse_two_people(self.system, inputs, labels)
        record = self.system.enroll(inputs, pin)
        with self._people() as people:
            self._check_free(people, name, replace)
            old_rows = people.rows_of(name) if replace else []
            old_ids = ids_in(old_rows)
            people.delete(old_rows)
            people.insert(Label(name, os.urandom(format_2.ID_BYTES), next(iter(old_ids), b"")), record)
        self._retired.add(old_ids)  # only now, so that a kill never leaves the person without a record
        return skipped

    def verify(self, name: str, sample: Sample, *, pin: str | None = None) -> bool:
        """A wrong PIN is a rejection like any other."""
        name = _checked_name(name)
        check_pin(self.system.pin, pin)
        probe = read_sample(self.system, sample).inputs
        if len(probe) != 1:
            raise BadSample(f"the sample holds {len(probe)} vectors, but a verification takes one")
        with self._people() as people:
            record = self._record(people, name)
            throttle.count_attempt(people.connection, name, people.seal.tag(name), self._free_attempts)
        accepted = self.system.accepts(record, probe, pin)
        if accepted:
            with self._people() as people:
                throttle.forget_failures(people.connection, people.seal.tag(name))
        return accepted

    def unlock(self, name: str) -> None:
        """Forget this name's failed verifications, so that it need not wait."""
        name = _checked_name(name)
        with self._people() as people:
            if not people.has(name):
                raise self._unknown(name, is_retired=people.holds(name))
            throttle.forget_failures(people.connection, people.seal.tag(name))

    def revoke(self, name: str) -> None:
        name = _checked_name(name)
        if not self._remove(lambda people: people.rows_of(name)):
            raise self._unknown(name)

    def revoke_damaged(self) -> int:
        """Remove the rows that `damaged` counts, and say how many they were."""
        return self._remove(lambda people: [row for row in people.rows() if people.is_damaged(row)])

    def names(self) -> list[str]:
        """All that can be read."""
        with self._people(writing=False) as people:
            return sorted({row.label.name for row in people.rows() if row.label and not people.is_retired(row)})

    def outdated(self) -> list[str]:
        """The names whose record is in this file, but was revoked or replaced since this copy was made."""
        with self._people(writing=False) as people:
            return sorted({row.label.name for row in people.rows() if row.label and people.is_retired(row)})

    def damaged(self) -> int:
        """The number of rows whose name or tag is damaged."""
        with self._people(writing=False) as people:
            return sum(map(people.is_damaged, people.rows()))

    def record(self, name: str) -> Records:
        """What a thief of both the file and the key would get."""
        with self._people(writing=False) as people:
            return self._record(people, _checked_name(name))

    def rotate_key(self) -> None:
        """Seal everything anew. The new key is on disk first, so the key file opens the store at every moment."""
        with self._people() as people:
            system = self._find_key(people.connection)
            seal = Seal(keys.add_key(self.key_file), self._id)
            people.reseal(seal)
            sealed = seal.close(system, self._format.system_place(self._free_attempts))
            people.connection.execute("UPDATE store SET system = ?", (sealed,))

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _people(self, *, writing: bool = True) -> Iterator[People]:
        """A transaction, under the key that the store has now: another process may have rotated it."""
        with self._database.transaction(writing=writing) as connection:
            nonces = connection.execute("SELECT substr(system, 1, ?) FROM store", (NONCE_BYTES,)).fetchall()
            if nonces != [(self._nonce,)]:
                self._find_key(connection)
            yield People(connection, self._format, self._seal, self._retired)

    def _find_key(self, connection: sqlite3.Connection) -> bytes:
        """Take up the key that opens the system, and return the system's bytes."""
        (sealed,) = connection.execute("SELECT CAST(system AS BLOB) FROM store").fetchone()
        for key in keys.read_keys(self.key_file):
            with suppress(BrokenSeal):
                seal = Seal(key, self._id)
                content = seal.open(sealed, self._format.system_place(self._free_attempts))
                self._seal, self._nonce = seal, sealed[:NONCE_BYTES]
                return content
        raise FaceveilError(f"{self.key_file} is not the key of {self.path}, or the store is damaged: restore them")

    def _remove(self, choose: Callable[[People], list[Row]]) -> int:
        """Records are retired first, so they never verify again even if damage or a kill stops their removal."""
        failure, are_retired = None, False
        try:
            with self._people() as people:
                rows = choose(people)
                try:
                    self._retired.add(ids_in(rows))
                    are_retired = bool(rows) and all(row.label and row.label.record_id for row in rows)
                except FaceveilError as error:
                    failure = error
                people.delete(rows)
        except FaceveilError as error:
            if not are_retired:
                raise
            raise FaceveilError(f"{error}. The record no longer verifies, but is not erased: revoke again") from None
        if failure:
            raise failure
        return len(rows)

    def _record(self, people: People, name: str) -> Records:
        record = people.record(name)
        if record is None:
            raise self._unknown(name, is_retired=people.holds(name))
        return record

    def _check_free(self, people: People, name: str, replace: bool) -> None:
        if not replace and people.has(name):
            raise AlreadyEnrolled(f"{name!r} is enrolled already: pass --replace to renew the record")

    def _unknown(self, name: str, *, is_retired: bool = False) -> UnknownName:
        why = "its record was revoked or replaced since this copy was made" if is_retired else "see faceveil list"
        return UnknownName(f"{name!r} is not enrolled in {self.path}: {why}")


def plain_name(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFC", name).strip()


def _checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise BadName(f"a name is text, not {type(name).__name__}: pass a str")
    name = plain_name(name)
    has_controls = any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name)
    if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise BadName(f"{name[:40]!r} is no name: use 1 to {MAX_NAME_LENGTH} printable characters")
    return name
