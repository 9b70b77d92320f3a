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
from faceveil.store.database import new_database
from faceveil.store.errors import BadSample, BrokenLog, Throttled, UnknownName
from faceveil.store.log import GAP, KEEP_DAYS, VERIFICATION, Event, Log
from faceveil.store.mixture import refuse_two_people
from faceveil.store.names import checked_name
from faceveil.store.people import People, Row, last_moment
from faceveil.store.pin import check_pin
from faceveil.store.reading import Sample, read_sample
from faceveil.store.revocations import REVOKED
from faceveil.store.samples import gather
from faceveil.store.sealing import BrokenSeal
from faceveil.store.system import System

MAX_LOG_DAYS = 36_500
ACCEPTED = "accepted"


class Dates(NamedTuple):
    name: str
    made: datetime | None  # A record from before format 3 has no date.
    last_used: datetime | None  # This is the last accepted verification that the log still holds.


class Store:
    """An open store of enrolled people. Any number of threads and processes may use one store at a time.

    Args:
        path: The store's file, which `faceveil init` or `Store.create` made.
        key_file: The store's key. By default it is the file that FACEVEIL_KEY_FILE names, or else the one in the
            user's configuration folder.
    """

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
        """Make an empty store.

        Args:
            path: Where the new file goes. An existing file is never overwritten.
            system: How samples become vectors, and how those are protected and matched.
            key_file: As for `Store`. A key is made if there is none, and an existing one is used and never replaced.
            free_attempts: How many verifications of a name may fail in a row before the name has to wait.
            log_days: After how many days the log forgets a verification.

        Returns:
            The new store, open.
        """
        _check_days(log_days)
        return cls(path, key_file=sealed_file.create(Path(path), system, key_file, free_attempts, log_days))

    restore = staticmethod(backups.restore)

    def enroll(
        self,
        name: str,
        samples: Sample | Iterable[Sample],
        *,
        pin: str | None = None,
        replace: bool = False,
        allow_few: bool = False,
    ) -> list[str]:
        """Make a person's record. It is on the disk when this returns.

        Args:
            name: The person's name, of 1 to 256 printable characters.
            samples: One sample as `verify` takes it, a list of them, a folder of them, or an array of N x values
                embeddings or of N x height x width x 3 frames.
            pin: The person's PIN, if the store was made with PINs.
            replace: Whether to renew the record of an enrolled name. That record must accept most of the samples.
            allow_few: Whether to accept fewer samples than the store's error rates assume.

        Returns:
            A line for each sample that was left out, because it repeats another or is a bad file in a folder.
        """
        name = checked_name(name)
        check_pin(self.system.pin, pin, is_new=True)
        if not replace:  # Writing checks this again, but by then the photos have been embedded, which is slow.
            with self._file.reading() as (people, _):
                enrolling.refuse_taken_name(people, name)
        gathered = gather(self.system, samples)
        enrolling.refuse_too_few(self.system, name, gathered, allow_few)
        refuse_two_people(self.system, gathered.inputs, gathered.titles)
        record = self.system.enroll(gathered.inputs, pin)
        with throttle.turn_of(name):
            while True:
                approved = enrolling.approve_replacing(self._file, name, gathered.inputs, pin) if replace else None
                if enrolling.write_record(self._file, name, record, approved):
                    return [str(reason) for reason in gathered.skipped]

    def verify(self, name: str, sample: Sample, *, pin: str | None = None) -> bool:
        """Test whether a sample shows the person who is enrolled under this name, and log the outcome.

        Args:
            name: The name that the person claims.
            sample: A photo or an embedding. A photo is a path, bytes, an open binary file, a PIL image, or a uint8
                array of height x width x 3 in RGB. An embedding is an array of values, or the path of a .npy file.
            pin: The person's PIN, if the store was made with PINs. A wrong PIN is a rejection like any other.

        Returns:
            Whether the sample is accepted.

        Raises:
            BadSample: The sample cannot be used. This is tested before the name is looked up.
            UnknownName: Nobody is enrolled under the name.
            Throttled: The name has failed too often, and has to wait.
        """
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
            if not people.is_enrolled(name):
                raise self._unknown(people, name)
            throttle.forget_failures(people, name)
            log.add("unlocked", name)

    def revoke(self, name: str) -> None:
        """Erase this name's record, and make sure that its records in earlier copies of the file never verify again."""
        name = checked_name(name)
        try:
            with self._file.writing() as (people, log):
                rows = people.rows_of(name)
                failure = _revoke(people, log, name, rows)
        except FaceveilError as error:
            # A store that is busy or damaged must not keep anyone enrolled, so the list outside it is still written.
            with suppress(FaceveilError):
                self._file.revocations().add(name, clock.now(), REVOKED)
                error = FaceveilError(f"{error}. The record no longer verifies, but is not erased: revoke again")
            raise error from None
        if not rows:
            note = "see faceveil list" if failure else "any record of that name in a backup has ended all the same"
            raise UnknownName(f"{name!r} is not enrolled in {self.path}: {note}")
        if failure:
            raise failure

    def revoke_damaged(self) -> int:
        """Remove the rows that `damaged` counts, and return how many they were."""
        failure = None
        with self._file.writing() as (people, log):
            rows = list(filter(people.is_damaged, people.rows()))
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
        """Return the enrolled names in order, as far as they can be read."""
        with self._file.reading() as (people, _):
            return list(people.enrolled())

    def dates(self) -> list[Dates]:
        """Return when each enrolled person's record was made, and when it last let them in."""
        with self._file.reading() as (people, log):
            enrolled = people.enrolled()
            events = log.events(enrolled) if log else []
        last_used = {event.name: event.time for event in events if event.outcome == ACCEPTED}
        return [Dates(name, clock.as_date(label.made), last_used.get(name)) for name, label in enrolled.items()]

    def outdated(self) -> list[str]:
        """Return the names whose record is in this file, but was revoked or replaced since this copy was made."""
        with self._file.reading() as (people, _):
            return sorted({row.label.name for row in people.rows() if row.label and people.has_ended(row)})

    def damaged(self) -> int:
        """Return the number of rows whose name or tag is damaged."""
        with self._file.reading() as (people, _):
            return sum(map(people.is_damaged, people.rows()))

    def record(self, name: str) -> Records:
        """Return this name's record, as a batch of one. It is what a thief of both the file and the key would get."""
        with self._file.reading() as (people, _):
            return self._record(people, checked_name(name))

    def events(self, name: str | None = None) -> list[Event]:
        """Read the log.

        Args:
            name: The person whose events are wanted, or None for all events.

        Returns:
            The events, the oldest first.

        Raises:
            BrokenLog: Entries were altered or removed. The error's `events` holds those that are left.
        """
        with self._file.reading() as (people, log):
            events = log.events(people.names_in_file()) if log else []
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
        """Write a whole copy of the store, as it is at one moment, to a new file at `path`."""
        with new_database(Path(path)) as copy:
            with self._file.writing() as (_, log):
                log.add("backed up")  # This comes first, so that the copy holds its own date.
            with self._file.reading():
                self._file.connection.backup(copy)
            copy.execute("UPDATE state SET backup_of = ?", (self._file.place,))

    def rotate_key(self) -> list[str]:
        """Encrypt the store under a new key. Erase the records that `outdated` names, and return those names."""
        with self._file.writing() as (people, log):
            outdated_rows = list(filter(people.has_ended, people.rows()))
            names = sorted(row.label.name for row in outdated_rows if row.label)
            people.delete(outdated_rows)
            for name in names:
                log.add("erased", name, "it had ended")
            log.add("key rotated")
            # The new key is on the disk before the commit, so the key file opens the store at every moment.
            self._file.reseal(people, log, keys.add_key(self.key_file))
        return names

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(self, name: str, probe: Array, pin: str | None) -> bool:
        """Count an attempt, match the probe, and log the outcome. Start again if the record has changed meanwhile."""
        with self._file.writing() as (people, _):
            record = self._record(people, name)
            labels = [row.label for row in people.rows(name)]
            throttle.count_attempt(people, name, self._file.free_attempts)
        accepted = self.system.accepts(record, probe, pin)  # This is the slow part, so it holds no transaction.
        with self._file.writing() as (people, log):
            # Labels are compared because a rotation or a restore changes a row's tag and number, but not its record.
            if [row.label for row in people.rows(name)] == labels and people.is_enrolled(name):
                if accepted:
                    throttle.forget_failures(people, name)
                log.add(VERIFICATION, name, ACCEPTED if accepted else "rejected")
                return accepted
        return self._attempt(name, probe, pin)

    def _record(self, people: People, name: str) -> Records:
        """Return this name's record. Raise an error if there is none, or if it is damaged or has ended."""
        rows = people.rows(name)
        if not rows:
            raise self._unknown(people, name)
        try:
            label, record = people.read_record(rows[0], name)
        except BrokenSeal:
            raise FaceveilError(
                f"the record of {name!r} is damaged or is someone else's: enroll again with --replace"
            ) from None
        # The record's own date decides, since an old record may have been put beside a newer name's cell.
        if people.revocations.has_ended(label):
            raise self._unknown(people, name)
        return record

    def _unknown(self, people: People, name: str) -> UnknownName:
        """Return the error for a name that is not enrolled."""
        if people.rows(name):
            reason = "its record was revoked or replaced since this copy was made"
        else:
            reason = "see faceveil list"
        return UnknownName(f"{name!r} is not enrolled in {self.path}: {reason}")


def _revoke(people: People, log: Log, name: str, rows: list[Row]) -> FaceveilError | None:
    """Add the name to the list of revocations, and then erase its rows. In that order, a kill cannot spare them.

    If the list cannot be written, the rows are erased all the same. That error is returned instead of raised, so that
    the caller can commit the erasure first.
    """
    failure = None
    try:
        people.revocations.add(name, last_moment(rows), REVOKED)
    except FaceveilError as error:
        failure = error
    if rows:
        people.delete(rows)
        log.add(REVOKED, name)
    return failure


def _check_days(days: int) -> None:
    if not isinstance(days, int) or not 1 <= days <= MAX_LOG_DAYS:
        raise FaceveilError(f"verifications cannot be kept for {days!r} days: give 1 to {MAX_LOG_DAYS:,}")
