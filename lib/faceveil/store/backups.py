"""Bring a store's people back from a backup, even while others use the store."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import clock, database, keys
from faceveil.store.errors import Damaged, WrongKey
from faceveil.store.log import Event
from faceveil.store.people import People
from faceveil.store.revocations import EVERY_PLACE, REPLACED, REVOKED, Revocations, place_of
from faceveil.store.row_format import Label
from faceveil.store.sealed_file import Origin, SealedFile
from faceveil.store.sealing import BrokenSeal


class Backup(NamedTuple):
    """A backup that is open for reading."""

    file: SealedFile
    people: People
    origin: Origin
    time: datetime


class Restored(NamedTuple):
    """What a restore did.

    Attributes:
        backup_time: When the backup was made, in UTC.
        enrolled: The names that are enrolled now.
        must_enroll_again: The names that enrolled, or whose record was replaced, after the backup.
        still_revoked: The names that were revoked after the backup.
        brought_back: The names that were missing from the store, although no revocation of them is known.
        revoked_elsewhere: If the store was lost, the names that are enrolled now but were revoked in a copy at another
            path. That copy may have been the real store.
        was_lost: Whether the store was missing or damaged. If so, it is unknown who enrolled after the backup.
        damaged_file: Where the damaged store was put, if there was one.
    """

    backup_time: datetime
    enrolled: list[str]
    must_enroll_again: list[str]
    still_revoked: list[str]
    brought_back: list[str]
    revoked_elsewhere: list[str]
    was_lost: bool
    damaged_file: Path | None = None


def restore(path: str | Path, backup: str | Path, *, key_file: str | Path | None = None) -> Restored:
    """Give a store the people of a backup, except those whose record was revoked or replaced since.

    Args:
        path: The store's file. It may be in use, missing or damaged.
        backup: The file that `Store.backup` wrote, or a copy of the store.
        key_file: The store's key, as for `Store`.

    Returns:
        Who is enrolled now, who must enroll again, and who stays revoked.
    """
    path = Path(path)
    backup = Path(backup)
    if not backup.is_file():
        raise FaceveilError(f"there is no backup at {backup}: give the file that faceveil backup wrote")
    if path.exists() and path.samefile(backup):
        raise FaceveilError(f"{path} is the backup itself: give the store first, and then the backup")
    with ExitStack() as stack:
        source = _open_backup(backup, key_file, stack)
        damaged_file = None
        if path.exists():
            try:
                return _restore_people(path, source, was_lost=False)
            except WrongKey:
                raise FaceveilError(
                    f"the key of {backup} does not open {path}, so that is another store, or has a newer key, or is "
                    "damaged. To replace it all the same, move it away first"
                ) from None
            except Damaged:
                if place_of(source.file.id, path) not in source.origin and not database.starts_like_a_database(path):
                    raise FaceveilError(f"{path} is no store: give the store's path, or move this file away") from None
                damaged_file = _set_aside(path)
        journal = path.with_name(f"{path.name}-journal")
        if journal.exists():
            _set_aside(journal)  # Otherwise SQLite would play the lost file's journal into the new one.
        with database.new_database(path) as copy:
            source.file.connection.backup(copy)
        return _restore_people(path, source, was_lost=True)._replace(damaged_file=damaged_file)


def _open_backup(path: Path, key_file: str | Path | None, stack: ExitStack) -> Backup:
    """Open a backup until `stack` is closed, and refuse it if any of its records is damaged."""
    try:
        file = stack.enter_context(closing(SealedFile(path, key_file)))
        people, log = stack.enter_context(file.reading())
    except Damaged:
        raise FaceveilError(f"{path} is damaged, is cut short or is no store: use another backup") from None
    for _ in _records(people, path):
        pass  # Reading every record now finds any damage before the store is changed.
    time = log.latest_time() if log else None
    return Backup(file, people, file.origin(), time or datetime.fromtimestamp(path.stat().st_mtime, UTC))


def _restore_people(path: Path, backup: Backup, *, was_lost: bool) -> Restored:
    """Take the people of the store at `path` back to the backup. The store keeps its log, its waits and its key."""
    with closing(SealedFile(path, backup.file.key_file)) as store:
        _check_pair(store, backup.file)
        with store.writing() as (people, log):
            events = log.events()
            # A row whose name is damaged is still found by its tag, under a name from the log.
            logged_names = {event.name for event in events}
            in_file = people.names_in_file() | {name for name in logged_names if people.rows(name)}
            enrolled_before = set(filter(people.is_enrolled, in_file)) | people.enrolled().keys()

            # What was revoked where the backup came from counts, but not what was once tried at the backup's own path.
            # A backup from before format 3 does not say where it came from, so for a lost store every place counts.
            backups_places = [EVERY_PLACE] if was_lost and not any(backup.origin) else backup.origin
            revocations = store.revocations(*store.origin(), *backups_places)
            left_out = _replace_rows(people, backup, revocations, events)
            store.connection.execute("UPDATE state SET backup_of = ''")

            enrolled = people.enrolled()
            gone = (in_file | left_out) - enrolled.keys()
            must_enroll_again = {name for name in gone if revocations.latest(name).cause == REPLACED}
            log.add("restored", outcome=f"backup of {backup.time.isoformat(timespec='seconds')}")
            for name in sorted(gone & in_file):
                log.add("erased", name, "by a restore")

            revoked_elsewhere = []
            if was_lost:
                anywhere = store.revocations(EVERY_PLACE)
                revoked_elsewhere = [name for name, label in enrolled.items() if anywhere.has_ended(label)]
                newest_key = keys.read_keys(store.key_file)[0]
                if store.key != newest_key:  # A backup must not bring back a key that was rotated away.
                    store.reseal(people, log, newest_key)
            else:
                must_enroll_again |= gone & enrolled_before
    return Restored(
        backup_time=backup.time,
        enrolled=list(enrolled),
        must_enroll_again=sorted(must_enroll_again),
        still_revoked=sorted(gone - must_enroll_again),
        brought_back=sorted(enrolled.keys() - enrolled_before),
        revoked_elsewhere=revoked_elsewhere,
        was_lost=was_lost,
    )


def _check_pair(store: SealedFile, backup: SealedFile) -> None:
    """Raise an error if the backup is another store's, or if the two files were given in the wrong order."""
    if store.id != backup.id:
        raise FaceveilError(f"{backup.path} is a backup of another store than {store.path}: choose another path")
    with store.reading():
        if store.origin().backup_of == backup.place:
            raise FaceveilError(f"{store.path} is a backup of {backup.path}: give the store first, and then the backup")


def _replace_rows(people: People, backup: Backup, revocations: Revocations, events: list[Event]) -> set[str]:
    """Put the backup's records in place of the store's. Return the names whose record is left out, as it has ended."""
    # The list of revocations may have stayed behind on another machine, so the store's own evidence counts too: a
    # record has ended if the log shows a later revocation, or if the store holds a later record of that name.
    enrolled = people.enrolled()
    ended_at = {event.name: event.time for event in events if event.event == REVOKED}
    ended_at |= {name: clock.as_date(label.made) for name, label in enrolled.items()}

    left_out = set()
    people.connection.execute("DELETE FROM people")
    for label, record in _records(backup.people, backup.file.path):
        end = ended_at.get(label.name)
        made = clock.as_date(label.made)
        if revocations.has_ended(label):
            left_out.add(label.name)
        elif end and (made is None or made < end):
            left_out.add(label.name)
            with suppress(FaceveilError):  # The record is left out even if the list cannot be written.
                revocations.add(label.name, label.made, REPLACED if label.name in enrolled else REVOKED)
        else:
            people.insert(label, record)
    people.connection.execute("DELETE FROM failures WHERE tag NOT IN (SELECT tag FROM people)")
    return left_out


def _records(saved_people: People, backup_path: Path) -> Iterator[tuple[Label, Records]]:
    """Yield each of a backup's records with its label, and raise an error at one that is damaged."""
    advice = "use another backup, or revoke the damaged rows in a copy of it"
    for row in saved_people.rows():
        if row.label is None:
            raise FaceveilError(f"{backup_path} has a damaged row: {advice}")
        try:
            yield saved_people.read_record(row, row.label.name)
        except BrokenSeal:
            raise FaceveilError(f"the record of {row.label.name!r} in {backup_path} is damaged: {advice}") from None


def _set_aside(path: Path) -> Path:
    """Rename the file to the first free name of the form NAME.damaged-1, and return its new path."""
    candidates = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
    return path.rename(next(candidate for candidate in candidates if not candidate.exists()))
