"""Copy a store, and bring its people back from a copy, while others use it."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import clock, database, keys
from faceveil.store.errors import Damaged, WrongKey
from faceveil.store.label import Label
from faceveil.store.log import Log
from faceveil.store.people import People
from faceveil.store.revocations import REPLACED, REVOKED, Revocations
from faceveil.store.sealed_file import SealedFile
from faceveil.store.sealing import BrokenSeal


class Restored(NamedTuple):
    """What a restore did. The lists hold names."""

    backup_time: datetime
    enrolled: list[str]  # now
    must_enroll_again: list[str]  # they enrolled, or their record was replaced, after the backup
    still_revoked: list[str]  # they are in the backup, but were revoked after it
    brought_back: list[str]  # they were missing from the store, and no revocation of them is known
    was_lost: bool = False  # the store was missing or damaged, so it is unknown who enrolled after the backup
    damaged_file: Path | None = None  # where the damaged store was put


def back_up(store: SealedFile, path: Path) -> None:
    with database.new_database(path) as copy:
        with store.writing() as (_, log):
            log.add("backed up")  # before the copy is made, which so holds its own date
        with store.reading() as (people, _):
            people.connection.backup(copy)


def restore(path: Path, backup_path: Path, key_file: str | Path | None) -> Restored:
    if not backup_path.is_file():
        raise FaceveilError(f"there is no backup at {backup_path}: give the file that faceveil backup wrote")
    if path.exists() and path.samefile(backup_path):
        raise FaceveilError(f"{path} is the backup itself: give the store first, and then the backup")
    with closing(SealedFile(backup_path, key_file)) as backup, backup.reading() as (saved, saved_log):
        for _ in _records(saved, backup_path):  # a damaged backup is refused before anything is changed
            pass
        latest = saved_log.latest_time() if saved_log else None
        backup_time = clock.as_date(latest) if latest else datetime.fromtimestamp(backup_path.stat().st_mtime, UTC)

        damaged_file = None
        if path.exists():
            try:
                return _restore_people(path, backup, saved, backup_time)
            except Damaged:
                damaged_file = _set_aside(path)
        if (journal := path.with_name(f"{path.name}-journal")).exists():
            _set_aside(journal)  # SQLite would play the lost file's journal into the new one
        with database.new_database(path) as copy:
            saved.connection.backup(copy)
        return _restore_people(path, backup, saved, backup_time)._replace(was_lost=True, damaged_file=damaged_file)


def _restore_people(path: Path, backup: SealedFile, saved: People, backup_time: datetime) -> Restored:
    """Only the people go back in time. The store keeps its log, its waits and its key."""
    with closing(_same_store(path, backup)) as store, store.writing() as (people, log):
        before = people.enrolled()
        # What was revoked where the backup came from counts, but not what was once tried at the backup's own path.
        revocations = Revocations(store.id, store.key_file, [*people.revocations.places, saved.revocations.places[-1]])
        last_ended = _last_endings(before, log)

        ended = []
        people.connection.execute("DELETE FROM people")
        for label, record in _records(saved, backup.path):
            made = clock.as_date(label.made)
            if revocations.has_ended(label) or made < last_ended.get(label.name, made):
                ended.append(label.name)
            else:
                people.insert(label, record)
        people.connection.execute("DELETE FROM failures WHERE tag NOT IN (SELECT tag FROM people)")

        after = people.enrolled()
        replaced = {name for name in ended if revocations.latest(name).cause == REPLACED}
        must_enroll_again = sorted((before.keys() | replaced) - after.keys())
        log.add("restored", outcome=f"backup of {backup_time.isoformat(timespec='seconds')}")
        for name in must_enroll_again:
            log.add("erased", name, "by a restore")
        if not store.has_newest_key():  # a backup must not bring back a key that was rotated away
            store.reseal(people, log, keys.read_keys(store.key_file)[0])
    still_revoked = sorted(set(ended) - set(must_enroll_again))
    return Restored(backup_time, list(after), must_enroll_again, still_revoked, sorted(after.keys() - before.keys()))


def _same_store(path: Path, backup: SealedFile) -> SealedFile:
    try:
        store = SealedFile(path, backup.key_file)
    except WrongKey:
        raise FaceveilError(
            f"the key of {backup.path} does not open {path}, so that is another store, or has a newer key, or is "
            "damaged. To replace it all the same, move it away first"
        ) from None
    if store.id != backup.id:
        store.close()
        raise FaceveilError(f"{backup.path} is a backup of another store than {path}: choose another path")
    return store


def _last_endings(enrolled: dict[str, Label], log: Log) -> dict[str, datetime]:
    """Return before when each name's records have ended, as far as the store itself shows.

    The list of revocations says the same, unless it has stayed behind on another machine.
    """
    revoked = {event.name: event.time for event in log.events([]) if event.event == REVOKED and event.time}
    return revoked | {name: clock.as_date(label.made) for name, label in enrolled.items()}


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
    aside = next(name for name in names if not name.exists())
    return path.rename(aside)
