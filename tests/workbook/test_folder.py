"""Run folders: which one a study gets, and what may be deleted in it."""

import errno
import json
import os
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from faceveil.core.arrays import to_bytes
from faceveil.workbook import places
from faceveil.workbook.folder import DATA, RunFolder, Stamp
from faceveil.workbook.ledger import Ledger, digest, write_privately
from faceveil.workbook.notebooks import saved_values
from faceveil.workbook.own_code import source_hash
from faceveil.workbook.params import validated
from support import write_files, write_npz

NAMES = st.sampled_from(["a.csv", "b.csv", "c.png"])
PUBLISH, USER_WRITES = st.dictionaries(NAMES, st.sampled_from([b"1", b"2"])), NAMES


@given(st.lists(PUBLISH | USER_WRITES, max_size=8))
def test_whatever_the_order_of_events_nothing_that_a_user_wrote_is_lost(tmp_path_factory, events):
    folder, theirs = tmp_path_factory.mktemp("run"), {}
    (ledger := Ledger(folder)).start({}, {})
    for number, event in enumerate(events):
        if isinstance(event, str):
            theirs.pop((folder / event).read_bytes() if (folder / event).exists() else None, None)  # their own doing
            (folder / event).write_bytes(content := f"mine {number}".encode())
            theirs[content] = event
        else:
            ledger.publish(
                {name: digest(content) for name, content in event.items()}, {digest(c): c for c in event.values()}.get
            )
            ours = {path.name: path.read_bytes() for path in folder.glob("*.*") if path.read_bytes() not in theirs}
            assert ours.items() <= event.items() and all((folder / name).exists() for name in event)
        assert theirs.keys() <= {path.read_bytes() for path in folder.glob("*.*")}


@pytest.mark.parametrize("count", [10, 5_000_000])
def test_saved_arrays_come_back_whole_also_where_they_are_read_on_demand(tmp_path, count):
    (folder := RunFolder(tmp_path / "run")).create({})
    content = to_bytes({"0/distance": np.arange(count) / 7})
    folder.commit(stamp := Stamp(DATA, id="a", saved={"scores": digest(content)}), {digest(content): content})
    assert np.array_equal(folder.open(stamp, "scores")["0/distance"], np.arange(count) / 7)


def test_data_of_like_names_gets_folders_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    found = []
    for seed, name in enumerate(["emb.arcface.npz", "emb.facenet.npz", "other/emb.arcface.npz", "emb.arcface.npz"]):
        source = places.source_of(validated({"data": write_npz(tmp_path / name, people=4, seed=seed)}))
        (folder := places.folder_for(source)).create(source)
        found.append(folder.path.name)
    assert found == ["emb.arcface", "emb.facenet", "emb.arcface-2", "emb.arcface"]


def test_a_run_folder_of_the_first_release_keeps_its_results_when_it_is_run_again(tmp_path):
    stamp = {"name": DATA, "params": {"data": "orl"}, "facts": {"fingerprints": ["f"]}, "saved": {"values": "v.npz"}}
    results = ["eer.csv", "notebooks/01_data.ipynb", "report.html"]
    write_files(tmp_path, dict.fromkeys([*results, "notebooks/mine.ipynb", "stages/01_data/v.npz"], b"old"))
    write_files(tmp_path, {"stages/01_data.json": json.dumps(stamp | {"files": results[:1]}).encode()})
    folder = RunFolder(tmp_path)
    with pytest.raises(FaceveilError, match="earlier release"):
        folder.fresh(DATA)
    assert "would replace" in folder.objection({"path": "/other", "fingerprint": "g"})
    folder.create({"path": "orl", "fingerprint": "g"})
    folder.commit(Stamp(DATA, "new"), {})
    left = [path for path in sorted(tmp_path.rglob("*.*")) if path.is_file() and path.read_bytes() == b"old"]
    assert left == [tmp_path / "notebooks/mine.ipynb", *(tmp_path / "release-0.1" / name for name in results)]


def test_a_module_that_a_scheme_imports_only_when_it_runs_counts_as_its_code(tmp_path, monkeypatch):
    files = {"late_user.py": b"def f():\n    import late_helper", "late_helper.py": b"", "unrelated.py": b""}
    monkeypatch.syspath_prepend(write_files(tmp_path, files))
    hashes = [source_hash(import_module("late_user").__name__, tmp_path)]
    for name in ("unrelated.py", "late_helper.py"):
        (tmp_path / name).write_text("# edited")
        hashes.append(source_hash("late_user", tmp_path))
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_privately(tmp_path / "eer.csv", b"old")
    monkeypatch.setattr(os, "fdopen", full)
    with pytest.raises(FaceveilError, match=r"eer\.csv cannot be written \(No space"):
        write_privately(tmp_path / "eer.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_notebooks_of_another_release_are_refused_with_the_cure(tmp_path):
    write_files(tmp_path, {"notebooks/02_features.ipynb": b'{"metadata": {}, "cells": []}'})
    with pytest.raises(FaceveilError, match=r"from another release.*move the folder"):
        saved_values(tmp_path)
