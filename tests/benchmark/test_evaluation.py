from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from faceveil.benchmark.comparison import comparison_table, criteria_table, differences_table, make_entry
from faceveil.benchmark.outcomes import Outcome, tabulate
from faceveil.benchmark.scores import score
from faceveil.benchmark.summary import accuracy_conclusion

from faceveil import FaceveilError
from faceveil.benchmark import claims, training
from faceveil.benchmark.audit import audit
from faceveil.benchmark.configuration import Configuration, configurations, headlines
from faceveil.benchmark.recognition import measure
from faceveil.benchmark.tuning import strongest
from faceveil.core.arrays import seeded
from faceveil.core.intervals import rate_interval, resampled_people, resampled_rates
from faceveil.core.metrics import Rates
from faceveil.core.scores import Scores
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.unprotected import Unprotected
from faceveil.workbook.params import validated
from support import feature_split, load, settled, trial_of, write_npz


def test_a_draw_of_everyone_once_gives_the_plain_rates(pca):
    scores = score(Unprotected(), pca.evaluation)
    drawn = resampled_rates(scores, np.ones((1, 40)), threshold := scores.threshold(0.01))
    assert (drawn["fmr"][0], drawn["fnmr"][0]) == pytest.approx(scores.rates(threshold))
    assert drawn["eer"][0] == pytest.approx(scores.eer, abs=5e-4)


def test_intervals_cover_the_truth_when_errors_cluster_in_people():
    people, probes, truth, covered = 60, 20, 0.2, []
    claimed, counts = np.repeat(np.arange(people), probes), resampled_people(people, 0)
    for trial in range(100):
        rng = seeded("coverage", trial)
        rejected = rng.random(len(claimed)) < rng.beta(0.5, 2, people)[claimed]
        scores = Scores(np.r_[claimed, 0], np.r_[claimed, 0], np.r_[claimed, 1], np.r_[rejected, 1.0])
        low, high = rate_interval(rejected.mean(), resampled_rates(scores, counts, 0.5)["fnmr"], len(claimed))
        covered.append(low <= truth <= high)
    assert 0.88 <= np.mean(covered) < 1


def test_no_error_seen_still_leaves_an_interval():
    assert rate_interval(0, np.zeros(9), 1000) == pytest.approx((0, 0.00368), abs=1e-5)


def test_past_the_limit_impostors_are_sampled_and_every_genuine_probe_is_kept(pca):
    full, sampled = (score(Unprotected(), pca.evaluation, max_comparisons=limit) for limit in (8000, 2000))
    assert (len(full.distance), len(sampled.distance)) == (8000, 2000)
    assert np.sort(sampled.genuine) == pytest.approx(np.sort(full.genuine))


@pytest.mark.parametrize(
    ("fmrs", "fnmrs", "expected"),
    [
        ((0, 0, 0, 0), (0.3, 0.1, 0.04, 0.01), (2, False)),
        ((0, 0, 0.1, 0.2), (0.3, 0.1, 0.04, 0.01), (1, True)),
        ((0, 0, 0, 0), (0.4, 0.3, 0.2, 0.1), (3, True)),
    ],
)
def test_calibration_takes_the_strongest_that_accepts_95_percent_and_the_fmr_comes_first(fmrs, fnmrs, expected):
    assert strongest(4, lambda rung: Rates(fmrs[rung], fnmrs[rung]), 0.001) == expected


def test_the_headline_shapes_are_the_papers():
    found = configurations(validated({}), {"pca": 100, "binary": 200})
    assert len(found) == 9 + 12
    assert [one.label for one in headlines(found)] == ["gan_rp 50x50", "gan_rp 200x200"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"shapes": 3}, "o = 3 does not divide"),
        ({"schemes": "lock"}, "needs real features"),
        ({"scheme_settings": {"iom": {}}}, "not among"),
    ],
)
def test_an_impossible_configuration_is_refused(values, cause):
    with pytest.raises(FaceveilError, match=cause):
        configurations(validated(values), {"binary": 200})


def test_the_key_matters_only_after_long_training(pca):
    def accepted(**settings):
        rows = training.renew(GanRp(o=2, **settings), pca.evaluation.only(slice(12)), 0.01).rows
        return {row["drawn afresh"]: row["own old templates accepted"] for row in rows}

    usual, long = accepted(), accepted(**training.LONG_TRAINING)
    assert usual["key"] > 0.9 > 0.2 > usual["initial weights"]
    assert long["key"] < 0.2


@pytest.mark.parametrize(("cosine", "verdict"), [(0.9, "failed"), (0.05, "inconclusive"), (0.01, "held")])
def test_verdicts_follow_the_results_and_no_experiment_means_untested(cosine, verdict):
    outcomes = [
        Outcome("template_only", "random_face", "unprotected", "inversion_cosine", np.zeros(3)),
        Outcome("database", "inversion", "unprotected", "inversion_cosine", np.full(3, cosine)),
    ]
    judged = claims.judge_claims(paper := Configuration("pca", "gan_rp", 2, 50), tabulate(paper, outcomes), [])
    verdicts = judged.set_index("claim").verdict
    assert verdicts.pop("non-invertibility") == verdict
    assert set(verdicts) == {"untested"}


def test_a_lock_in_the_comparison(tmp_path):
    samples = load(write_npz(tmp_path / "e.npz", people=24, noise=0.2))
    small = {"subset_size": 3, "directions": 128, "codes": 96, "subsets": 1024, "budget": 1024}
    params = settled(samples, data="e", scheme_settings={"lock": small})
    split, configuration = feature_split(samples, params, "given"), Configuration("given", "lock")
    security = tabulate(configuration, audit(trial_of("lock", split, params, "given")))
    found = security.groupby(["attack", "target", "metric"])[["value", "basis"]].max()
    assert found.value["real_locks", "stolen", "fnmr"] <= 0.05
    assert found.value["enumeration", "small_lock", "estimate_error_bits"] < 0.5
    assert found.value["enumeration", "unprotected", "opened_inversion_cosine"] > 0.8
    assert found.value["enumeration", "renewed", "opened_linkability"] > 0.9
    assert found.value["matcher_distance", "renewed", "linkability"] == 0
    assert found.basis["enumeration", "stolen", "log2_hashes_median"] == "estimated"
    assert found.value["other_faces", "stolen", "attack_success"] < 0.2

    entry = make_entry(measure(configuration, [split], params), security, split, params)
    row = comparison_table([entry]).iloc[0]
    assert pd.isna(row.EER)
    assert row.FNMR <= 0.05
    criteria = criteria_table([entry], [measure(Configuration("given", "unprotected"), [split], params)])
    assert criteria.set_index("threat")["attack success"].to_dict() == {
        "template_only": "untested",
        "database": 1,
        "full_disclosure": 1,
    }


def test_differences_are_paired(pca, params):
    plain, same, poor = (
        measure(Configuration("pca", *rest), [pca], params)
        for rest in (["unprotected"], ["unprotected"], ["gan_rp", 50, 2])
    )
    table = differences_table([plain, same, poor])
    assert table.iloc[0][["difference", "difference low", "difference high"]].tolist() == [0, 0, 0]
    assert table.iloc[1]["difference low"] > 0.1


def test_an_experiment_that_could_not_fail_clears_nothing():
    assert claims.verdict(1, 1) == claims.verdict(0.68, 0.74) == "inconclusive"


def test_a_stronger_attacker_never_achieves_less():
    found = {"database": 0.9, "full_disclosure": 0.5}
    outcomes = [
        Outcome(threat, "same", "unprotected", "inversion_cosine", np.array([one])) for threat, one in found.items()
    ]
    table = tabulate(Configuration("pca", "any"), outcomes)
    assert claims.worst(table, "inversion_cosine", "full_disclosure")[0] == 0.9


def test_a_split_without_a_threshold_does_not_blank_the_others(pca, params):
    small = replace(pca, repeat=1, background=pca.background.only(slice(5)))
    both, one = (measure(Configuration("pca", "unprotected"), splits, params) for splits in ([pca, small], [pca]))
    assert both.mean("fmr") == one.mean("fmr") > 0
    assert "In 1 of 2 splits" in accuracy_conclusion([both])
