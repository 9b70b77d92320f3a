"""Identification, pairs and groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceveil
from faceveil.benchmark.identification import search
from faceveil.benchmark.pairs import most_accurate_threshold
from faceveil.core.arrays import seeded, unit
from faceveil.core.scores import Scores
from faceveil.data import samples_from_arrays
from support import measured, study_of, synthetic, test_data


def scores_of(matrix, owners):
    """From records x probes."""
    claimed, row = np.indices(np.shape(matrix)).reshape(2, -1)
    return Scores(claimed, row, np.array(owners)[row], np.ravel(matrix).astype(float))


def test_ranks_are_known():
    #            first  second  tied with one  a stranger
    found = search(scores_of([[1, 2, 5, 1], [2, 3, 5, 1], [3, 4, 9, 1]], [0, 1, 1, 7]))
    assert (found["rank1"], found["rank2"], found["gallery"], found["probes"]) == ((1 + 0 + 0.5) / 3, 1, 3, 3)


def test_where_all_distances_are_equal_rank_1_is_a_guess():
    assert search(scores_of(np.ones((5, 5)), range(5)))["rank1"] == pytest.approx(1 / 5)


def test_the_open_set_misses_those_who_lie_beyond_the_false_alarms():
    matrix = np.tile(10.0 + np.arange(20), (20, 1))  # two false alarms in twenty allow distances below 12
    np.fill_diagonal(matrix, [1] * 15 + [13] * 5)
    found = search(scores_of(matrix, range(20)))
    assert (found["rank1"], found["fnir_at_0.1"]) == (1, 0.25)
    assert np.isnan(found["fnir_at_0.01"])


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=20))
def test_no_threshold_is_more_accurate_than_the_chosen_one(pairs):
    distances, same = (np.array(column) for column in zip(*pairs, strict=True))
    best = max(np.mean((distances <= threshold) == same) for threshold in range(-1, 7))
    assert np.mean((distances <= most_accurate_threshold(distances, same)) == same) == best


@pytest.mark.parametrize(("model", "accuracy"), [("sface", 0.990), ("dlib", 0.985)])
def test_lfws_standard_pairs(model, accuracy):
    study = study_of(faceveil.load(test_data(f"lfw-{model}.npz")), pairs=test_data("lfw-pairs.txt"))
    folds = measured(study, "given", "unprotected", max_comparisons=50_000).analyses["pairs"]
    assert folds.pairs.tolist() == [600] * 10
    assert folds.accuracy.mean() == pytest.approx(accuracy, abs=0.002)


@pytest.fixture
def paired(tmp_path):
    """Sixty people, of whom each fold has six to itself."""
    vectors, people = synthetic(60, 4, 32, noise=0.5)
    rows = []
    for person in range(60):
        other = person // 6 * 6 + (person + 1) % 6
        rows += [
            (f"{4 * person}.jpg", f"{4 * person + 1}.jpg", 1),
            (f"{4 * person + 2}.jpg", f"{4 * other + 3}.jpg", 0),
        ]
    table = pd.DataFrame(rows, columns=["first", "second", "same"]).assign(fold=np.arange(120) // 12)
    table.to_csv(tmp_path / "pairs.csv", index=False)
    return samples_from_arrays(vectors, people, files=[f"{row}.jpg" for row in range(240)]), tmp_path / "pairs.csv"


@pytest.mark.parametrize("scheme", ["gan_rp", "biohash", "ironmask"])
def test_every_kind_of_scheme_is_scored_on_pairs(paired, scheme):
    folds = measured(study_of(paired[0], pairs=paired[1]), "given", scheme, fmr=0.02).analyses["pairs"]
    assert len(folds) == (20 if scheme == "biohash" else 10)
    assert folds.groupby("scenario").accuracy.mean().min() > (0.6 if scheme == "ironmask" else 0.9)


def test_a_folds_own_photos_change_neither_its_fit_nor_its_threshold(paired):
    samples, path = paired
    noisy = samples.values.copy()
    noisy[:24] = seeded(0).standard_normal((24, 32))
    studies = [
        study_of(each, pairs=path, features="pca", pca_size=16) for each in (samples, replace(samples, values=noisy))
    ]
    clean, changed = (measured(study, "pca", "random_projection").analyses["pairs"] for study in studies)
    assert clean.threshold[1] == changed.threshold[1]
    assert clean.accuracy[1] > changed.accuracy[1]
    assert clean.threshold[3] != changed.threshold[3]


def grouped(shuffled):
    """Group b's faces share a direction, and so are more alike."""
    vectors, people = synthetic(200, 4, 32, noise=0.6)
    is_b = np.arange(200) % 2 == 1
    vectors = unit(vectors + 0.8 * np.eye(32)[0] * is_b[people, None])
    labels = np.where(seeded(0).permutation(is_b) if shuffled else is_b, "b", "a")[people]
    return faceveil.evaluate(
        vectors, people, groups=labels, schemes=["gan_rp", "biohash"], shapes=2, repeats=1, fmr=0.01, max_victims=60
    )


def group_auc(result):
    rows = result.security.query("metric == 'group_auc' and attack == 'worst_case'")
    return rows.set_index(["scheme", "threat"])


def test_a_group_of_look_alikes_has_more_false_matches_and_records_give_it_away():
    result = grouped(shuffled=False)
    rates, found = result.groups.set_index(["scheme", "group"]), group_auc(result)
    assert rates.fmr_low["unprotected", "b"] > rates.fmr_high["unprotected", "a"]
    assert found.value["gan_rp", "database"] > 0.95
    assert found.value["biohash", "full_disclosure"] > 0.9
    assert found.value["biohash", "database"] < found.chance["biohash", "database"] < 0.75
    assert result.security.query("metric == 'group_auc_shuffled'").value.between(0.45, 0.55).all()
    assert result.table("group_leaks").frame["AUC, unprotected"].min() > 0.95


def test_shuffled_groups_show_nothing():
    result = grouped(shuffled=True)
    rates = result.groups.query("scheme == 'unprotected'")
    assert rates.fmr_low.max() < rates.fmr_high.min()
    assert (group_auc(result).value < group_auc(result).chance).all()
