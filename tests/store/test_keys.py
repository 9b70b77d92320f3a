import shutil

import pytest

from faceveil import FaceveilError, Store
from faceveil.store import Throttled
from store.stores import FACES, small_system, sql


def test_the_key_is_private_and_never_replaced(path, store, tmp_path):
    key = store.key_file.read_bytes()
    assert store.key_file.is_relative_to(tmp_path / "config")
    assert store.key_file.stat().st_mode & 0o777 == path.stat().st_mode & 0o777 == 0o600
    Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file).close()
    assert store.key_file.read_bytes() == key
    with pytest.raises(FaceveilError, match="never overwritten"):
        Store.create(path, small_system())


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (None, 0, "is missing"),
        ("ab" * 32, 0o600, "is not the key of"),
        ("", 0o600, "not a faceveil key"),
        ("ab" * 32, 0o644, "others can read"),
    ],
)
def test_a_bad_key_is_named(path, tmp_path, monkeypatch, content, mode, cause):
    monkeypatch.setenv("FACEVEIL_KEY_FILE", str(key := tmp_path / "key"))
    if content is not None:
        key.write_text(content)
        key.chmod(mode)
    with pytest.raises(FaceveilError, match=cause):
        Store(path)
    assert key.exists() == (content is not None)


def test_rotation_shuts_out_the_old_key_and_keeps_everything_else(path, store, tmp_path):
    old_key = shutil.copy(store.key_file, tmp_path / "old.key")
    backup = shutil.copy(path, tmp_path / "backup.db")
    with Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file) as other:
        other.enroll("third", FACES[2, :5])
    assert not any(store.verify("second", face) for face in FACES[2:7, 0])
    old_cells = [cell for row in sql(path, "SELECT * FROM people") for cell in row]

    with Store(path) as rotating:
        rotating.rotate_key()
    assert not any(cell[:32] in path.read_bytes() for cell in old_cells)
    with pytest.raises(FaceveilError, match="is not the key of"):
        Store(path, key_file=old_key)
    assert store.verify("first", FACES[0, 5])  # it was open all along
    with pytest.raises(Throttled):
        store.verify("second", FACES[1, 5])
    for file, name, face in ((tmp_path / "other.db", "third", 2), (backup, "first", 0)):
        with Store(file, key_file=store.key_file) as unrotated:
            assert unrotated.verify(name, FACES[face, 5])


def test_a_key_that_was_cut_short_by_a_power_cut_does_no_harm(path, store):
    with store.key_file.open("a") as file:
        file.write("\n0123abc")
    store.rotate_key()
    with Store(path) as again:
        assert again.verify("first", FACES[0, 5])


def test_a_store_and_its_key_open_on_a_new_machine(path, store, tmp_path, monkeypatch):
    store.revoke("second")
    store.rotate_key()
    (machine := tmp_path / "machine").mkdir()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(machine / "config"))
    with Store(shutil.copy(path, machine), key_file=shutil.copy(store.key_file, machine)) as moved:
        assert moved.names() == ["first"]
        assert moved.verify("first", FACES[0, 5])
