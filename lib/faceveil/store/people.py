"""The table of people, as one transaction sees it. A row that is damaged affects no other."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.schemes import Records
from faceveil.store.formats import Format, Label
from faceveil.store.retired import Retired
from faceveil.store.sealing import BrokenSeal, Seal
from faceveil.store.throttle import forget_failures


class Row(NamedTuple):
    number: int
    tag: bytes
    label: Label | None  # None where the name cannot be read


@dataclass(frozen=True)
class People:
    connection: sqlite3.Connection
    format: Format
    seal: Seal
    retired: Retired

    def rows(self) -> list[Row]:
        """All of them, even those that a restored backup has brought back."""
        return [self._row(*cells) for cells in self._select("")]

    def is_retired(self, row: Row) -> bool:
        return row.label is not None and row.label.record_id in self.retired

    def is_damaged(self, row: Row) -> bool:
        """As far as shows without reading the record."""
        return row.label is None or row.tag != self.seal.tag(row.label.name)

    def has(self, name: str) -> bool:
        rows = [self._row(*cells) for cells in self._select("WHERE tag = ?", self.seal.tag(name))]
        return any(not self.is_retired(row) for row in rows)

    def holds(self, name: str) -> bool:
        """Even if the record is retired."""
        return bool(self._select("WHERE tag = ?", self.seal.tag(name)))

    def record(self, name: str) -> Records | None:
        found = self.connection.execute("SELECT rowid FROM people WHERE tag = ?", (self.seal.tag(name),)).fetchone()
        if found is None:
            return None
        try:
            label, record = self._open_record(found[0], name)
        except BrokenSeal:
            raise FaceveilError(
                f"the record of {name!r} is damaged or is someone else's: enroll again with --replace"
            ) from None
        with suppress(FaceveilError):
            self.retired.add([label.replaced_id])  # in case the enrollment was killed before it got to that
        return None if label.record_id in self.retired else record

    def rows_of(self, name: str) -> list[Row]:
        """The rows whose tag, name or record is this person's, each with the label of whichever cell opens."""
        tag, found = self.seal.tag(name), []
        for row in self.rows():
            if row.label and row.label.name == name:
                found.append(row)
            elif row.tag == tag or self.is_damaged(row):
                try:
                    found.append(row._replace(label=self._open_record(row.number, name)[0]))
                except BrokenSeal:
                    if row.tag == tag:
                        found.append(row._replace(label=None))
        return found

    def insert(self, label: Label, record: Records) -> None:
        """Over any row of this name that a restored backup has brought back."""
        cells = self.seal.tag(label.name), *self.format.seal_row(self.seal, label, record)
        self.connection.execute("INSERT OR REPLACE INTO people VALUES (?, ?, ?)", cells)
        forget_failures(self.connection, cells[0])

    def delete(self, rows: list[Row]) -> None:
        for row in rows:
            self.connection.execute("DELETE FROM people WHERE rowid = ?", (row.number,))
            forget_failures(self.connection, self.seal.tag(row.label.name) if row.label else row.tag)

    def reseal(self, seal: Seal) -> None:
        """Bring every row under another key."""
        for row in self.rows():
            if self.is_retired(row):
                self.delete([row])
                continue
            if row.label is None:
                raise FaceveilError("a damaged row cannot be brought under a new key: run faceveil revoke --damaged")
            name = row.label.name
            try:
                label, record = self._open_record(row.number, name)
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
            return Row(number, tag, self.format.open_name(self.seal, tag or b"", name))
        except BrokenSeal:
            return Row(number, tag, None)

    def _open_record(self, number: int, name: str) -> tuple[Label, Records]:
        query = "SELECT CAST(record AS BLOB) FROM people WHERE rowid = ?"
        (cell,) = self.connection.execute(query, (number,)).fetchone() or (b"",)
        return self.format.open_record(self.seal, name, cell)


def ids_in(rows: list[Row]) -> list[bytes]:
    """Of these rows' records, and of those that they replaced."""
    labels = [row.label for row in rows if row.label]
    return [label.record_id for label in labels] + [label.replaced_id for label in labels]
