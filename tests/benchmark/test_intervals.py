"""Every kind of interval covers as often as it says."""

from collections import defaultdict

import numpy as np
import pytest

from faceveil import eer, load
from faceveil.core import intervals
from faceveil.core.arrays import euclidean, seeded, unit
from faceveil.core.protocols import rows_by_person
from faceveil.core.scores import Scores
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected
from support import test_data


def test_a_draw_of_everyone_once_gives_the_plain_rates(pca):
    scores = score(Unprotected(), pca.evaluation)
    drawn = intervals.resampled_rates(scores, np.ones((1, 40)), threshold := scores.threshold(0.01))
    assert (drawn["fmr"][0], drawn["fnmr"][0]) == pytest.approx(scores.rates(threshold))
    assert drawn["eer"][0] == pytest.approx(scores.eer, abs=1e-3)


def test_without_any_error_more_photos_of_the_same_people_prove_no_more():
    def limits(people, probes):
        claimed, owner, _ = np.indices((people, people, probes)).reshape(3, -1)
        found = intervals.intervals(Scores(claimed, owner, owner, 1.0 * (claimed != owner)), 0.5)
        assert found["fmr"].low == found["fnmr"].low == 0
        return np.array([found["fmr"].high, found["fnmr"].high])

    assert limits(20, 100) == pytest.approx(limits(20, 5))
    assert (limits(100, 5) < limits(20, 5) / 4).all()


@pytest.mark.parametrize("group", [20, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("enrolled", "probes"), [(5, 5), (2, 3), (1, 1)])
def test_on_groups_from_lfw_each_kind_covers_the_truth_of_all(group, enrolled, probes):
    data, rng, each = load(test_data("lfw-sface.npz")), seeded("coverage", group), enrolled + probes
    rows = np.array([rng.permutation(own)[:each] for own in rows_by_person(data.people) if len(own) >= each])
    people, same = len(rows), np.eye(len(rows), dtype=bool)
    whole, halved = (
        euclidean(vectors[rows[:, :enrolled]].mean(1), vectors[rows[:, enrolled:].ravel()]).reshape(people, people, -1)
        for vectors in (unit(data.values), unit(data.values[:, :64]))
    )
    eers = [eer(genuine=distances[same], impostor=distances[~same]) for distances in (whole, halved)]
    thresholds = {fmr: np.quantile(whole[~same], fmr) for fmr in (1e-2, 1e-3, 1e-4)}
    claimed, owner, _ = np.indices((group, group, probes)).reshape(3, -1)
    counts, covered = intervals.resampled_people(group, 0), defaultdict(list)
    for _ in range(150):
        chosen = np.ix_(*[rng.choice(people, group, replace=False)] * 2)
        first, second = (Scores(claimed, owner, owner, distances[chosen].ravel()) for distances in (whole, halved))
        for fmr, threshold in thresholds.items():
            found = intervals.intervals(first, threshold)
            for rate, truth in (("fmr", fmr), ("fnmr", np.mean(whole[same] > threshold)), ("eer", eers[0])):
                covered[rate, fmr].append(found[rate].low <= truth <= found[rate].high)
        draws = (intervals.resampled_rates(scores, counts, np.nan)["eer"] for scores in (second, first))
        low, high = intervals.difference_interval(second.eer - first.eer, *draws, intervals.unseen_errors(first)["eer"])
        covered["difference"].append(low <= eers[1] - eers[0] <= high)
    shares = {kind: round(np.mean(hits), 3) for kind, hits in covered.items()}
    print(shares)
    assert min(shares.values()) >= 0.93
