import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from faceveil import FaceveilError
from faceveil.core.arrays import from_bytes, to_bytes
from faceveil.data import Samples, load_samples, samples_from_arrays
from faceveil.data.account import describe_samples
from support import encoded, synthetic, write_files


def test_embeddings_give_what_their_file_gives(tmp_path):
    vectors, people = synthetic(12, 3)
    vectors[4], vectors[7], vectors[10] = np.nan, 0, vectors[9]
    np.savez(tmp_path / "e.npz", embeddings=vectors, subjects=people)
    given, read = samples_from_arrays(pd.DataFrame(vectors), pd.Series(people)), load_samples(tmp_path / "e.npz")
    assert len(given.values) == 33
    np.testing.assert_equal((given.values, given.listing), (read.values, read.listing))


VECTORS, PEOPLE = synthetic(4, 3)


@pytest.mark.parametrize(
    "values",
    [
        pd.DataFrame(VECTORS).assign(subject=PEOPLE),
        pd.DataFrame(VECTORS).reset_index(),
        pd.DataFrame({"embedding": list(VECTORS)}),
        pa.table(pd.DataFrame(VECTORS).assign(subject=PEOPLE)),
        pd.Series(list(VECTORS)),
        torch.tensor(VECTORS, requires_grad=True),
        list(torch.tensor(VECTORS, requires_grad=True)),
    ],
    ids=["subject column", "index column", "column of vectors", "Arrow", "Series", "tensor", "tensors"],
)
def test_frames_series_and_tensors_give_only_their_vectors(values):
    assert np.array_equal(samples_from_arrays(values, PEOPLE).values, VECTORS)


def test_a_tensor_of_bfloat16_is_read():
    assert samples_from_arrays(torch.tensor(VECTORS).bfloat16(), PEOPLE).values == pytest.approx(VECTORS, abs=0.01)


def test_only_a_frame_can_name_its_own_people():
    assert np.array_equal(samples_from_arrays(pd.DataFrame(VECTORS).assign(Person=PEOPLE), None).people, PEOPLE)
    for values in (VECTORS, pd.DataFrame(VECTORS)):
        with pytest.raises(FaceveilError, match=r"evaluate\(values, subjects\)"):
            samples_from_arrays(values, None)


def test_bits_are_told_from_numbers_and_from_pictures():
    assert samples_from_arrays(VECTORS > 0, PEOPLE).are_bits
    assert not samples_from_arrays(VECTORS, PEOPLE).are_bits
    assert not samples_from_arrays(np.eye(4, dtype=np.uint8)[None], ["ann"]).are_bits


def test_a_background_may_be_arrays_or_samples():
    pair = (VECTORS[6:], PEOPLE[6:])
    for background in (pair, samples_from_arrays(*pair)):
        samples = samples_from_arrays(VECTORS[:6], PEOPLE[:6], background=background)
        assert np.array_equal(samples.values, VECTORS)
        assert samples.used["background"].tolist() == [False] * 6 + [True] * 6


@pytest.mark.parametrize(
    "background",
    [(VECTORS[6:], ["zed"] * 5), (VECTORS[6:, :9], ["zed"] * 6), (["zed"] * 6, VECTORS[6:]), np.array(["zed"] * 6)],
)
def test_an_error_about_the_background_names_nobody(background):
    with pytest.raises(FaceveilError, match="background") as refusal:
        samples_from_arrays(VECTORS[:6], PEOPLE[:6], background=background)
    assert "zed" not in str(refusal.value)


def test_large_colour_pictures_give_what_their_files_give(tmp_path, orl):
    pictures = (orl.values[:20:5].repeat(2, 1).repeat(2, 2)[..., None] * [1, 0.8, 0.6]).astype(np.uint8)
    write_files(tmp_path, {f"{name}/{row}.png": encoded(pictures[row]) for row, name in enumerate("aabb")})
    assert np.array_equal(samples_from_arrays(pictures, list("aabb")).values, load_samples(tmp_path).values)


@pytest.mark.parametrize("convert", [np.asarray, lambda grey: grey / 255, lambda grey: grey[:, None].astype(int)])
def test_grey_pictures_come_back_as_they_are(orl, convert):
    samples = samples_from_arrays(convert(orl.values[:30]), orl.subjects[:30])
    assert np.array_equal(samples.values, orl.values[:30])
    assert np.array_equal(samples.people, orl.people[:30])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones(4), r"shape \(4,\)"),
        (np.ones((3, 8)), r"shape \(3, 8\) and their subjects \(4,\)"),
        (np.ones((0, 8)), r"shape \(0, 8\)"),
        (np.ones((4, 3, 8, 8)), r"shape \(4, 3, 8, 8\)"),
        (np.ones((4, 10304)), r"shape \(4, 10304\)"),
        ([[1, 2], [3]] * 2, "differ in shape"),
        ([["a.jpg", "b.jpg"]] * 4, "one array of numbers"),
        (np.zeros((4, 8)), "no usable sample.*zero vector"),
        (np.full((4, 8, 8), np.nan), "no usable sample.*non-finite"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(values, cause):
    with pytest.raises(FaceveilError, match=cause):
        samples_from_arrays(values, list("aabb"))


def test_samples_survive_being_saved_as_plain_arrays():
    samples = samples_from_arrays(np.eye(3), ["a", "a", None], groups=list("xxy"), files=list("123"))
    again = Samples(samples.values, from_bytes(to_bytes(samples.listing)))
    assert [list(column) for column in (again.subjects, again.groups, again.files)] == [
        ["a"] * 2,
        ["x"] * 2,
        ["1", "2"],
    ]


def test_one_of_anything_is_singular():
    text = describe_samples(samples_from_arrays([[1, 2]], ["ann"]), np.zeros(1, bool), np.array([2]))
    assert all(part in text for part in ("1 sample of 1 person is used", "samples: 1 person", "1 photo shows"))
    assert "ann" not in text


def test_importing_loads_no_heavy_library():
    code = "import sys, faceveil.data.account; print(*{'pandas', 'pyarrow', 'cv2', 'scipy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_arrays_take_a_background_from_files(tmp_path, orl):
    vectors, people = synthetic(4, 2)
    np.savez(tmp_path / "others.npz", embeddings=vectors[4:], subjects=people[4:])
    samples = samples_from_arrays(vectors[:4], people[:4], background=tmp_path / "others.npz")
    assert np.array_equal(samples.values, vectors)
    assert samples.used["background"].tolist() == [False] * 4 + [True] * 4
    with pytest.raises(FaceveilError, match="both be photos"):
        samples_from_arrays(orl.values[:4], list("aabb"), background=tmp_path / "others.npz")
