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
from faceveil.store import fields, format_2
from faceveil.store.pin import PinHash
from store.stores import SCHEMES, small_system, sql


def opened(tmp_path, version, name):
    folder = shutil.copytree(Path(__file__).with_name(f"format-{version}"), tmp_path / "copy", dirs_exist_ok=True)
    (folder / "test.key").chmod(0o600)
    return Store(folder / f"{name}.db", key_file=folder / "test.key"), *np.load(folder / "probes.npy")


@pytest.mark.parametrize(
    ("version", "name"), [(1, "lock"), (1, "gan_rp"), (2, "lock"), (2, "pin"), (2, "unprotected"), (2, "gan_rp")]
)
def test_a_released_store_verifies_enrolls_rotates_and_revokes(tmp_path, version, name):
    store, owner, stranger = opened(tmp_path, version, name)
    pin = "493817" if name == "pin" else None
    with store:
        assert store.names() == ["synthetic"]
        assert [store.verify("synthetic", face, pin=pin) for face in (owner, stranger)] == [True, False]
        store.enroll("new", stranger, pin=pin, allow_few=True)
        store.rotate_key()
        assert [store.verify("new", face, pin=pin) for face in (owner, stranger)] == [False, True]
        assert store.verify("synthetic", owner, pin=pin)
        store.revoke("synthetic")
        assert store.names() == ["new"]
    assert sql(store.path, "PRAGMA user_version") == [(version,)]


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
    found = format_2.read_system(format_2.write_system(system))
    assert repr(found) == repr(system)
    np.testing.assert_equal(vars(found.scheme), vars(system.scheme))


@given(st.text(), st.lists(st.integers(0, 3), max_size=3), st.sampled_from(["<f4", ">f8", "<u8", "u1"]))
def test_fields_come_back(words, shape, kind):
    values = (seeded(words).random(shape) * 100).astype(kind).T
    read = fields.Reader(fields.array(values) + fields.text(words))
    assert np.array_equal(read.array(), values)
    assert (read.text(), read.raw(1)) == (words, b"")
