"""Revocations hold across users, copies of the key and failures, or the store says that it cannot tell."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from faceveil import FaceveilError, Store
from faceveil.cli import main
from faceveil.store import UnknownName
from faceveil.store.people import People
from store.stores import FACES


def key_copy(store, folder):
    folder.mkdir()
    return Path(shutil.copy(store.key_file, folder))


def shut(monkeypatch, folder):
    """As if the folder were another user's. A mode would not stop root."""

    def guarded(function):
        def call(path, *more, **options):
            if isinstance(path, str | Path) and folder in Path(path).parents:
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *more, **options)

        return call

    for name in ("stat", "lstat", "mkdir"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.parametrize("is_key_elsewhere", [False, True])
def test_notes_that_cannot_be_read_are_an_error_and_no_accept(path, store, tmp_path, monkeypatch, is_key_elsewhere):
    backup, key = path.read_bytes(), key_copy(store, tmp_path / "keys") if is_key_elsewhere else None
    store.revoke("first")
    path.write_bytes(backup)
    shut(monkeypatch, store.key_file.with_suffix(".retired"))
    with Store(path, key_file=key) as served, pytest.raises(FaceveilError, match="unknown which records were revoked"):
        served.verify("first", FACES[0, 5])


def test_a_service_needs_no_home(path, store, tmp_path, monkeypatch):
    key = key_copy(store, tmp_path / "keys")
    shut(monkeypatch, tmp_path / "config")
    with Store(path, key_file=key) as served:
        assert served.verify("first", FACES[0, 5])
        served.revoke("first")
        assert served.names() == ["second"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_its_notes_to_the_owner_of_the_key(store):
    os.chown(store.key_file, 65534, 65534)
    store.revoke("first")
    assert store.key_file.with_suffix(".retired").stat().st_uid == 65534


def test_a_revocation_holds_with_another_copy_of_the_key(path, store, tmp_path):
    backup, one, other = path.read_bytes(), key_copy(store, tmp_path / "one"), key_copy(store, tmp_path / "other")
    with Store(path, key_file=one) as served:
        served.revoke("first")
    path.write_bytes(backup)
    for key in (one, other, None):
        with Store(path, key_file=key) as restored:
            assert restored.names() == ["second"]


def test_a_record_that_was_replaced_in_a_copy_is_said_to_be(path, store, tmp_path, capsys):
    with Store(shutil.copy(path, tmp_path / "copy.db")) as copy:
        copy.enroll("first", FACES[0, :5], replace=True)
    with pytest.raises(UnknownName, match="revoked or replaced since this copy was made"):
        store.verify("first", FACES[0, 5])
    with pytest.raises(UnknownName, match="see faceveil list"):
        store.verify("nobody", FACES[0, 5])
    assert main(["list", str(path)]) == 0
    printed = capsys.readouterr()
    assert printed.out == "second\n"
    assert "since this copy was made: 'first'" in printed.err


def test_a_revocation_that_could_not_erase_says_what_is_left_to_do(store, monkeypatch):
    def read_only(people, rows):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript("PRAGMA query_only = ON; CREATE TABLE t (c)")

    with monkeypatch.context() as patched:
        patched.setattr(People, "delete", read_only)
        with pytest.raises(FaceveilError, match="no longer verifies, but is not erased: revoke again"):
            store.revoke("first")
    assert (store.names(), store.outdated()) == (["second"], ["first"])
    store.revoke("first")
    assert store.outdated() == []
