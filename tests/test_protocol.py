from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from faceveil.benchmark import design
from faceveil.core.params import validated
from faceveil.data import Samples, load_samples, samples_from_arrays
from faceveil.data.listing import new_listing
from support import measured, study_of, synthetic, write_npz


def choose_protocol(samples, **values):
    return design.choose_protocol(samples, validated(values))


def people_with(counts):
    subjects = np.repeat([f"{person:03d}" for person in range(len(counts))], counts)
    return Samples(np.zeros((len(subjects), 2)), new_listing(subjects, subject=subjects))


@given(
    st.lists(st.integers(1, 8), max_size=12),
    st.sampled_from(["paper", "disjoint"]),
    st.integers(1, 3),
    st.integers(0, 99),
)
def test_every_sample_has_one_part_and_no_probe_is_fitted_on(counts, protocol, size, seed):
    samples = people_with([5] * 8 + counts)
    split = choose_protocol(samples, protocol=protocol, enroll_samples=size, seed=seed).split(0)
    people = split.evaluation
    assert not set(people.probe_rows) & {*split.fit_rows, *people.enroll_rows.flat}
    assert {*split.fit_rows, *people.probe_rows, *people.enroll_rows.flat} == set(range(len(samples.values)))
    assert (samples.people[people.enroll_rows] == people.people[:, None]).all()
    if protocol == "disjoint":
        assert not set(samples.people[split.fit_rows]) & set(people.probe_owners)
    assert split.rehearsals
    for rehearsal in split.rehearsals:
        tried = rehearsal.evaluation
        assert {*rehearsal.fit_rows, *tried.enroll_rows.flat, *tried.probe_rows} <= set(split.fit_rows)
        assert not set(tried.probe_rows) & set(rehearsal.fit_rows)


def test_whoever_has_too_few_photos_is_only_an_impostor():
    protocol = choose_protocol(people_with([6, 6, 8, 6, 2]), protocol="paper")
    people = protocol.split(0).evaluation
    assert protocol.enroll_samples == 3
    assert protocol.can_enroll.tolist() == [True] * 4 + [False]
    assert 4 not in people.people
    assert np.sum(people.probe_owners == 4) == 2


def test_one_person_is_refused():
    with pytest.raises(FaceveilError, match="at least 4 people"):
        choose_protocol(people_with([10])).split(0)


def test_the_protocol_suits_the_data(orl):
    assert choose_protocol(orl).name == "paper"
    assert choose_protocol(people_with([6] * 8)).name == "disjoint"


@pytest.mark.parametrize("protocol", ["paper", "disjoint"])
def test_changing_the_probes_changes_nothing_that_is_fitted(orl, protocol):
    probes, noisy = choose_protocol(orl, protocol=protocol).split(0).evaluation.probe_rows, orl.values.copy()
    noisy[probes] = np.random.default_rng(0).integers(256, size=noisy[probes].shape)
    studies = [study_of(samples, protocol=protocol, ga_generations=2) for samples in (orl, replace(orl, values=noisy))]
    for features in ("pca", "binary"):
        assert np.array_equal(*(np.delete(study.split(features).evaluation.vectors, probes, 0) for study in studies))
        for scheme in ("gan_rp", "biohash"):
            clean, changed = (measured(study, features, scheme, fmr=0.01).rates.iloc[-1] for study in studies)
            assert (clean["threshold"], clean["settings"]) == (changed["threshold"], changed["settings"])
            assert changed["eer"] > 0.3 > clean["eer"]


def test_roles_fix_the_split():
    roles = np.tile(["probe", "enroll", "Enroll", "probe", "probe"], 6)
    protocol = choose_protocol(samples_from_arrays(*synthetic(6, 5), roles=roles))
    assert (protocol.enroll_samples, protocol.repeats) == (2, 1)
    assert replace(protocol, enroll_samples=1).surplus_rows.tolist() == list(range(2, 30, 5))
    assert protocol.split(0).evaluation.enroll_rows.ravel().tolist() == np.flatnonzero(roles != "probe").tolist()


def test_with_a_background_set_all_of_the_data_is_evaluated(tmp_path):
    data, background = write_npz(tmp_path / "a.npz", people=5), write_npz(tmp_path / "b.npz", people=12, seed=1)
    split = choose_protocol(load_samples(data, background)).split(0)
    assert len(split.evaluation) == 5
    assert sorted(split.fit_rows) == list(range(50, 120))  # without the five who are named in both


def test_no_size_is_chosen_on_a_probe_that_was_enrolled(orl):
    row = measured(study_of(orl, enroll_samples=1, features="pca"), "pca", "biohash", fmr=0.01).rates.iloc[-1]
    assert row["settings"] == "{}"
    assert 0 < row["fmr"] < 0.04


def test_an_attacker_never_gets_a_victims_sample(pca):
    victims, rows = pca.victims_and_attackers_rows()
    assert (len(victims), len(rows)) == (20, 200)
    assert not set(victims.owners[rows]) & set(victims.people)
