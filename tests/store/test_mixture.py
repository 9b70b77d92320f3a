"""Several people's samples are not enrolled as one person. With -s, this prints the rates of docs/store-design.md."""

from dataclasses import replace

import numpy as np
import pytest

from faceveil import Store
from faceveil.core.arrays import seeded
from faceveil.core.protocols import rows_by_person
from faceveil.data import load_samples
from faceveil.store import BadSample
from faceveil.store.known_models import FEATURES, load_whitening
from faceveil.store.mixture import two_people
from faceveil.store.preset import load_preset
from store.stores import FACES
from support import synthetic, test_data


def test_a_folder_of_several_folders_is_refused_unless_each_is_named(store, tmp_path):
    for number, face in enumerate(FACES[2, :5]):
        (day := tmp_path / "staff" / f"day{number % 2}").mkdir(parents=True, exist_ok=True)
        np.save(day / str(number), face)
    with pytest.raises(BadSample, match=r"several subfolders.*day0.*day1.*--people"):
        store.enroll("third", tmp_path / "staff")
    store.enroll("third", sorted((tmp_path / "staff").iterdir()))
    for file in (tmp_path / "staff/day1").iterdir():
        file.write_bytes(b"no sample")
    assert len(store.enroll("fourth", tmp_path / "staff", allow_few=True)) == 2


def test_two_people_are_refused_by_name_where_the_face_model_is_known(tmp_path):
    fitted = load_whitening("sface")
    system = load_preset("sface", "unprotected").system
    offsets = synthetic(2, 6, fitted["whitening"].shape[1], noise=0.3)[0] @ np.linalg.pinv(fitted["whitening"])
    faces = fitted["centre"] + offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    mixed = list(faces[[0, 6, 1, 7, 2]])
    with Store.create(tmp_path / "s.db", system) as store:
        with pytest.raises(BadSample, match="one in sample 1, sample 3, sample 5 and another in sample 2, sample 4"):
            store.enroll("mixed", mixed)
        store.enroll("one", faces[:5])
        assert store.names() == ["one"]
    with Store.create(tmp_path / "unknown.db", replace(system, model_identity="")) as store:
        store.enroll("mixed", mixed)


def test_synthetic_vectors_are_not_taken_for_two_people():
    sets = [*seeded("noise").standard_normal((300, 5, 128)), *seeded("noise").standard_normal((20, 40, 128))]
    for noise in (0.15, 0.8, 2):
        sets += list(synthetic(300, 5, 128, noise=noise)[0].reshape(300, 5, 128))
    assert not any(two_people("sface", vectors) for vectors in sets)


@pytest.mark.slow
@pytest.mark.parametrize("features", FEATURES)
def test_among_people_that_the_limits_were_not_chosen_on_mixtures_are_caught_and_owners_are_not(features):
    samples = load_samples(test_data(f"lfw-{features}.npz"))
    rng = seeded("mixtures")
    faces = samples.values.astype(float)
    people = [rows for rows in rows_by_person(samples.people) if len(rows) >= 5][1::2]
    own = np.array([rng.choice(rows, 5, replace=False) for rows in people for _ in range(20)])
    others = own[(np.arange(len(own)) + rng.integers(20, len(own) - 20, len(own))) % len(own)]
    refused, caught = (
        sum(bool(two_people(features, faces[rows])) for rows in sets)
        for sets in (own, np.c_[own[:, :3], others[:, :2]])
    )
    print(f"{features}: of {len(own)} sets of {len(people)} people, {refused} are refused; of mixtures, {caught}")
    assert refused < 0.005 * len(own)
    assert caught > 0.85 * len(own)
