"""The store as programs use it. The rules of enrolling and of restoring have files of their own."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import backups, clock, enrolling, keys, sealed_file, throttle
from faceveil.store.errors import BadSample, BrokenLog, Throttled, UnknownName
from faceveil.store.log import GAP, KEEP_DAYS, VERIFICATION, Event, Log
from faceveil.store.names import checked_name
from faceveil.store.people import People, Row, last_moment
from faceveil.store.pin import check_pin
from faceveil.store.revocations import REVOKED, Ending
from faceveil.store.samples import Sample, read_sample
from faceveil.store.system import System

MAX_LOG_DAYS = 36_500
ACCEPTED, REJECTED = "accepted", "rejected"


class Dates(NamedTuple):
    name: str
    made: datetime | None  # None for a record from before format 3
    last_used: datetime | None  # the last accepted verification that the log still holds


class Store:
    """Any number of threads and processes may use one store at a time."""

    def __init__(self, path: str | Path, *, key_file: str | Path | None = None) -> None:
        self.path = Path(path)
        self._file = sealed_file.SealedFile(self.path, key_file)
        self.key_file = self._file.key_file
        self.system = self._file.system

    @classmethod
    def create(
        cls,
        path: str | Path,
        system: System,
        *,
        key_file: str | Path | None = None,
        free_attempts: int = throttle.FREE_ATTEMPTS,
        log_days: int = KEEP_DAYS,
    ) -> Self:
        """A key is made if there is none. An existing one is used, never replaced."""
        _check_days(log_days)
        return cls(path, key_file=sealed_file.create(Path(path), system, key_file, free_attempts, log_days))

    @staticmethod
    def restore(path: str | Path, backup: str | Path, *, key_file: str | Path | None = None) -> backups.Restored:
        """Give the store at `path`, which may be in use, missing or damaged, the people of the backup."""
        return backups.restore(Path(path), Path(backup), key_file)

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
        return enrolling.enroll(self._file, name, samples, pin=pin, replace=replace, allow_few=allow_few)

    def verify(self, name: str, sample: Sample, *, pin: str | None = None) -> bool:
        """A wrong PIN is a rejection like any other."""
        name = checked_name(name)
        check_pin(self.system.pin, pin)
        try:
            probe = read_sample(self.system, sample).inputs
            if len(probe) != 1:
                raise BadSample(f"the sample holds {len(probe)} vectors, but a verification takes one")
            with throttle.turn_of(name):
                return self._attempt(name, probe, pin)
        except (BadSample, Throttled, UnknownName) as error:
            with self._file.writing() as (_, log):
                log.add(VERIFICATION, name, error.outcome)
            raise

    def unlock(self, name: str) -> None:
        """Forget this name's failed verifications, so that it need not wait."""
        name = checked_name(name)
        with self._file.writing() as (people, log):
            if not people.has(name):
                raise self._unknown(people, name)
            throttle.forget_failures(people.connection, people.seal.tag(name))
            log.add("unlocked", name)

    def revoke(self, name: str) -> None:
        """Erase this name's record, and end its records in all earlier copies of the file."""
        name = checked_name(name)
        try:
            with self._file.writing() as (people, log):
                rows = people.rows_of(name)
                failure = _revoke(people, log, name, rows)
        except FaceveilError as error:  # a store that is busy or damaged must not keep anyone in
            with suppress(FaceveilError):
                self._file.revocations().add(name, Ending(clock.now(), REVOKED))
                error = FaceveilError(f"{error}. The record no longer verifies, but is not erased: revoke again")
            raise error from None
        if not rows:
            also = "see faceveil list" if failure else "any record of that name in a backup has ended all the same"
            raise UnknownName(f"{name!r} is not enrolled in {self.path}: {also}")
        if failure:
            raise failure

    def revoke_damaged(self) -> int:
        """Remove the rows that `damaged` counts, and say how many they were."""
        failure = None
        with self._file.writing() as (people, log):
            rows = [row for row in people.rows() if people.is_damaged(row)]
            for row in rows:
                if row.label:
                    failure = _revoke(people, log, row.label.name, [row]) or failure
                else:
                    people.delete([row])
                    log.add("erased", outcome="a damaged row")
        if failure:
            raise failure
        return len(rows)

    def names(self) -> list[str]:
        """Return the enrolled names, as far as they can be read."""
        with self._file.reading() as (people, *_):
            return list(people.enrolled())

    def dates(self) -> list[Dates]:
        """Return when each enrolled person's record was made, and when it last let them in."""
        with self._file.reading() as (people, log, _):
            enrolled = people.enrolled()
            events = log.events(enrolled) if log else []
        last_used = {event.name: event.time for event in events if event.outcome == ACCEPTED}
        return [
            Dates(name, clock.as_date(label.made) if label.made else None, last_used.get(name))
            for name, label in enrolled.items()
        ]

    def outdated(self) -> list[str]:
        """Return the names whose record is in this file, but was revoked or replaced since this copy was made."""
        with self._file.reading() as (people, *_):
            return sorted({row.label.name for row in people.rows() if row.label and people.has_ended(row)})

    def damaged(self) -> int:
        """Return the number of rows whose name or tag is damaged."""
        with self._file.reading() as (people, *_):
            return sum(map(people.is_damaged, people.rows()))

    def record(self, name: str) -> Records:
        """Return what a thief of both the file and the key would get."""
        with self._file.reading() as (people, *_):
            return self._record(people, checked_name(name))

    def events(self, name: str | None = None) -> list[Event]:
        """Return the log, or one person's part of it, the oldest event first. A broken log raises `BrokenLog`."""
        with self._file.reading() as (people, log, _):
            events = log.events(row.label.name for row in people.rows() if row.label) if log else []
        if name is not None:
            name = checked_name(name)
            events = [event for event in events if event.name == name or event.event == GAP]
        if any(event.event == GAP for event in events):
            raise BrokenLog(f"entries in the log of {self.path} were altered or removed: each gap is marked", events)
        return events

    def keep_verifications(self, days: int) -> None:
        """Set after how many days the log forgets a verification."""
        _check_days(days)
        with self._file.writing() as (_, log):
            log.keep_days = days
            log.add("retention set", outcome=f"{days} days")

    def backup(self, path: str | Path) -> None:
        """Write a whole copy of the store, as it is at one moment, to a new file."""
        backups.back_up(self._file, Path(path))

    def rotate_key(self) -> list[str]:
        """Seal everything under a new key. Erase the records that `outdated` names, and return those names."""
        with self._file.writing() as (people, log):
            outdated = [row for row in people.rows() if people.has_ended(row)]
            names = sorted(row.label.name for row in outdated if row.label)
            people.delete(outdated)
            for name in names:
                log.add("erased", name, "it had ended")
            log.add("key rotated")
            # The new key is on disk before the commit, so the key file opens the store at every moment.
            self._file.reseal(people, log, keys.add_key(self.key_file))
        return names

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(self, name: str, probe: Array, pin: str | None) -> bool:
        with self._file.writing() as (people, _):
            record = self._record(people, name)
            labels = people.labels_under(name)
            throttle.count_attempt(people.connection, name, people.seal.tag(name), self._file.free_attempts)
        accepted = self.system.accepts(record, probe, pin)  # outside any transaction, since it is the slow part
        with self._file.writing() as (people, log):
            if people.labels_under(name) == labels and people.has(name):
                if accepted:
                    throttle.forget_failures(people.connection, people.seal.tag(name))
                log.add(VERIFICATION, name, ACCEPTED if accepted else REJECTED)
                return accepted
        return self._attempt(name, probe, pin)  # that record was revoked or replaced meanwhile

    def _record(self, people: People, name: str) -> Records:
        record = people.record(name)
        if record is None:
            raise self._unknown(people, name)
        return record

    def _unknown(self, people: People, name: str) -> UnknownName:
        has_ended = people.holds(name)
        why = "its record was revoked or replaced since this copy was made" if has_ended else "see faceveil list"
        return UnknownName(f"{name!r} is not enrolled in {self.path}: {why}")


def _revoke(people: People, log: Log, name: str, rows: list[Row]) -> FaceveilError | None:
    """End the records first, so that a kill cannot spare them. If that fails, erase them still, and return why."""
    failure = None
    try:
        people.revocations.add(name, Ending(last_moment(rows), REVOKED))
    except FaceveilError as error:
        failure = error
    if rows:
        people.delete(rows)
        log.add(REVOKED, name)
    return failure


def _check_days(days: int) -> None:
    if not isinstance(days, int) or not 1 <= days <= MAX_LOG_DAYS:
        raise FaceveilError(f"verifications cannot be kept for {days!r} days: give 1 to {MAX_LOG_DAYS:,}")
