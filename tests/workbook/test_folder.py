"""Run folders: which one a study gets, and what may be deleted in it."""

import errno
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from faceveil.core.files import write_privately
from faceveil.core.params import validated
from faceveil.workbook import places
from faceveil.workbook.folder import RunFolder
from faceveil.workbook.notebooks import DATA, asked_of
from support import write_files, write_npz

SOURCE = {"path": "orl", "fingerprint": "f"}
NAMES = st.sampled_from(["a.csv", "b.csv", "c.png"])
PUBLISH, USER_WRITES = st.dictionaries(NAMES, st.sampled_from([b"1", b"2"])), NAMES


@pytest.fixture
def run(tmp_path):
    (folder := RunFolder(tmp_path / "run")).create(SOURCE)
    return folder


@given(st.lists(PUBLISH | USER_WRITES, max_size=8))
def test_whatever_the_order_of_events_nothing_that_a_user_wrote_is_lost(tmp_path_factory, events):
    folder, theirs = tmp_path_factory.mktemp("run"), {}
    (run := RunFolder(folder)).create(SOURCE)
    for number, event in enumerate(events):
        if isinstance(event, str):
            theirs.pop((folder / event).read_bytes() if (folder / event).exists() else None, None)  # their own doing
            (folder / event).write_bytes(content := f"mine {number}".encode())
            theirs[content] = event
        else:
            run.save(DATA, {}, {}, {}, event)
            ours = {path.name: path.read_bytes() for path in folder.glob("*.*") if path.read_bytes() not in theirs}
            assert ours.items() <= event.items() and all((folder / name).exists() for name in event)
        assert theirs.keys() <= {path.read_bytes() for path in folder.glob("*.*")}


@pytest.mark.parametrize("count", [10, 5_000_000])
def test_saved_arrays_come_back_whole_also_where_they_are_read_on_demand(run, count):
    run.save(DATA, {}, {}, {"0/distance": np.arange(count) / 7}, {})
    assert np.array_equal(run.load(DATA)["0/distance"], np.arange(count) / 7)


def test_a_stage_and_its_files_last_for_as_long_as_its_inputs_stay_the_same(run):
    def save_first(value):
        run.save("01_first", {}, {}, {"values": np.array([value])}, {"eer.csv": b"first"})

    save_first(1)
    run.save("02_second", {}, {"01_first": run.require("01_first").id}, {}, {"eer.csv": b"second", "more.csv": b""})
    run.save("03_third", {}, {"02_second": run.require("02_second").id}, {}, {})
    save_first(1)
    assert len(run.fresh()) == 3 and (run.path / "eer.csv").read_bytes() == b"second"
    save_first(2)
    assert [path.read_bytes() for path in run.path.glob("*.csv")] == [b"first"]
    with pytest.raises(FaceveilError, match="02 is older than 01: run 02"):
        run.require("03_third")


@pytest.mark.parametrize("length", [0, 100])
def test_a_damaged_stage_counts_as_missing(run, length):
    run.save(DATA, {}, {}, {"values": np.arange(50)}, {})
    os.truncate(run.stages / f"{DATA}.stage", length)
    with pytest.raises(FaceveilError, match="no results of 01 yet"):
        run.require(DATA)


def test_a_folder_that_another_study_has_taken_meanwhile_is_refused(run):
    with pytest.raises(FaceveilError, match="which this would replace"):
        run.create({"path": "/other", "fingerprint": "g"})


def test_data_of_like_names_gets_folders_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    found = []
    for seed, name in enumerate(["emb.arcface.npz", "emb.facenet.npz", "other/emb.arcface.npz", "emb.arcface.npz"]):
        asked = asked_of(DATA, validated({"data": write_npz(tmp_path / name, people=4, seed=seed)}))
        (folder := places.folder_for(asked, None)).create(places.source_of(asked))
        found.append(folder.path.name)
    assert found == ["emb.arcface", "emb.facenet", "emb.arcface-2", "emb.arcface"]


@pytest.mark.parametrize("mark", ["01_data.json", "faceveil.json", "faceveil-0.2.9.json"])
def test_a_run_folder_of_another_release_is_left_untouched(tmp_path, monkeypatch, mark):
    monkeypatch.chdir(tmp_path)
    old = write_files(tmp_path / "outputs/paper", {f"stages/{mark}": json.dumps(SOURCE).encode(), "eer.csv": b"old"})
    before = sorted(old.rglob("*"))
    asked = asked_of(DATA, validated({}))
    assert places.folder_for(asked, None).path.name == "paper-2"
    with pytest.raises(FaceveilError, match="another release"):
        places.folder_for(asked, old)
    with pytest.raises(FaceveilError, match="no results of 01 yet"):
        RunFolder(old).require(DATA)
    assert sorted(old.rglob("*")) == before


def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_privately(tmp_path / "eer.csv", b"old")
    monkeypatch.setattr(os, "fdopen", full)
    with pytest.raises(FaceveilError, match=r"eer\.csv cannot be written \(No space"):
        write_privately(tmp_path / "eer.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
