import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

import faceveil
from faceveil.core import metrics
from faceveil.core.linkability import Histograms
from support import plain_code, test_data

pytestmark = pytest.mark.filterwarnings("ignore:an EER of")

tied = st.lists(st.integers(0, 6), min_size=1, max_size=25)


def brute_force_eer(genuine, impostor):
    def rates(threshold):
        return (
            Fraction(sum(d <= threshold for d in impostor), len(impostor)),
            Fraction(sum(d > threshold for d in genuine), len(genuine)),
        )

    points = [rates(threshold) for threshold in sorted({-1, *genuine, *impostor})]
    return float(sum(min(points, key=lambda point: abs(point[0] - point[1]))) / 2)


@given(tied, tied)
def test_eer_equals_brute_force_on_ties_in_any_order(genuine, impostor):
    expected = pytest.approx(brute_force_eer(genuine, impostor))
    assert faceveil.eer(genuine=genuine, impostor=impostor) == expected
    assert faceveil.eer(genuine=genuine[::-1], impostor=sorted(impostor)) == expected


@given(tied, tied)
def test_the_eer_threshold_gives_the_eer(genuine, impostor):
    sides = {"genuine": np.array(genuine), "impostor": np.array(impostor)}
    assert np.mean(metrics.rates(**sides, threshold=metrics.eer_threshold(**sides))) == pytest.approx(
        metrics.eer(**sides)
    )


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"), [([1, 1], [1, 1, 1], 0.5), ([0, 1], [2, 3], 0), ([2, 3], [0, 1], 1)]
)
def test_extremes(genuine, impostor, eer):
    assert faceveil.eer(genuine=genuine, impostor=impostor) == eer


@pytest.mark.parametrize(("name", "bobs"), [("exp1", 0.080963), ("exp2", 0.044466), ("dev-1", 0.062355)])
def test_eer_equals_bob_measures(name, bobs):
    if name == "dev-1":
        labels, scores = np.loadtxt(test_data("scores/dev-1.txt")).T
        genuine, impostor = (scores[(labels == label) & ~np.isnan(scores)] for label in (1, -1))
    else:
        genuine, impostor = (np.loadtxt(test_data(f"scores/{name}_{side}.txt")) for side in ("true", "false"))
    assert faceveil.eer(genuine=genuine, impostor=impostor, similarity=True) == pytest.approx(bobs, abs=5e-7)


@pytest.mark.parametrize(("genuine", "cause"), [([], "no genuine"), ([1, np.nan], "NaN")])
def test_bad_distances_are_refused(genuine, cause):
    with pytest.raises(faceveil.FaceveilError, match=cause):
        faceveil.eer(genuine=genuine, impostor=[1])


@given(tied, st.floats(0.01, 0.99))
def test_a_threshold_is_the_largest_within_its_target(impostor, fmr):
    threshold, distances = metrics.fmr_threshold(impostor=impostor, fmr=fmr), np.array(impostor)
    if fmr * len(impostor) < 1 - 1e-9:
        assert np.isnan(threshold)
    else:
        assert np.mean(distances <= threshold) <= fmr + 1e-9 < np.mean(distances <= threshold + 1e-6)


@given(tied, tied)
def test_the_curve_holds_the_rates_at_every_threshold(genuine, impostor):
    sides = {"genuine": np.array(genuine), "impostor": np.array(impostor)}
    for threshold, *rates in zip(*metrics.curve(**sides), strict=True):
        assert metrics.rates(**sides, threshold=threshold) == pytest.approx(rates)


@pytest.mark.parametrize(("shift", "d_sys"), [(0, 0), (0.5, 0.5), (2, 1)])
def test_d_sys_of_uniform_scores_is_the_share_outside_the_overlap(shift, d_sys):
    uniform = (np.arange(30_000) + 0.5) / 30_000
    assert Histograms.of(mated=uniform, non_mated=uniform + shift).d_sys == pytest.approx(d_sys, abs=0.01)


@pytest.mark.parametrize("shift", [0.5, 2])
def test_d_sys_of_normal_scores_is_its_integral(shift):
    def weighted(score):
        ratio = norm.pdf(score) / norm.pdf(score - shift)
        return norm.pdf(score) * max(0, 2 * ratio / (1 + ratio) - 1)

    normal = norm.ppf((np.arange(50_000) + 0.5) / 50_000)
    assert Histograms.of(mated=normal, non_mated=normal + shift).d_sys == pytest.approx(
        quad(weighted, -8, 8)[0], abs=0.01
    )


@pytest.mark.parametrize(("shift", "outside"), [(0, 0), (0.25, 0.25), (2, 1)])
def test_maximal_linkability_of_uniform_scores_is_known(shift, outside):
    uniform = (np.arange(30_000) + 0.5) / 30_000
    found = Histograms.of(mated=uniform, non_mated=uniform + shift).maximal
    assert found == pytest.approx(np.log2(1 + outside), abs=0.01)


@pytest.mark.parametrize(("mated", "bins"), [(5, 2), (60, 6), (5000, 100)])
def test_linkability_takes_the_reference_codes_bins(mated, bins):
    assert len(Histograms.of(mated=np.arange(mated), non_mated=np.arange(50)).mated) == bins


@given(tied, tied)
def test_the_auc_is_the_share_of_rightly_ordered_pairs(positive, negative):
    expected = np.mean([(high > low) + (high == low) / 2 for high in positive for low in negative])
    assert metrics.auc(positive=np.array(positive), negative=np.array(negative)) == pytest.approx(expected)


def test_the_notebooks_plain_eer_is_the_librarys():
    plain, rng = plain_code("05"), np.random.default_rng(0)
    genuine, impostor = rng.normal(0, 1, 211), rng.normal(2, 1, 3001)
    assert plain.equal_error_rate(*plain.error_rates(genuine, impostor)[1:]) == pytest.approx(
        faceveil.eer(genuine=genuine, impostor=impostor)
    )


def test_similarities_are_not_silently_taken_for_distances():
    with pytest.warns(match="pass similarity=True"):
        faceveil.eer(genuine=[0.9, 0.8], impostor=[0.1, 0.2])
    rng = np.random.default_rng(0)
    with pytest.warns(match="pass similarity=True"):
        faceveil.eer(genuine=rng.normal(0.5, 1, 2000), impostor=rng.normal(0, 1, 2000))
    with warnings.catch_warnings(action="error"):
        useless = [faceveil.eer(genuine=rng.random(100), impostor=rng.random(100)) for _ in range(50)]
    assert max(useless) > 0.5
