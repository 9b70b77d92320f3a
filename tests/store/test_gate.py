"""What a face model cannot recognise is refused, and little else is."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

import faceveil
from faceveil import Store
from faceveil.cli import main
from faceveil.core.arrays import seeded, unit
from faceveil.core.protocols import rows_by_person
from faceveil.data import load_samples
from faceveil.features.models import face_model
from faceveil.schemes.whitened import WhitenedCosine
from faceveil.store import PoorSample
from faceveil.store.gate import fit_gate, known_gate
from faceveil.store.known_models import load_whitening
from faceveil.store.preset import load_preset
from store import spoiling
from store.judge_gates import judge, spoilt_embeddings
from store.stores import FACES, small_system
from support import encoded, needs_dlib, needs_sface, synthetic, test_data, write_files, write_npz

MODELS = [pytest.param("sface", marks=needs_sface), pytest.param("dlib", marks=needs_dlib)]
SPOILERS = {
    "upside down": lambda photo: photo.rotate(180),
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(6)),
}


def blurred(pixels):
    return Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(5)).convert("RGB")


def lfw_photo(person, number):
    return Image.open(test_data(f"lfw-photos/p{person:02d}/{number:02d}.jpg"))


@pytest.mark.parametrize("features", MODELS)
def test_a_blurred_photo_and_its_vector_are_refused_with_advice_and_cost_no_attempt(tmp_path, orl, features):
    photos = orl.values[300:310]
    model = face_model(features)
    poor = next(photo for photo in map(blurred, photos) if model.embed(photo).faces)
    with Store.create(tmp_path / "s.db", load_preset(features).system, free_attempts=1) as store:
        store.enroll("ann", list(photos[:5]))
        for sample in (poor, model.embed(poor).embedding, unit(model.embed(poor).embedding)):
            with pytest.raises(PoorSample, match="hold still until it is in focus"):
                store.verify("ann", sample)
            with pytest.raises(PoorSample, match="sample 6"):
                store.enroll("bob", [*photos[:5], sample])
        assert store.verify("ann", photos[7])
        assert [event.outcome for event in store.events("ann")] == ["", *["poor sample"] * 3, "accepted"]

        files = {f"{number}.png": encoded(photo) for number, photo in enumerate([*photos[:5], poor])}
        (skipped,) = store.enroll("bob", write_files(tmp_path / "bob", files))
        assert "5.png cannot be recognised" in skipped


@needs_sface
@pytest.mark.parametrize("damage", SPOILERS)
def test_spoilt_photos_do_not_enroll_and_open_no_record_that_was_made_from_them_before(tmp_path, damage):
    spoil = SPOILERS[damage]
    system = load_preset().system
    owner = [spoil(lfw_photo(2, number)).convert("RGB") for number in range(1, 8)]
    folder = write_files(tmp_path / "a", {f"{number}.png": encoded(photo) for number, photo in enumerate(owner)})
    with Store.create(tmp_path / "s.db", system) as store, pytest.raises(PoorSample, match="cannot be recognised"):
        store.enroll("a", folder)

    embeddings = np.array([face_model("sface").embed(photo).embedding for photo in owner])
    record = system.enroll(embeddings[np.isfinite(embeddings).all(axis=1)], None)
    strangers = np.array(
        [face_model("sface").embed(spoil(lfw_photo(n, 1)).convert("RGB")).embedding for n in range(5, 17)]
    )
    strangers = strangers[np.isfinite(strangers).all(axis=1)]
    let_through = strangers[~system.gate.refuses(strangers)]
    assert not any(system.accepts(record, face[None], None) for face in let_through)


@pytest.mark.parametrize(("features", "other"), [("sface", "dlib"), ("dlib", "sface")])
def test_another_models_vectors_are_refused(tmp_path, features, other):
    vectors = load_samples(test_data(f"lfw-{other}.npz")).values
    assert known_gate(features).refuses(vectors).all()
    with Store.create(tmp_path / "s.db", load_preset(features).system) as store:
        with pytest.raises(PoorSample, match=r"row 1 of the sample is unlike.*own face model"):
            store.enroll("a", vectors[:5])
        with pytest.raises(PoorSample, match="unlike"):
            store.verify("a", vectors[5])


@pytest.mark.parametrize("features", ["sface", "dlib"])
def test_vectors_that_are_never_negative_are_no_known_models(features):
    assert known_gate(features).refuses(seeded("positive").random((200, 128))).all()


@pytest.mark.parametrize("scheme", ["unprotected", "gan_rp"])
def test_a_store_that_was_calibrated_on_embeddings_refuses_others_of_that_length(tmp_path, scheme):
    data = write_npz(tmp_path / "e.npz", people=30, each=7, rank=20, noise=0.15)
    assert main(["init", str(tmp_path / "s.db"), "--from", str(data), "--scheme", scheme]) == 0
    newcomer = synthetic(1, 6, rank=20, noise=0.15, seed=1)[0]
    with Store(tmp_path / "s.db") as store:
        store.enroll("ann", newcomer[:5])
        assert store.verify("ann", 12 * newcomer[5])
        with pytest.raises(PoorSample, match="unlike the embeddings"):
            store.verify("ann", FACES[0, 0])


@pytest.mark.parametrize("name", ["lfw-sface", "lfw-dlib", "lfw-arcface", "voices", "fingerprints"])
def test_a_gate_from_30_people_lets_others_pass_and_refuses_another_model(name):
    samples = load_samples(test_data(f"{name}.npz"))
    people = [rows[:10] for rows in rows_by_person(samples.people) if len(rows) >= 5]
    fitted = np.concatenate(people[:30])
    others = np.concatenate(people[30:])
    gate = fit_gate(samples.values[fitted], samples.people[fitted])
    assert gate.refuses(samples.values[others]).mean() < 0.005
    if foreign := {"lfw-sface": "lfw-dlib", "lfw-dlib": "lfw-sface"}.get(name):
        assert gate.refuses(load_samples(test_data(f"{foreign}.npz")).values).all()


@pytest.mark.parametrize(("features", "other"), [("sface", "dlib"), ("dlib", "sface")])
def test_a_calibrated_store_from_before_the_gates_refuses_by_its_centre(features, other):
    scheme = WhitenedCosine(**load_whitening(features))
    gate = replace(small_system(), input_shape=(128,), scheme=scheme).gate
    assert not gate.refuses(load_samples(test_data(f"lfw-{features}.npz")).values).any()
    assert gate.refuses(load_samples(test_data(f"lfw-{other}.npz")).values).all()


@needs_sface
def test_a_study_counts_the_photos_that_the_model_cannot_recognise(tmp_path, orl):
    photos = [Image.fromarray(pixels) for pixels in orl.values[200:320]]
    photos[0:60:20] = [blurred(pixels) for pixels in orl.values[200:260:20]]
    files = {f"s{row // 10}/{row}.png": encoded(photo) for row, photo in enumerate(photos)}
    options = {"schemes": "hetero", "features": "sface", "repeats": 1, "attack_repeats": 0}
    result = faceveil.evaluate(write_files(tmp_path / "faces", files), **options)
    result.report(tmp_path / "report.html")
    assert "Photos that sface cannot recognise: 3 (2.50%)" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("features", MODELS)
@pytest.mark.parametrize("name", ["lfw-photos", "orl"])
def test_at_most_one_ordinary_photo_in_a_hundred_is_refused(features, name):
    photos = [path for path in sorted(test_data(name).glob("*/*")) if path.suffix in (".jpg", ".pgm")]
    embeddings = np.array([face_model(features).embed(Image.open(path).convert("RGB")).embedding for path in photos])
    refused = known_gate(features).refuses(embeddings).sum()
    print(
        f"{features} on {name}: {refused} of {len(photos)} are refused, {np.isnan(embeddings[:, 0]).sum()} show no face"
    )
    assert refused <= 0.01 * len(photos)


@pytest.mark.slow
@needs_sface
@pytest.mark.parametrize(
    "damage",
    [
        *("upside_down", "negative", "out_of_focus", "shaken", "few_levels"),
        *("behind_frosted_glass", "scratched", "overflowing"),  # the gate was not fitted on these three
    ],
)
def test_a_camera_that_spoils_every_photo_lets_in_few_strangers(damage):
    """docs/store-design.md has all the kinds of damage, with those for which the gate is not enough."""
    embeddings = spoilt_embeddings("sface", test_data("lfw-photos"), getattr(spoiling, damage))
    assert judge("sface", embeddings, with_gate=False).strangers_accepted > 0.002
    assert judge("sface", embeddings).strangers_accepted <= 0.002
