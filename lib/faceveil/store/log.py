"""The log of what happened in a store, kept as two chains of encrypted entries.

One chain holds the changes, which are kept for good. The other holds the verifications, which are forgotten from the
oldest on. Each entry holds the hash of the one before it, and an encrypted state holds the ends of both chains. So an
entry that is altered, removed or moved breaks its chain. The fields and their order are part of format 3.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from faceveil.store import clock
from faceveil.store.fields import Reader, text, uint32, uint64
from faceveil.store.sealing import BrokenSeal, Seal

CHANGES = "changes"
VERIFICATIONS = "verifications"
# All entries of a table are equally long, so that the file shows no name's length and no outcome.
ENTRY_BYTES = {CHANGES: 1152, VERIFICATIONS: 128}
KEEP_DAYS = 90
NO_ENTRY = bytes(32)  # This stands for the hash of the entry before the first.
STATE_CONTEXT = b"log state"
VERIFICATION = "verification"
GAP = "gap"


class Event(NamedTuple):
    """One line of the log, as users see it."""

    time: datetime | None  # The time is in UTC. A gap has none.
    event: str
    name: str  # The name is empty if the event concerns nobody who was ever enrolled.
    outcome: str


class Entry(NamedTuple):
    """One entry, as it is stored. With only its number given, it stands for entries that are broken or missing."""

    number: int  # The two chains share one count, which puts their entries in order.
    previous_hash: bytes = b""
    time: int = 0
    event: str = GAP
    name: str = ""  # A verification holds only the name's hash, which is far shorter than a padded name.
    outcome: str = "altered or removed"
    own_hash: bytes = b""


class Log:
    """The log as one transaction sees it. Making one raises `BrokenSeal` if the log's state is damaged."""

    def __init__(self, connection: sqlite3.Connection, seal: Seal) -> None:
        self._connection = connection
        self._seal = seal
        (cell,) = connection.execute("SELECT CAST(log AS BLOB) FROM state").fetchone() or (b"",)
        read = Reader(seal.decrypt(cell, STATE_CONTEXT))
        self.keep_days = read.uint32()
        self._count = read.uint64()
        self._last_forgotten_hash = read.read(32)
        self._last_hash = {CHANGES: read.read(32), VERIFICATIONS: read.read(32)}

    @classmethod
    def start(cls, connection: sqlite3.Connection, seal: Seal, keep_days: int = KEEP_DAYS) -> Self:
        """Write the state of an empty log, and return that log."""
        state = uint32(keep_days) + uint64(0) + 3 * NO_ENTRY
        connection.execute("UPDATE state SET log = ?", (seal.encrypt(state, STATE_CONTEXT),))
        return cls(connection, seal)

    def add(self, event: str, name: str = "", outcome: str = "") -> None:
        """Append an entry with the present time, and erase the verifications that have grown too old."""
        table = CHANGES
        if event == VERIFICATION:
            table = VERIFICATIONS
            name = _hashed(name)
        content = self._last_hash[table] + uint64(clock.now()) + text(event) + text(name) + text(outcome)
        content = content.ljust(ENTRY_BYTES[table], b"\0")
        self._count += 1
        self._write(table, self._count, content)
        self._last_hash[table] = hashlib.sha256(content).digest()
        self._forget_old_verifications()
        self._save_state()

    def events(self, known_names: Iterable[str] = ()) -> list[Event]:
        """Return all events, the oldest first, with a gap wherever a chain is broken.

        A verification gets its name back from the changes, or from `known_names` if it enrolled before the log began.
        """
        changes = list(self._chain(CHANGES, NO_ENTRY))
        verifications = self._chain(VERIFICATIONS, self._last_forgotten_hash)
        names = {_hashed(name): name for name in {*known_names, *(entry.name for entry in changes)}}
        oldest_kept = clock.now() - self.keep_days * clock.DAY
        events = []
        for entry in sorted([*changes, *verifications], key=lambda entry: entry.number):
            name = entry.name
            if entry.event == VERIFICATION:
                if entry.time < oldest_kept:
                    continue
                name = names.get(name, "")
            events.append(Event(clock.as_date(entry.time), entry.event, name, entry.outcome))
        return events

    def latest_time(self) -> datetime | None:
        """Return the time of the newest entry, or None if that entry is broken or missing."""
        for table in ENTRY_BYTES:
            if entry := next(self._entries(table, f"WHERE number = {self._count}"), None):
                return clock.as_date(entry.time)
        return None

    def reseal(self, seal: Seal) -> None:
        """Encrypt the log under another key. An entry that is broken stays broken."""
        old_seal = self._seal
        self._seal = seal
        for table in ENTRY_BYTES:
            for number, cell in self._connection.execute(f"SELECT number, entry FROM {table}").fetchall():
                with suppress(BrokenSeal):
                    self._write(table, number, old_seal.decrypt(cell, _context(table, number)))
        self._save_state()

    def _chain(self, table: str, expected_hash: bytes) -> Iterator[Entry]:
        """Yield the table's entries, of which the first should follow `expected_hash`, with a gap at each break."""
        for entry in self._entries(table):
            # After a broken entry no hash is expected, so a run of broken entries gives a single gap.
            if expected_hash and entry.previous_hash != expected_hash:
                yield Entry(entry.number)
            if entry.event != GAP:
                yield entry
            expected_hash = entry.own_hash
        if expected_hash and expected_hash != self._last_hash[table]:
            yield Entry(self._count + 1)

    def _forget_old_verifications(self) -> None:
        now = clock.now()
        newest_expired = None
        for entry in self._entries(VERIFICATIONS):
            if entry.event == GAP or entry.time > now + clock.DAY:
                continue  # Neither a broken entry nor one from a clock that ran ahead may preserve all later ones.
            if entry.time >= now - self.keep_days * clock.DAY:
                break
            newest_expired = entry
        if newest_expired:
            self._last_forgotten_hash = newest_expired.own_hash
            self._connection.execute("DELETE FROM verifications WHERE number <= ?", (newest_expired.number,))

    def _entries(self, table: str, condition: str = "") -> Iterator[Entry]:
        """Yield the table's entries in order, with a gap in place of each that cannot be decrypted."""
        query = f"SELECT number, CAST(entry AS BLOB) FROM {table} {condition} ORDER BY number"
        for number, cell in self._connection.execute(query):
            try:
                content = self._seal.decrypt(cell, _context(table, number))
            except BrokenSeal:
                yield Entry(number)
                continue
            read = Reader(content)
            own_hash = hashlib.sha256(content).digest()
            yield Entry(number, read.read(32), read.uint64(), read.text(), read.text(), read.text(), own_hash)

    def _write(self, table: str, number: int, content: bytes) -> None:
        cell = self._seal.encrypt(content, _context(table, number))
        self._connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (number, cell))

    def _save_state(self) -> None:
        ends = self._last_forgotten_hash + self._last_hash[CHANGES] + self._last_hash[VERIFICATIONS]
        state = uint32(self.keep_days) + uint64(self._count) + ends
        self._connection.execute("UPDATE state SET log = ?", (self._seal.encrypt(state, STATE_CONTEXT),))


def _context(table: str, number: int) -> bytes:
    return f"{table} {number}".encode()


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
