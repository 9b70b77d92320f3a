import numpy as np
import pytest
from PIL import Image

from faceveil.data import load_samples, samples_from_arrays
from faceveil.data.account import look_like_bursts, sample_table
from faceveil.data.copies import copies_among
from faceveil.data.images import decode
from support import encoded, synthetic, test_data, write_files


def resaved(face):
    return decode("x", encoded(Image.fromarray(face).resize((69, 84)), "JPEG", quality=70))


def next_frame(face, rng):
    """The hand has moved, the exposure has changed, and the sensor's noise is new."""
    wide = Image.fromarray(np.pad(face, 8, mode="edge"))
    moved = wide.rotate(rng.uniform(-1, 1), Image.Resampling.BICUBIC, translate=tuple(rng.uniform(-1.5, 1.5, 2)))
    levels = np.asarray(moved)[8:-8, 8:-8] * rng.uniform(0.95, 1.05) + rng.normal(0, 2, face.shape)
    return levels.clip(0, 255).astype(np.uint8)


def test_a_photo_saved_again_is_used_once_and_points_to_the_one_used(tmp_path, orl):
    files = {}
    for row in range(0, 100, 5):
        files[f"p{row // 10}/{row}.png"] = encoded(orl.values[row])
        files[f"p{row // 10}/{row}.small.jpg"] = encoded(resaved(orl.values[row]), "JPEG")
    samples = load_samples(write_files(tmp_path, files))
    table = sample_table(samples, np.ones(10, bool), []).query("status == 'skipped'")
    assert np.array_equal(samples.values, orl.values[:100:5])
    assert set(table.reason) == {"near-copy"}
    assert table.same_as.tolist() == [name.replace("small.jpg", "png") for name in table.source]


def test_frames_of_a_burst_are_used_once(orl):
    rng = np.random.default_rng(0)
    frames = [next_frame(face, rng) for face in orl.values[::10] for _ in range(5)]
    assert 40 <= len(samples_from_arrays(frames, np.arange(200) // 5).values) <= 42


def test_a_small_face_before_a_fixed_background_is_no_copy(orl):
    room = np.asarray(Image.fromarray(orl.values[399]).resize((400, 400)))
    scenes = np.repeat(room[None], 6, axis=0)
    scenes[:, 150:262, 150:242] = orl.values[[0, 1, 2, 10, 11, 12]]
    assert len(samples_from_arrays(scenes, list("aaabbb")).values) == 6


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_one_photo_under_two_names_is_used_for_neither(tmp_path, orl, kind):
    files = {f"{'ab'[row // 10]}/{row}.png": encoded(orl.values[row]) for row in (0, 1, 10, 11)}
    samples = load_samples(write_files(tmp_path, files | {"a/x": encoded(orl.values[10], kind)}))
    assert samples.files.tolist() == ["a/0.png", "a/1.png", "b/11.png"]
    assert np.sum(samples.listing["reason"] == "the same sample is given for two people") == 2
    assert (samples.listing["same_as"] == -1).all()


def test_a_near_copy_of_an_embedding_is_used_once():
    vectors, people = synthetic()
    again = vectors[::2] + np.random.default_rng(0).normal(0, 0.004, vectors[::2].shape)
    samples = samples_from_arrays([*vectors, *again], [*people, *people[::2]])
    assert np.array_equal(samples.values, vectors)
    assert samples.listing["same_as"][240:].tolist() == list(range(0, 240, 2))


def test_embeddings_that_are_all_from_bursts_are_skipped_or_at_least_told():
    assert len(samples_from_arrays(*synthetic(noise=0.02)).values) == 24
    assert look_like_bursts(samples_from_arrays(*synthetic(noise=0.15)))
    assert not look_like_bursts(samples_from_arrays(*synthetic(noise=0.5)))


def test_of_two_copies_the_one_that_enrolls_is_kept():
    vectors = synthetic()[0][[0, 1, 0]]
    samples = samples_from_arrays(vectors, list("aaa"), roles=["probe", "probe", "enroll"])
    assert samples.listing["same_as"].tolist() == [2, -1, -1]


def test_the_samples_of_one_enrollment(orl):
    first, second = (Image.fromarray(face) for face in orl.values[:2])
    frame = Image.fromarray(next_frame(orl.values[1], np.random.default_rng(0)))
    assert copies_among([first, second, resaved(orl.values[0]), frame, second]).tolist() == [-1, -1, 0, 1, 1]
    for length in (8, 64):
        assert copies_among(synthetic(length=length)[0][[0, 1, 0, 2]]).tolist() == [-1, -1, 0, -1]
    assert copies_among([first]).tolist() == [-1]


@pytest.mark.parametrize("model", ["sface", "dlib", "arcface"])
def test_real_embeddings_raise_almost_no_alarm(model):
    samples = load_samples(test_data(f"lfw-{model}.npz"))
    assert np.mean(samples.listing["reason"] == "near-copy") < 0.001
    assert not look_like_bursts(samples)
