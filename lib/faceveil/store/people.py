"""The table of people, as one transaction sees it. A row that is damaged affects no other."""

import sqlite3
from dataclasses import dataclass, replace
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import clock, format_3, formats
from faceveil.store.label import Label
from faceveil.store.revocations import Revocations
from faceveil.store.sealing import BrokenSeal, Seal
from faceveil.store.throttle import forget_failures


class Row(NamedTuple):
    number: int
    tag: bytes
    label: Label | None  # None where the name cannot be read


@dataclass(frozen=True)
class People:
    connection: sqlite3.Connection
    seal: Seal
    revocations: Revocations

    def rows(self) -> list[Row]:
        """Return all rows, even those that have ended, which an old file may hold."""
        return [self._row(*cells) for cells in self._select("")]

    def enrolled(self) -> dict[str, Label]:
        """Return the labels that can be read and have not ended, in the order of their names."""
        labels = sorted(row.label for row in self.rows() if row.label and not self.has_ended(row))
        return {label.name: label for label in labels}

    def has_ended(self, row: Row) -> bool:
        return row.label is not None and self.revocations.has_ended(row.label)

    def is_damaged(self, row: Row) -> bool:
        """Return whether the name or the tag is damaged. The record is not read."""
        return row.label is None or row.tag != self.seal.tag(row.label.name)

    def has(self, name: str) -> bool:
        return any(not self.has_ended(row) for row in self.rows_under(name))

    def holds(self, name: str) -> bool:
        """Return whether the file has a row of this name, even one that has ended."""
        return bool(self.rows_under(name))

    def rows_under(self, name: str) -> list[Row]:
        """Return the row with this name's tag, if there is one. Unlike `rows_of`, this reads no other."""
        return [self._row(*cells) for cells in self._select("WHERE tag = ?", self.seal.tag(name))]

    def labels_under(self, name: str) -> list[Label | None]:
        """Return what tells this name's record from any other. Unlike its row, it outlasts a rotation or restore."""
        return [row.label for row in self.rows_under(name)]

    def record(self, name: str) -> Records | None:
        found = self.connection.execute("SELECT rowid FROM people WHERE tag = ?", (self.seal.tag(name),)).fetchone()
        if found is None:
            return None
        try:
            label, record = self.open_record(found[0], name)
        except BrokenSeal:
            raise FaceveilError(
                f"the record of {name!r} is damaged or is someone else's: enroll again with --replace"
            ) from None
        return None if self.revocations.has_ended(label) else record

    def rows_of(self, name: str) -> list[Row]:
        """Return the rows whose tag, name or record is this person's, each with the label of whichever cell opens."""
        tag = self.seal.tag(name)
        found = []
        for row in self.rows():
            if row.label and row.label.name == name:
                found.append(row)
            elif row.tag == tag or self.is_damaged(row):
                try:
                    found.append(row._replace(label=self.open_record(row.number, name)[0]))
                except BrokenSeal:
                    if row.tag == tag:
                        found.append(row._replace(label=None))
        return found

    def open_record(self, number: int, name: str) -> tuple[Label, Records]:
        """Raises `BrokenSeal` unless the row of this number holds a whole record of this name."""
        query = "SELECT CAST(record AS BLOB) FROM people WHERE rowid = ?"
        (cell,) = self.connection.execute(query, (number,)).fetchone() or (b"",)
        return formats.open_record(self.seal, name, cell)

    def insert(self, label: Label, record: Records) -> None:
        cells = self.seal.tag(label.name), *format_3.seal_row(self.seal, label, record)
        self.connection.execute("INSERT OR REPLACE INTO people VALUES (?, ?, ?)", cells)

    def delete(self, rows: list[Row]) -> None:
        for row in rows:
            self.connection.execute("DELETE FROM people WHERE rowid = ?", (row.number,))
            forget_failures(self.connection, self.seal.tag(row.label.name) if row.label else row.tag)

    def reseal(self, seal: Seal) -> None:
        """Bring every row under another key."""
        for row in self.rows():
            if row.label is None:
                raise FaceveilError("a damaged row cannot be brought under a new key: run faceveil revoke --damaged")
            name = row.label.name
            try:
                label, record = self.open_record(row.number, name)
            except BrokenSeal:
                raise FaceveilError(f"the record of {name!r} is damaged: revoke or replace it first") from None
            self.connection.execute("DELETE FROM people WHERE rowid = ?", (row.number,))
            replace(self, seal=seal).insert(label, record)
            self.connection.execute("UPDATE failures SET tag = ? WHERE tag = ?", (seal.tag(name), self.seal.tag(name)))

    def _select(self, condition: str, *values: bytes) -> list[tuple[int, bytes, bytes]]:
        query = f"SELECT rowid, CAST(tag AS BLOB), CAST(name AS BLOB) FROM people {condition}"
        return self.connection.execute(query, values).fetchall()

    def _row(self, number: int, tag: bytes, name: bytes) -> Row:
        try:
            return Row(number, tag, formats.open_name(self.seal, tag or b"", name))
        except BrokenSeal:
            return Row(number, tag, None)


def last_moment(rows: list[Row]) -> int:
    """Return the present time, or that of the newest of these records if the clock is behind it."""
    return max([clock.now(), *(row.label.made for row in rows if row.label)])
