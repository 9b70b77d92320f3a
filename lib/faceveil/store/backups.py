"""Copy a store, and bring its people back from a copy, while others use it."""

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
from faceveil.store.label import Label
from faceveil.store.log import Event
from faceveil.store.people import People
from faceveil.store.revocations import EVERY_PLACE, REPLACED, REVOKED, Ending, Revocations, place_of
from faceveil.store.sealed_file import Origin, SealedFile
from faceveil.store.sealing import BrokenSeal


class Backup(NamedTuple):
    file: SealedFile
    people: People
    origin: Origin
    time: datetime


class Restored(NamedTuple):
    """What a restore did. The lists hold names."""

    backup_time: datetime
    enrolled: list[str]  # now
    must_enroll_again: list[str]  # they enrolled, or their record was replaced, after the backup
    still_revoked: list[str]  # they were revoked after the backup
    brought_back: list[str]  # they were missing from the store, and no revocation of them is known
    revoked_elsewhere: list[str]  # of a lost store: enrolled now, but revoked in a copy, which it may have been
    was_lost: bool  # the store was missing or damaged, so it is unknown who enrolled after the backup
    damaged_file: Path | None = None  # where the damaged store was put


def back_up(store: SealedFile, path: Path) -> None:
    with database.new_database(path) as copy:
        with store.writing() as (_, log):
            log.add("backed up")  # before the copy is made, so that the copy holds its own date
        with store.reading() as contents:
            contents.people.connection.backup(copy)
        copy.execute("UPDATE state SET backup_of = ?", (store.place,))


def restore(path: Path, backup_path: Path, key_file: str | Path | None) -> Restored:
    if not backup_path.is_file():
        raise FaceveilError(f"there is no backup at {backup_path}: give the file that faceveil backup wrote")
    if path.exists() and path.samefile(backup_path):
        raise FaceveilError(f"{path} is the backup itself: give the store first, and then the backup")
    with ExitStack() as stack:
        backup = _open_backup(backup_path, key_file, stack)
        damaged_file = None
        if path.exists():
            try:
                return _restore_people(path, backup, was_lost=False)
            except Damaged:
                if place_of(backup.file.id, path) not in backup.origin and not database.starts_like_a_database(path):
                    raise FaceveilError(f"{path} is no store: give the store's path, or move this file away") from None
                damaged_file = _set_aside(path)
        if (journal := path.with_name(f"{path.name}-journal")).exists():
            _set_aside(journal)  # SQLite would play the lost file's journal into the new one
        with database.new_database(path) as copy:
            backup.people.connection.backup(copy)
        return _restore_people(path, backup, was_lost=True)._replace(damaged_file=damaged_file)


def _open_backup(path: Path, key_file: str | Path | None, stack: ExitStack) -> Backup:
    """All its records are read once here, so that a damaged backup is refused before anything is changed."""
    try:
        file = stack.enter_context(closing(SealedFile(path, key_file)))
        people, log, origin = stack.enter_context(file.reading())
    except Damaged:
        raise FaceveilError(f"{path} is damaged, is cut short or is no store: use another backup") from None
    for _ in _records(people, path):
        pass
    latest = log.latest_time() if log else None
    time = clock.as_date(latest) if latest else datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return Backup(file, people, origin, time)


def _restore_people(path: Path, backup: Backup, *, was_lost: bool) -> Restored:
    """Only the people go back in time. The store keeps its log, its waits and its key."""
    with closing(_same_store(path, backup.file)) as store, store.writing() as (people, log):
        events = log.events([])
        held = {row.label.name for row in people.rows() if row.label}
        held |= set(filter(people.holds, {event.name for event in events}))  # the log knows a damaged row's name
        before = {name for name in held if people.has(name)} | people.enrolled().keys()
        # What was revoked where the backup came from counts, but not what was once tried at the backup's own path.
        # A backup from before format 3 does not say where that was, so without the store every revocation counts.
        origin = [EVERY_PLACE] if was_lost and not any(backup.origin) else backup.origin
        revocations = store.revocations(*people.revocations.places, *origin)
        ended = _replace_rows(people, backup, revocations, events)
        people.connection.execute("UPDATE state SET backup_of = ''")

        after = people.enrolled()
        gone = (held | ended) - after.keys()
        was_replaced = {name for name in gone if revocations.latest(name).cause == REPLACED}
        must_enroll_again = was_replaced if was_lost else was_replaced | (gone & before)
        log.add("restored", outcome=f"backup of {backup.time.isoformat(timespec='seconds')}")
        for name in sorted(gone & held):
            log.add("erased", name, "by a restore")
        if was_lost and not store.has_newest_key():  # a backup must not bring back a key that was rotated away
            store.reseal(people, log, keys.read_keys(store.key_file)[0])
    anywhere = store.revocations(EVERY_PLACE)
    return Restored(
        backup_time=backup.time,
        enrolled=list(after),
        must_enroll_again=sorted(must_enroll_again),
        still_revoked=sorted(gone - must_enroll_again),
        brought_back=sorted(after.keys() - before),
        revoked_elsewhere=[name for name, label in after.items() if was_lost and anywhere.has_ended(label)],
        was_lost=was_lost,
    )


def _replace_rows(people: People, backup: Backup, revocations: Revocations, events: list[Event]) -> set[str]:
    """Put the backup's records in place of the store's. Return the names of those that are left out as ended."""
    # The store itself shows what has ended too, in case the list of revocations stayed behind on another machine.
    present = people.enrolled()
    ended_before = {event.name: event.time for event in events if event.event == REVOKED and event.time}
    ended_before |= {name: clock.as_date(label.made) for name, label in present.items()}

    ended = set()
    people.connection.execute("DELETE FROM people")
    for label, record in _records(backup.people, backup.file.path):
        made = clock.as_date(label.made)
        if revocations.has_ended(label):
            ended.add(label.name)
        elif made < ended_before.get(label.name, made):
            ended.add(label.name)
            with suppress(FaceveilError):  # it is left out all the same
                revocations.add(label.name, Ending(label.made, REPLACED if label.name in present else REVOKED))
        else:
            people.insert(label, record)
    people.connection.execute("DELETE FROM failures WHERE tag NOT IN (SELECT tag FROM people)")
    return ended


def _same_store(path: Path, backup: SealedFile) -> SealedFile:
    try:
        store = SealedFile(path, backup.key_file)
    except WrongKey:
        raise FaceveilError(
            f"the key of {backup.path} does not open {path}, so that is another store, or has a newer key, or is "
            "damaged. To replace it all the same, move it away first"
        ) from None
    with ExitStack() as on_error:
        on_error.callback(store.close)
        if store.id != backup.id:
            raise FaceveilError(f"{backup.path} is a backup of another store than {path}: choose another path")
        with store.reading() as contents:
            if contents.origin.backup_of == backup.place:
                raise FaceveilError(f"{path} is a backup of {backup.path}: give the store first, and then the backup")
        on_error.pop_all()
    return store


def _records(saved: People, backup_path: Path) -> Iterator[tuple[Label, Records]]:
    advice = "use another backup, or revoke the damaged rows in a copy of it"
    for row in saved.rows():
        if row.label is None:
            raise FaceveilError(f"{backup_path} has a damaged row: {advice}")
        try:
            yield saved.open_record(row.number, row.label.name)
        except BrokenSeal:
            raise FaceveilError(f"the record of {row.label.name!r} in {backup_path} is damaged: {advice}") from None


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))
