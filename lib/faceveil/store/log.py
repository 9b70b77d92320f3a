"""What happened in a store, as two chains of sealed entries.

Changes are kept for good, and verifications are forgotten from the oldest on. Each entry holds the hash of the one
before it, and a sealed state holds the ends of both chains. So an entry that is altered, removed or moved breaks its
chain. The order of the fields is part of format 3.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from faceveil.store import clock
from faceveil.store.fields import Reader, long, text, whole
from faceveil.store.sealing import BrokenSeal, Seal

CHANGES, VERIFICATIONS = "changes", "verifications"
# All entries of a table are equally long, so that the file shows no name's length and no outcome.
ENTRY_BYTES = {CHANGES: 1152, VERIFICATIONS: 128}
KEEP_DAYS = 90
NO_ENTRY = bytes(32)
VERIFICATION, GAP = "verification", "gap"


class Event(NamedTuple):
    time: datetime | None  # in UTC; a gap has none
    event: str
    name: str  # empty where the event concerns no enrolled person
    outcome: str


class Entry(NamedTuple):
    previous: bytes  # the hash of the entry before it
    time: int
    event: str
    name: str  # of a verification, only its `_short` form, which is a tenth as long as a padded name
    outcome: str
    own_hash: bytes


class Log:
    """The log as one transaction sees it. Making one raises `BrokenSeal` if its state is damaged."""

    def __init__(self, connection: sqlite3.Connection, seal: Seal) -> None:
        self._connection = connection
        self._seal = seal
        (cell,) = connection.execute("SELECT CAST(log AS BLOB) FROM state").fetchone() or (b"",)
        read = Reader(seal.open(cell, b"log state"))
        self.keep_days = read.whole()
        self._count = read.long()
        self._last_forgotten = read.raw(32)
        self._last = {CHANGES: read.raw(32), VERIFICATIONS: read.raw(32)}

    @classmethod
    def start(cls, connection: sqlite3.Connection, seal: Seal, keep_days: int = KEEP_DAYS) -> Self:
        state = whole(keep_days) + long(0) + 3 * NO_ENTRY
        connection.execute("UPDATE state SET log = ?", (seal.close(state, b"log state"),))
        return cls(connection, seal)

    def add(self, event: str, name: str = "", outcome: str = "") -> None:
        table = VERIFICATIONS if event == VERIFICATION else CHANGES
        fields = long(clock.now()) + text(event) + text(_short(name) if table == VERIFICATIONS else name)
        content = (self._last[table] + fields + text(outcome)).ljust(ENTRY_BYTES[table], b"\0")
        self._count += 1
        self._write(table, self._count, content)
        self._last[table] = hashlib.sha256(content).digest()
        self._forget_old_verifications()
        self._save_state()

    def events(self, enrolled: Iterable[str]) -> list[Event]:
        """Return all events, the oldest first, with a gap wherever a chain is broken."""
        changes = list(self._followed(CHANGES, NO_ENTRY))
        names = {_short(name): name for name in {*enrolled, *(entry.name for _, entry in changes if entry)}}
        oldest_kept = clock.now() - self.keep_days * clock.DAY
        events = []
        for _, entry in sorted([*changes, *self._followed(VERIFICATIONS, self._last_forgotten)], key=lambda x: x[0]):
            if entry is None:
                events.append(Event(None, GAP, "", "altered or removed"))
            elif entry.event != VERIFICATION:
                events.append(Event(clock.as_date(entry.time), entry.event, entry.name, entry.outcome))
            elif entry.time >= oldest_kept:
                events.append(Event(clock.as_date(entry.time), entry.event, names.get(entry.name, ""), entry.outcome))
        return events

    def latest_time(self) -> int | None:
        for table in ENTRY_BYTES:
            for _, entry in self._entries(table, f"WHERE number = {self._count}"):
                return entry.time if entry else None
        return None

    def reseal(self, seal: Seal) -> None:
        """Bring the log under another key. An entry that is broken stays broken."""
        old_seal = self._seal
        self._seal = seal
        for table in ENTRY_BYTES:
            for number, cell in self._connection.execute(f"SELECT number, entry FROM {table}").fetchall():
                with suppress(BrokenSeal):
                    self._write(table, number, old_seal.open(cell, _place(table, number)))
        self._save_state()

    def _followed(self, table: str, first_previous: bytes) -> Iterator[tuple[int, Entry | None]]:
        """Yield each entry with its number, and None in place of those that are broken or missing."""
        expected = first_previous
        for number, entry in self._entries(table):
            if entry is None or entry.previous != expected:
                if expected:  # one gap stands for a run of broken entries
                    yield number, None
                expected = b""
            if entry:
                yield number, entry
                expected = entry.own_hash
        if expected and expected != self._last[table]:
            yield self._count + 1, None

    def _forget_old_verifications(self) -> None:
        now = clock.now()
        newest_expired = None
        for number, entry in self._entries(VERIFICATIONS):
            if entry is None or entry.time > now + clock.DAY:
                continue  # neither a broken entry nor one from a clock that ran ahead may keep all the later ones
            if entry.time >= now - self.keep_days * clock.DAY:
                break
            newest_expired = number
            self._last_forgotten = entry.own_hash
        if newest_expired is not None:
            self._connection.execute(f"DELETE FROM {VERIFICATIONS} WHERE number <= ?", (newest_expired,))

    def _entries(self, table: str, condition: str = "") -> Iterator[tuple[int, Entry | None]]:
        query = f"SELECT number, CAST(entry AS BLOB) FROM {table} {condition} ORDER BY number"
        for number, cell in self._connection.execute(query):
            try:
                content = self._seal.open(cell, _place(table, number))
            except BrokenSeal:
                yield number, None
                continue
            read = Reader(content)
            own_hash = hashlib.sha256(content).digest()
            yield number, Entry(read.raw(32), read.long(), read.text(), read.text(), read.text(), own_hash)

    def _write(self, table: str, number: int, content: bytes) -> None:
        cell = self._seal.close(content, _place(table, number))
        self._connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (number, cell))

    def _save_state(self) -> None:
        ends = self._last_forgotten + self._last[CHANGES] + self._last[VERIFICATIONS]
        state = whole(self.keep_days) + long(self._count) + ends
        self._connection.execute("UPDATE state SET log = ?", (self._seal.close(state, b"log state"),))


def _place(table: str, number: int) -> bytes:
    return f"{table} {number}".encode()


def _short(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
