from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import measure
from faceveil.core.protocols import can_enroll, choose_protocol, make_split, surplus_rows
from faceveil.data import Samples
from faceveil.workbook.params import validated
from support import feature_split, load, settled, synthetic, write_npz


def people_with(counts):
    subjects = np.repeat([f"{person:03d}" for person in range(len(counts))], counts)
    blank = np.full(len(subjects), "")
    listing = {"subject": subjects, "reason": blank, "role": blank, "background": np.zeros(len(subjects), bool)}
    return Samples(np.zeros((len(subjects), 2)), listing)


@given(st.lists(st.integers(1, 8), max_size=12), st.sampled_from(["paper", "disjoint"]), st.integers(0, 99))
def test_every_sample_has_one_part_and_no_probe_is_fitted_on(counts, protocol, seed):
    samples = people_with([5, 5, 5, 5, *counts])
    params = choose_protocol(samples, validated({"protocol": protocol, "enroll_samples": 3, "seed": seed}))
    split = make_split(samples, params, 0)
    people = split.evaluation
    assert not set(people.probe_rows) & {*split.fit_rows, *people.enroll_rows.flat}
    assert {*split.fit_rows, *people.probe_rows, *people.enroll_rows.flat} == set(range(len(samples.values)))
    assert {*split.background.enroll_rows.flat, *split.background.probe_rows} <= set(split.fit_rows)
    assert (samples.people[people.enroll_rows] == people.people[:, None]).all()
    if protocol == "disjoint":
        assert not set(samples.people[split.fit_rows]) & set(people.probe_owners)


def test_whoever_has_too_few_photos_is_only_an_impostor():
    samples = people_with([6, 6, 8, 6, 2])
    params = choose_protocol(samples, validated({"protocol": "paper"}))
    people = make_split(samples, params, 0).evaluation
    assert params.enroll_samples == 3
    assert can_enroll(samples, params).tolist() == [True] * 4 + [False]
    assert 4 not in people.people
    assert np.sum(people.probe_owners == 4) == 2


def test_one_person_is_refused():
    samples = people_with([10])
    with pytest.raises(FaceveilError, match="at least 4 people"):
        make_split(samples, choose_protocol(samples, validated({})), 0)


def test_the_protocol_suits_the_data(orl):
    assert settled(orl).protocol == "paper"
    assert settled(orl, data="faces").protocol == "disjoint"


@pytest.mark.parametrize("protocol", ["paper", "disjoint"])
@pytest.mark.parametrize("features", ["pca", "binary"])
def test_changing_the_probes_changes_nothing_that_is_fitted(orl, protocol, features):
    params = settled(orl, protocol=protocol, fmr=0.01, ga_generations=2)
    probes, noisy = make_split(orl, params, 0).evaluation.probe_rows, orl.values.copy()
    noisy[probes] = np.random.default_rng(0).integers(256, size=noisy[probes].shape)
    splits = [feature_split(samples, params, features) for samples in (orl, replace(orl, values=noisy))]
    assert np.array_equal(*(np.delete(split.evaluation.vectors, probes, 0) for split in splits))
    for configuration in (Configuration(features, "gan_rp", 2, 50), Configuration(features, "biohash")):
        clean, changed = (measure(configuration, [split], params).rows[-1] for split in splits)
        assert (clean["threshold"], clean["settings"]) == (changed["threshold"], changed["settings"])
        assert changed["eer"] > 0.3 > clean["eer"]


def test_roles_fix_the_split(tmp_path):
    vectors, people = synthetic(6, 5)
    roles = np.tile(["probe", "enroll", "Enroll", "probe", "probe"], 6)
    np.savez(tmp_path / "e.npz", embeddings=vectors, subjects=people, role=roles)
    samples = load(tmp_path / "e.npz")
    params = settled(samples, data="e")
    assert (params.enroll_samples, params.repeats) == (2, 1)
    assert surplus_rows(samples, params.updated(enroll_samples=1)).tolist() == list(range(2, 30, 5))
    assert (
        make_split(samples, params, 0).evaluation.enroll_rows.ravel().tolist()
        == np.flatnonzero(roles != "probe").tolist()
    )


def test_with_a_background_set_all_of_the_data_is_evaluated(tmp_path):
    paths = {
        "data": write_npz(tmp_path / "a.npz", people=5),
        "background": write_npz(tmp_path / "b.npz", people=12, seed=1),
    }
    samples = load(**paths)
    split = make_split(samples, settled(samples, **paths), 0)
    assert len(split.evaluation) == 5
    assert sorted(split.fit_rows) == list(range(50, 120))  # without the five who are named in both
    with pytest.raises(FaceveilError, match="has a namesake in data"):
        load(paths["background"], background=paths["data"])


def test_no_size_is_chosen_on_a_probe_that_was_enrolled(orl):
    params = settled(orl, enroll_samples=1, features="pca")
    assert (
        measure(Configuration("pca", "biohash"), [feature_split(orl, params, "pca")], params).rows[0]["settings"]
        == "{}"
    )


def test_an_attacker_never_gets_a_victims_sample(pca):
    victims, faces = pca.victims_and_attackers_faces(100)
    assert (len(victims), len(faces)) == (20, 200)
    assert not {face.tobytes() for face in faces} & {face.tobytes() for face in victims.samples}
