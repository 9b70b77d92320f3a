import os
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest

from faceveil import FaceveilError, Store
from faceveil.core.arrays import seeded
from faceveil.store import database
from store.stores import FACES, small_system, sql

FIRST_PAGES = 9  # the schema, and the root of each table and index


def test_a_record_moved_to_another_name_or_store_does_not_open(path, store, tmp_path):
    with Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file) as other:
        other.enroll("first", FACES[2, :5])
    (foreign,) = sql(tmp_path / "other.db", "SELECT hex(record) FROM people")[0]
    for source, face in (("(SELECT record FROM people WHERE rowid = 2)", FACES[1, 5]), (f"x'{foreign}'", FACES[2, 5])):
        sql(path, f"UPDATE people SET record = {source} WHERE rowid = 1")
        with pytest.raises(FaceveilError, match="damaged or is someone else's"):
            store.verify("first", face)


def test_a_newer_format_is_refused_untouched(path):
    sql(path, "PRAGMA user_version = 4")
    before = path.read_bytes()
    with pytest.raises(FaceveilError, match=r"format 4.*upgrade faceveil"):
        Store(path)
    assert path.read_bytes() == before


def test_a_flipped_byte_is_a_clear_error_unless_nothing_reads_it(path):
    content = path.read_bytes()
    rng = seeded("flips")
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    headers = [
        page + offset for page in range(0, FIRST_PAGES * 4096, 4096) for offset in (*range(12), *range(4084, 4096))
    ]
    unnoticed = []
    for place in (*range(100), *headers, *rng.choice(used, 300)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        with suppress(FaceveilError), Store(path) as store:
            if store.damaged():
                continue
            assert store.names() == ["first", "second"]
            assert len(store.events()) == 3
            assert [store.verify(name, FACES[0, 5]) for name in ("first", "second")] == [True, False]
            unnoticed.append(place)
    assert np.mean(np.array(unnoticed) > FIRST_PAGES * 4096) < 0.02


@pytest.mark.parametrize("value", ["x'00'", "CAST(x'ff' AS TEXT)", "7"])
@pytest.mark.parametrize("columns", ["tag", "name", "record", "tag name", "tag record"])
def test_a_damaged_row_neither_stops_the_list_nor_escapes_revoking(path, columns, value):
    backup = path.read_bytes()
    for column in columns.split():
        sql(path, f"UPDATE people SET {column} = {value} WHERE rowid = 1")
    with Store(path) as store:
        assert store.names() == (["second"] if "name" in columns else ["first", "second"])
        assert store.damaged() == (columns != "record")
        store.revoke("first")
        assert store.verify("second", FACES[1, 5])
    assert sql(path, "SELECT count(*) FROM people") == [(1,)]
    path.write_bytes(backup)
    with Store(path) as store:
        assert store.names() == ["second"]


def test_a_row_that_shows_no_owner_can_be_removed_and_stops_rotation_until_then(path, store):
    sql(path, "UPDATE people SET tag = x'00', name = x'00', record = x'00' WHERE rowid = 2")
    with pytest.raises(FaceveilError, match="revoke --damaged"):
        store.rotate_key()
    assert store.verify("first", FACES[0, 5])
    assert store.revoke_damaged() == 1
    store.rotate_key()
    assert (store.names(), store.damaged()) == (["first"], 0)


@pytest.mark.parametrize("length", [0, 1, 99, 100, 4096, 20_000])
def test_a_file_that_is_empty_or_cut_short_is_called_so(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(FaceveilError, match=r"cut short.*restore a backup"), Store(path) as store:
        store.names()


def test_a_store_that_another_command_holds_is_not_blamed_on_the_disk(path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with Store(path) as store, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for command in (lambda: Store(path), lambda: store.verify("first", FACES[0, 5])):
            with pytest.raises(FaceveilError, match=r"another command holds the store.*try again"):
                command()


@pytest.mark.parametrize("column", ["tag", "name", "record"])
def test_a_damaged_row_can_be_replaced_by_its_owner(path, store, column):
    sql(path, f"UPDATE people SET {column} = x'00' WHERE rowid = 1")
    store.enroll("first", FACES[0, :5], replace=True)
    assert store.verify("first", FACES[0, 5])
    assert sql(path, "SELECT count(*) FROM people") == [(2,)]


def test_a_closed_store_is_not_called_damaged(store):
    store.close()
    with pytest.raises(FaceveilError, match="was closed"):
        store.names()


def test_a_store_needs_no_links_and_takes_any_path(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError("as on exFAT")

    monkeypatch.setattr(os, "link", refuse)
    (folder := tmp_path / "a #1?%20").mkdir()
    with Store.create(f"/{folder}/s.db", small_system()) as store:  # two slashes, as a network path has
        store.enroll("first", FACES[0, :5])
        assert store.verify("first", FACES[0, 5])
    assert [file.name for file in folder.iterdir()] == ["s.db"]
    assert "STRICT" not in str(sql(folder / "s.db", "SELECT sql FROM sqlite_master"))
