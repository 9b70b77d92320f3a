"""The table of people, as one transaction sees it. A row that is damaged affects no other."""

import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store import clock
from faceveil.store.revocations import Revocations
from faceveil.store.row_format import Label, read_name_cell, read_record_cell, write_row
from faceveil.store.sealing import BrokenSeal, Seal


class Row(NamedTuple):
    number: int  # This is SQLite's rowid, which a rotation or a restore may change.
    tag: bytes
    label: Label | None  # The label is None if the name's cell is damaged.


@dataclass(frozen=True)
class People:
    """A row has *ended* if its record was revoked or replaced. A file that was put back can hold such rows."""

    connection: sqlite3.Connection
    seal: Seal
    revocations: Revocations

    def rows(self, tagged_as: str | None = None) -> list[Row]:
        """Return all rows, even those that have ended. Given a name, return only the row with that name's tag."""
        query = "SELECT rowid, CAST(tag AS BLOB), CAST(name AS BLOB) FROM people"
        if tagged_as is None:
            cursor = self.connection.execute(query)
        else:
            cursor = self.connection.execute(f"{query} WHERE tag = ?", (self.seal.tag(tagged_as),))
        rows = []
        for number, tag, cell in cursor.fetchall():
            try:
                label = read_name_cell(self.seal, tag or b"", cell)
            except BrokenSeal:
                label = None
            rows.append(Row(number, tag, label))
        return rows

    def rows_of(self, name: str) -> list[Row]:
        """Return this person's rows, including damaged ones in which only the tag, the name or the record is theirs.

        Each row gets the label of whichever of its cells can be decrypted.
        """
        tag = self.seal.tag(name)
        persons_rows = []
        for row in self.rows():
            if row.label and row.label.name == name:
                persons_rows.append(row)
            elif row.tag == tag or self.is_damaged(row):
                try:
                    label, _ = self.read_record(row, name)
                    persons_rows.append(row._replace(label=label))
                except BrokenSeal:
                    if row.tag == tag:
                        persons_rows.append(row._replace(label=None))
        return persons_rows

    def names_in_file(self) -> set[str]:
        """Return the names of all rows whose name can be read, even of those that have ended."""
        return {row.label.name for row in self.rows() if row.label}

    def enrolled(self) -> dict[str, Label]:
        """Return the labels that can be read and have not ended, by name and in the order of the names."""
        labels = sorted(row.label for row in self.rows() if row.label and not self.has_ended(row))
        return {label.name: label for label in labels}

    def is_enrolled(self, name: str) -> bool:
        """Return whether the file has a row with this name's tag that has not ended."""
        return any(not self.has_ended(row) for row in self.rows(name))

    def has_ended(self, row: Row) -> bool:
        return row.label is not None and self.revocations.has_ended(row.label)

    def is_damaged(self, row: Row) -> bool:
        """Return whether the name or the tag is damaged. The record is not read."""
        return row.label is None or row.tag != self.seal.tag(row.label.name)

    def read_record(self, row: Row, name: str) -> tuple[Label, Records]:
        """Return the row's record with its label. Raise `BrokenSeal` unless it is a whole record of this name."""
        query = "SELECT CAST(record AS BLOB) FROM people WHERE rowid = ?"
        (cell,) = self.connection.execute(query, (row.number,)).fetchone() or (b"",)
        return read_record_cell(self.seal, name, cell)

    def insert(self, label: Label, record: Records) -> None:
        self.connection.execute("INSERT OR REPLACE INTO people VALUES (?, ?, ?)", write_row(self.seal, label, record))

    def delete(self, rows: list[Row]) -> None:
        """Delete the rows, and the failed verifications of their owners."""
        for row in rows:
            tag = self.seal.tag(row.label.name) if row.label else row.tag
            self.connection.execute("DELETE FROM people WHERE rowid = ?", (row.number,))
            self.connection.execute("DELETE FROM failures WHERE tag = ?", (tag,))

    def reseal(self, seal: Seal) -> None:
        """Encrypt every row under another key, which also gives each name another tag."""
        resealed = People(self.connection, seal, self.revocations)
        for row in self.rows():
            if row.label is None:
                raise FaceveilError("a damaged row cannot be brought under a new key: run faceveil revoke --damaged")
            name = row.label.name
            try:
                label, record = self.read_record(row, name)
            except BrokenSeal:
                raise FaceveilError(f"the record of {name!r} is damaged: revoke or replace it first") from None
            self.connection.execute("DELETE FROM people WHERE rowid = ?", (row.number,))
            resealed.insert(label, record)
            self.connection.execute("UPDATE failures SET tag = ? WHERE tag = ?", (seal.tag(name), self.seal.tag(name)))


def last_moment(rows: list[Row]) -> int:
    """Return the present time, or the time of the newest of these records if the clock is behind that."""
    return max([clock.now(), *(row.label.made for row in rows if row.label)])
