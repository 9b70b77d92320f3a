"""An old file revives nobody, and a copy changes nothing in its original."""

import errno
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from faceveil import FaceveilError, Store
from faceveil.cli import main
from faceveil.store import UnknownName
from faceveil.store.system import System
from store.stores import FACES, small_system, sql
from support import faceveil


def key_copy(store, folder):
    folder.mkdir()
    return Path(shutil.copy(store.key_file, folder))


def shut(monkeypatch, is_shut, functions):
    """As if these paths were another user's. A mode would not stop root."""

    def guarded(function):
        def call(path, *more, **options):
            if is_shut(path):
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *more, **options)

        return call

    for name in functions:
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))


@pytest.mark.parametrize("rotated", [False, True])
def test_an_old_file_brings_back_no_revoked_or_replaced_record(path, rotated):
    with Store(path) as store:
        store.enroll("third", FACES[2, :5])
        backup = path.read_bytes()
        if rotated:
            store.rotate_key()
        store.revoke("first")
        store.enroll("second", FACES[1, :5], replace=True)
    path.write_bytes(backup)
    with Store(path) as store:
        assert store.names() == ["third"]
        assert store.verify("third", FACES[2, 5])
        for person, name in enumerate(["first", "second"]):
            with pytest.raises(UnknownName, match="revoked or replaced since this copy was made"):
                store.verify(name, FACES[person, 5])
        store.enroll("first", FACES[5, :5])
        assert store.rotate_key() == ["second"]
        assert store.verify("first", FACES[5, 5])
    assert sql(path, "SELECT count(*) FROM people") == [(2,)]


@pytest.mark.parametrize("enrolls_again", [False, True])
def test_revoking_ends_records_that_are_not_in_the_file(path, store, enrolls_again):
    monday = path.read_bytes()
    store.enroll("third", FACES[2, :5])
    tuesday = path.read_bytes()
    path.write_bytes(monday)
    with Store(path) as older:
        if enrolls_again:
            older.enroll("third", FACES[2, :5])
            older.revoke("third")
        else:
            with pytest.raises(UnknownName, match="has ended all the same"):
                older.revoke("third")
    path.write_bytes(tuesday)
    with Store(path) as newer:
        assert newer.names() == ["first", "second"]


def test_nothing_that_is_done_to_a_copy_changes_the_original(path, store, tmp_path):
    before = path.read_bytes()
    with Store(path.copy(tmp_path / "trial.db")) as trial:
        trial.revoke("first")
        trial.enroll("second", FACES[1, :5], replace=True)
        trial.rotate_key()
    assert path.read_bytes() == before
    assert store.rotate_key() == []
    assert all(store.verify(name, FACES[person, 5]) for person, name in enumerate(["first", "second"]))


def test_a_copy_honours_the_originals_revocations_until_it_is_used_and_keeps_them(path, store, tmp_path):
    copy = path.copy(tmp_path / "copy.db")
    old_file = path.read_bytes()
    store.revoke("first")
    with Store(copy) as other:
        assert other.names() == ["second"]
        assert other.verify("second", FACES[1, 5])
        store.revoke("second")
        assert other.names() == ["second"]
        other.revoke("second")
    copy.write_bytes(old_file)
    with Store(copy) as other:
        assert other.names() == []


def test_a_link_to_a_store_is_that_store(path, tmp_path):
    old_file = path.read_bytes()
    (link := tmp_path / "link.db").symlink_to(path)
    with Store(link) as linked:
        linked.revoke("first")
    path.write_bytes(old_file)
    with Store(path) as store:
        assert store.names() == ["second"]


def test_a_clock_that_was_set_back_neither_revives_nor_ends_a_record(path, store, monkeypatch):
    old_file = path.read_bytes()
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now - 86_400)
    store.revoke("first")
    store.enroll("first", FACES[2, :5])
    assert store.verify("first", FACES[2, 5])
    path.write_bytes(old_file)
    with Store(path) as put_back:
        assert put_back.names() == ["second"]


@pytest.mark.parametrize("enrolls_another", [False, True])
def test_a_verification_that_is_overtaken_by_a_revocation_is_no_accept(path, store, monkeypatch, enrolls_another):
    def overtaken(system, *arguments):
        monkeypatch.setattr(System, "accepts", accepts)
        faceveil("revoke", path, "first")
        if enrolls_another:
            np.save(path.with_name("other.npy"), FACES[2, :5])
            faceveil("enroll", path, "first", path.with_name("other.npy"))
        return accepts(system, *arguments)

    accepts = System.accepts
    monkeypatch.setattr(System, "accepts", overtaken)
    with suppress(UnknownName):
        assert not store.verify("first", FACES[0, 5])
    assert store.events()[-1].outcome == ("rejected" if enrolls_another else "not enrolled")


@pytest.mark.parametrize("is_replacing", [False, True])
@pytest.mark.parametrize("command", ["rotate-key", "restore"])
def test_an_attempt_that_is_overtaken_by_a_rotation_or_a_restore_counts_once(
    tmp_path, monkeypatch, command, is_replacing
):
    def overtaken(system, *arguments):
        assert main([command, str(store.path), *([str(tmp_path / "backup.db")] if command == "restore" else [])]) == 0
        return accepts(system, *arguments)

    with Store.create(tmp_path / "s.db", small_system(), free_attempts=1) as store:
        for person in range(3):
            store.enroll(str(person), FACES[person, :5])
        store.revoke("0")  # so that a restore gives the others new row numbers
        store.backup(tmp_path / "backup.db")
        accepts = System.accepts
        monkeypatch.setattr(System, "accepts", overtaken)
        if is_replacing:
            store.enroll("1", FACES[1, :5], replace=True)
        else:
            assert store.verify("1", FACES[1, 5])
        monkeypatch.setattr(System, "accepts", accepts)
        assert store.verify("1", FACES[1, 5])  # a failure that was left on the count would make it wait


STEPS = st.tuples(st.sampled_from(["enroll", "revoke", "save", "put back", "restore", "try"]), st.integers(0, 2))


@given(st.lists(STEPS, max_size=12))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_after_any_history_just_the_records_that_never_ended_are_enrolled(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    Store.create(path := folder / "s.db", small_system("unprotected")).close()
    # These note the step at which each name's record was made, and at which it ended.
    made = {}
    ended = {}
    saved = [(path.copy(folder / "empty.db"), {})]
    for step, (action, number) in enumerate(steps):
        name = str(number)
        file, made_in_file = saved[number % len(saved)]
        with Store(path) as store:
            if action == "enroll":
                if name in store.names():
                    ended[name] = step
                store.enroll(name, FACES[number, :5], replace=True)
                made[name] = step
            elif action == "revoke" and name in store.names():
                store.revoke(name)
                ended[name] = step
            elif action == "save":
                saved.append((path.copy(folder / f"{step}.db"), dict(made)))
            elif action == "try":
                with Store(path.copy(folder / f"trial-{step}.db")) as trial:
                    for other in trial.names():
                        trial.revoke(other)
        if action == "restore":
            Store.restore(path, file)
            made = {other: at for other, at in made_in_file.items() if at >= made.get(other, at)}
        elif action == "put back":
            file.copy(path)
            made = dict(made_in_file)
        made = {other: at for other, at in made.items() if at >= ended.get(other, 0)}
        with Store(path) as store:
            assert store.names() == sorted(made)


def test_an_old_record_put_under_a_new_name_cell_stays_revoked(path, store):
    ((old,),) = sql(path, "SELECT record FROM people WHERE rowid = 2")
    store.enroll("second", FACES[1, :5], replace=True)
    sql(path, "UPDATE people SET record = ? WHERE rowid > 1", old)
    with pytest.raises(UnknownName):
        store.verify("second", FACES[1, 5])


def test_the_commands_name_what_is_outdated_what_is_erased_and_what_backups_hold(path, capsys):
    old_file = path.read_bytes()
    assert main(["revoke", str(path), "first"]) == 0
    assert "backups still hold this person" in capsys.readouterr().err
    path.write_bytes(old_file)
    assert main(["list", str(path)]) == main(["rotate-key", str(path)]) == 0
    printed = capsys.readouterr()
    assert "since this copy was made: 'first'" in printed.err
    assert printed.out.startswith("second\nErased, as revoked or replaced since this copy was made: 'first'")


def test_the_list_is_private_and_holds_no_name(store):
    store.revoke("first")
    file = store.key_file.with_suffix(".revoked")
    assert file.stat().st_mode & 0o777 == 0o600
    assert b"first" not in file.read_bytes()


@pytest.mark.parametrize("is_key_elsewhere", [False, True])
def test_a_list_that_cannot_be_read_is_an_error_and_no_accept(path, store, tmp_path, monkeypatch, is_key_elsewhere):
    backup = path.read_bytes()
    key = key_copy(store, tmp_path / "keys") if is_key_elsewhere else None
    store.revoke("first")
    path.write_bytes(backup)
    shut(monkeypatch, lambda file: file.suffix == ".revoked", ["open", "read_bytes"])
    with Store(path, key_file=key) as served, pytest.raises(FaceveilError, match="unknown which records were revoked"):
        served.verify("first", FACES[0, 5])


def test_a_service_needs_no_home(path, store, tmp_path, monkeypatch):
    key = key_copy(store, tmp_path / "keys")
    shut(monkeypatch, lambda file: tmp_path / "config" in file.parents, ["open", "read_bytes", "mkdir", "touch"])
    with Store(path, key_file=key) as served:
        assert served.verify("first", FACES[0, 5])
        served.revoke("first")
        assert served.names() == ["second"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_its_list_to_the_owner_of_the_key(store):
    os.chown(store.key_file, 65534, 65534)
    store.revoke("first")
    assert store.key_file.with_suffix(".revoked").stat().st_uid == 65534


def test_a_revocation_holds_with_another_copy_of_the_key(path, store, tmp_path):
    backup = path.read_bytes()
    one = key_copy(store, tmp_path / "one")
    other = key_copy(store, tmp_path / "other")
    with Store(path, key_file=one) as served:
        served.revoke("first")
    path.write_bytes(backup)
    for key in (one, other, None):
        with Store(path, key_file=key) as restored:
            assert restored.names() == ["second"]


def test_revoking_is_noted_at_home_if_not_beside_the_key_and_says_so_if_nowhere(path, store, tmp_path, monkeypatch):
    key = key_copy(store, tmp_path / "mounted")
    backup = path.read_bytes()
    shut(monkeypatch, lambda file: file.parent == key.parent, ["touch"])
    with Store(path, key_file=key) as served:
        served.revoke("first")
    path.write_bytes(backup)
    with Store(path, key_file=key) as served:
        assert served.names() == ["second"]

    monkeypatch.setenv("XDG_CONFIG_HOME", str(path))
    with Store(path, key_file=key) as homeless:
        with pytest.raises(FaceveilError, match="is gone, but a backup could bring it back"):
            homeless.revoke("second")
        assert "second" not in homeless.names()
