import shutil
import time

import pytest

from faceveil import FaceveilError, Store
from faceveil.cli import main
from faceveil.store import Throttled
from store.stores import FACES, small_system, sql


@pytest.fixture
def backup(store, tmp_path, monkeypatch):
    """After it, in three days, "first" was revoked, "second" was replaced, and "late" enrolled."""
    store.enroll("steady", FACES[2, :5])
    assert main(["backup", str(store.path), str(tmp_path / "backup.db")]) == 0
    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    store.revoke("first")
    store.enroll("second", FACES[1, :5], replace=True)
    store.enroll("late", FACES[3, :5])
    return tmp_path / "backup.db"


def test_a_restore_keeps_later_revocations_and_says_the_age_and_who_must_enroll_again(path, store, backup, capsys):
    untouched = backup.read_bytes()
    assert main(["restore", str(path), str(backup)]) == 0
    first, *others = capsys.readouterr().out.splitlines()[-4:]
    assert first.endswith("which is 3 days old.")
    assert others == [
        "People enrolled now: 1",
        "Revoked since the backup, and still revoked: 'first'",
        "Must enroll again, as the backup has no valid record of them: 'late', 'second'",
    ]
    assert store.verify("steady", FACES[2, 5])  # it was open all along
    assert (store.names(), store.outdated()) == (["steady"], [])
    assert backup.read_bytes() == untouched
    assert backup.stat().st_mode & 0o777 == 0o600


def test_a_restore_keeps_the_log_the_waits_and_the_key(path, store, backup, tmp_path):
    old_key = shutil.copy(store.key_file, tmp_path / "old.key")
    store.rotate_key()
    assert not any(store.verify("steady", face) for face in FACES[4:9, 0])
    earlier = store.events()
    Store.restore(path, backup)
    assert store.events()[: len(earlier)] == earlier
    added = [(event.event, event.name) for event in store.events()[len(earlier) :]]
    assert added == [("restored", ""), ("erased", "late"), ("erased", "second")]
    with pytest.raises(Throttled):
        store.verify("steady", FACES[2, 5])
    with pytest.raises(FaceveilError, match="is not the key of"):
        Store(path, key_file=old_key)


@pytest.mark.parametrize("left", [None, 0, 50, 30_000])
def test_a_lost_store_comes_back_under_the_newest_key_and_its_remains_are_kept(path, store, backup, tmp_path, left):
    old_key = shutil.copy(store.key_file, tmp_path / "old.key")
    store.rotate_key()
    store.close()
    remains = None if left is None else path.read_bytes()[:left]
    path.unlink()
    if remains is not None:
        path.write_bytes(remains)
    restored = Store.restore(path, backup)
    assert restored.was_lost
    assert (restored.enrolled, restored.still_revoked, restored.must_enroll_again) == (
        ["steady"],
        ["first"],
        ["second"],
    )
    assert (restored.damaged_file and restored.damaged_file.read_bytes()) == remains
    with Store(path) as again:
        assert again.verify("steady", FACES[2, 5])
    with pytest.raises(FaceveilError, match="is not the key of"):
        Store(path, key_file=old_key)


def test_a_restore_to_another_path_is_a_trial_that_changes_nothing(path, store, backup, tmp_path):
    assert Store.restore(tmp_path / "trial.db", backup).enrolled == ["steady"]
    with Store(tmp_path / "trial.db") as trial:
        trial.revoke("steady")
    assert store.names() == ["late", "second", "steady"]
    (tmp_path / "trial.db").unlink()
    store.backup(tmp_path / "trial.db")
    assert Store.restore(path, tmp_path / "trial.db").enrolled == ["late", "second", "steady"]


def test_the_store_itself_knows_its_revocations_where_the_list_stayed_behind(path, store, backup):
    store.key_file.with_suffix(".revoked").unlink()
    restored = Store.restore(path, backup)
    assert (restored.enrolled, restored.still_revoked) == (["steady"], ["first"])
    path.unlink()
    assert Store.restore(path, backup).enrolled == ["steady"]


def test_a_backup_that_was_tried_out_still_honours_later_revocations(store, backup, tmp_path):
    with Store(backup) as tried:
        assert tried.verify("steady", FACES[2, 5])
        store.revoke("steady")
        assert tried.names() == []
    assert Store.restore(tmp_path / "new.db", backup).enrolled == []


def test_a_lost_store_names_those_who_were_revoked_at_another_path(path, store, backup, tmp_path, capsys):
    with Store(path.rename(tmp_path / "moved.db")) as moved:
        moved.revoke("steady")
    assert main(["restore", str(path), str(backup)]) == 0
    assert "If that was the real store, revoke: 'steady'" in capsys.readouterr().out


def test_a_restore_names_a_newer_record_whose_name_is_damaged(path, backup):
    sql(path, "UPDATE people SET name = x'00' WHERE rowid = (SELECT max(rowid) FROM people)")
    assert Store.restore(path, backup).must_enroll_again == ["late", "second"]


def test_a_restore_does_not_take_up_the_key_of_a_rotated_copy(path, store, backup, tmp_path):
    saved_key = shutil.copy(store.key_file, tmp_path / "saved.key")
    with Store(path.copy(tmp_path / "copy.db")) as copy:
        copy.rotate_key()
    Store.restore(path, backup)
    Store(path, key_file=saved_key).close()


def test_a_restore_overwrites_neither_the_backup_nor_a_file_that_is_no_store(path, store, backup):
    for target, source, cause in ((backup, path, "give the store first"), (store.key_file, backup, "is no store")):
        before = target.read_bytes()
        with pytest.raises(FaceveilError, match=cause):
            Store.restore(target, source)
        assert target.read_bytes() == before
    path.write_bytes(b"anything at all, at the store's own path" * 9)
    assert Store.restore(path, backup).enrolled == ["steady"]


def test_revoking_in_a_damaged_store_holds_after_the_restore(path, store, backup):
    sql(path, "UPDATE state SET log = x''")
    with pytest.raises(FaceveilError, match="no longer verifies, but is not erased"):
        store.revoke("steady")
    assert Store.restore(path, backup).still_revoked == ["first", "steady"]


def test_a_restore_mends_a_damaged_record_and_names_who_comes_back(path, store, tmp_path):
    store.backup(tmp_path / "backup.db")
    sql(path, "UPDATE people SET record = x'00' WHERE rowid = 1")
    sql(path, "DELETE FROM people WHERE rowid = 2")
    restored = Store.restore(path, tmp_path / "backup.db")
    assert (restored.brought_back, restored.must_enroll_again) == (["second"], [])
    assert all(store.verify(name, FACES[person, 5]) for person, name in enumerate(["first", "second"]))


@pytest.mark.parametrize("column", ["name", "record"])
def test_a_damaged_backup_changes_nothing(path, backup, column):
    sql(backup, f"UPDATE people SET {column} = x'00' WHERE rowid = 3")
    before = path.read_bytes()
    with pytest.raises(FaceveilError, match="use another backup"):
        Store.restore(path, backup)
    assert path.read_bytes() == before


@pytest.mark.parametrize("shares_the_key", [False, True])
def test_another_stores_backup_changes_nothing(path, store, tmp_path, shares_the_key):
    key_file = store.key_file if shares_the_key else None
    Store.create(tmp_path / "other.db", small_system(), key_file=key_file).close()
    before = path.read_bytes()
    with pytest.raises(FaceveilError, match="another store"):
        Store.restore(path, tmp_path / "other.db", key_file=key_file)
    assert path.read_bytes() == before
