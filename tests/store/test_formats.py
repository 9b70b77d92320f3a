"""The committed stores were made by the release that brought their format. They must never be made again."""

import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError, Store
from faceveil.core.arrays import seeded
from faceveil.store import UnknownName, fields
from faceveil.store.gate import fit_gate
from faceveil.store.pin import PinHash
from faceveil.store.system_format import read_system, write_system
from store.stores import FACES, SCHEMES, small_system, sql

RETIRED_NOTE = "73334d5955a9f5c53e1b2e434c133ebd.retired/9db0907381945b24bfe6377c3ad8387f"


def opened(tmp_path, version, name):
    folder = shutil.copytree(Path(__file__).with_name(f"format-{version}"), tmp_path / "copy", dirs_exist_ok=True)
    (folder / "test.key").chmod(0o600)
    return Store(folder / f"{name}.db", key_file=folder / "test.key"), *np.load(folder / "probes.npy")


RELEASED = [(1, "lock"), (1, "gan_rp"), (2, "lock"), (2, "pin"), (2, "unprotected"), (2, "gan_rp")]
RELEASED += [(3, "lock"), (3, "pin"), (3, "unprotected"), (3, "gan_rp")]


@pytest.mark.parametrize(("version", "name"), RELEASED)
def test_a_released_store_verifies_enrolls_rotates_and_revokes(tmp_path, version, name):
    store, owner, stranger = opened(tmp_path, version, name)
    pin = "493817" if name == "pin" else None
    untouched = store.path.read_bytes()
    with store:
        assert store.names() == ["synthetic"]
        earlier_events = [event.event for event in store.events() if event.event != "verification"]
        assert earlier_events == (["created", "enrolled", "enrolled", "revoked"] if version == 3 else [])
        assert store.path.read_bytes() == untouched
        assert [store.verify("synthetic", face, pin=pin) for face in (owner, stranger)] == [True, False]
        store.enroll("new", stranger, pin=pin, allow_few=True)
        store.rotate_key()
        assert [store.verify("new", face, pin=pin) for face in (owner, stranger)] == [False, True]
        assert store.verify("synthetic", owner, pin=pin)
        store.revoke("synthetic")
        assert store.names() == ["new"]
        assert [event.outcome for event in store.events("synthetic")][-4:] == ["accepted", "rejected", "accepted", ""]
        assert sql(store.path, "PRAGMA user_version") == [(3,)]
    store.path.write_bytes(untouched)
    with Store(store.path, key_file=store.key_file) as put_back:
        assert (put_back.names(), put_back.outdated()) == ([], ["synthetic"])


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_store_is_restored_from_and_its_copies_do_not_change_it(tmp_path, version):
    store, owner, _ = opened(tmp_path, version, "lock")
    trial, backup = (store.path.copy(tmp_path / name) for name in ("trial.db", "backup.db"))
    with store, Store(trial, key_file=store.key_file) as copy:
        copy.revoke("synthetic")
        assert store.verify("synthetic", owner)
        sql(store.path, "DELETE FROM people")
        assert Store.restore(store.path, backup, key_file=store.key_file).brought_back == ["synthetic"]
        assert store.verify("synthetic", owner)
        store.revoke("synthetic")
    assert Store.restore(tmp_path / "new.db", backup, key_file=store.key_file).still_revoked == ["synthetic"]


def test_what_format_2_noted_as_retired_stays_revoked(tmp_path):
    """The note is the one that release 0.2 writes on revoking this record."""
    store, owner, _ = opened(tmp_path, 2, "lock")
    with store:
        store.rotate_key()  # which brings the record into format 3
        (note := store.key_file.parent / RETIRED_NOTE).parent.mkdir()
        note.touch()
        with pytest.raises(UnknownName):
            store.verify("synthetic", owner)
        store.enroll("synthetic", owner, allow_few=True)
        assert store.verify("synthetic", owner)


def test_a_store_that_has_two_names_that_differ_in_case_and_a_weak_pin_keeps_them(tmp_path):
    store, owner, stranger = opened(tmp_path, 2, "ann-and-Ann")
    with store:
        assert store.verify("ann", stranger, pin="1234")
        store.enroll("Ann", owner, pin="493817", replace=True, allow_few=True)
        store.rotate_key()
        assert store.names() == ["Ann", "ann"]


def test_format_1_trains_with_the_loss_that_it_was_calibrated_for(tmp_path):
    with opened(tmp_path, 1, "gan_rp")[0] as store:
        assert store.system.scheme.loss == "non_saturating"


@pytest.mark.parametrize("column", ["tag", "name"])
def test_a_damaged_row_of_format_1_can_be_revoked(tmp_path, column):
    with opened(tmp_path, 1, "lock")[0] as store:
        sql(store.path, f"UPDATE people SET {column} = x'00'")
        assert (store.names(), store.damaged()) == ([], 1)
        store.revoke("synthetic")
        assert store.damaged() == 0


def test_an_old_sqlite_is_named_as_the_cause_for_format_1_and_serves_format_2(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(FaceveilError, match=r"needs SQLite 3\.37"):
        opened(tmp_path, 1, "lock")
    with opened(tmp_path, 2, "lock")[0] as store:
        assert store.names() == ["synthetic"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_part_of_a_system_comes_back(scheme):
    pin = PinHash(8, 2, 1) if scheme == "lock" else None
    system = replace(small_system(scheme, pin), features="/models/é.onnx", model_identity="onnx:ab", threshold=0.123)
    system = replace(system, own_gate=fit_gate(np.vstack(FACES), np.arange(200).repeat(6)))
    found = read_system(3, write_system(system))
    assert repr(found) == repr(system)
    np.testing.assert_equal(vars(found.scheme), vars(system.scheme))
    np.testing.assert_equal(vars(found.own_gate), vars(system.own_gate))


@given(st.text(), st.lists(st.integers(0, 3), max_size=3), st.sampled_from(["<f4", ">f8", "<u8", "u1"]))
def test_fields_come_back(words, shape, kind):
    values = (seeded(words).random(shape) * 100).astype(kind).T
    read = fields.Reader(fields.array(values) + fields.text(words))
    assert np.array_equal(read.array(), values)
    assert (read.text(), read.read(1)) == (words, b"")
