"""Confidence intervals that resample people, since comparisons that share a person are not independent.

Resampling only knows the errors that were seen. Where errors are rare, the people who make them may all be missing from
the group, so each upper limit also allows for one such person or pair more (after Fay and Feuer 1997).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.scores import Scores

DRAWS = 200
TAIL = 0.025
RATES = ("eer", "fmr", "fnmr")
EXACT_RANKS = 1500  # beyond these, every so many of the sorted comparisons stand for the others
UNSEEN_FAILURES = 0.4  # the share of their comparisons that the missing person or pair gets wrong


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.low:.3f}% to {100 * self.high:.3f}%"


def intervals(
    scores: Scores, threshold: float = np.nan, *, seed: int = 0, variance_factor: float = 1, tail: float = TAIL
) -> dict[str, Interval]:
    """Return the intervals of the `eer` of one set of scores, and of its `fmr` and `fnmr` at the threshold.

    `variance_factor` widens them, and `tail` is the chance of lying beyond each of an interval's two ends.
    """
    people = int(max(scores.claimed.max(), scores.owner.max())) + 1
    draws = resampled_rates(scores, resampled_people(people, seed), threshold)
    unseen = unseen_errors(scores)
    rates = {"eer": scores.eer} | scores.rates(threshold)._asdict()
    return {
        rate: rate_interval(rates[rate], draws[rate], unseen[rate], variance_factor=variance_factor, tail=tail)
        for rate in RATES
    }


@lru_cache(maxsize=1)
def resampled_people(people: int, seed: int) -> Array:
    """Return draws x people: how often each person is in each resampling of them all.

    All splits and schemes share these draws, so that their differences are paired.
    """
    return seeded(seed, "bootstrap").multinomial(people, np.full(people, 1 / people), DRAWS).astype(np.float32)


def resampled_rates(scores: Scores, counts: Array, threshold: float) -> Arrays:
    """Return the `eer`, and the `fmr` and `fnmr` at the threshold, for each row of `counts` (draws x people)."""
    same = scores.claimed == scores.owner
    genuine, genuine_weights = _telling_rows(np.flatnonzero(same), -scores.genuine)
    impostor, impostor_weights = _telling_rows(np.flatnonzero(~same), scores.impostor)
    genuine = genuine[::-1]
    genuine_weights = genuine_weights[::-1]

    # FNMR only moves at genuine distances, and a few hundred impostors follow FMR closely enough between them.
    steps = scores.distance[genuine]
    between = scores.distance[impostor[:: max(1, len(impostor) // 200)]]
    cuts = np.r_[np.unique(np.r_[-np.inf, steps, np.nextafter(steps, -np.inf), between]), threshold]

    def accepted(rows: Array, weights: Array) -> Array:
        """Return cuts x draws: the weighted share of these sorted comparisons at or below each cut."""
        totals = np.vstack([np.zeros(len(counts)), weights.cumsum(0, dtype=float)])
        with np.errstate(invalid="ignore"):  # a draw may hold none of a small split's people
            return totals[scores.distance[rows].searchsorted(cuts, "right")] / totals[-1]

    drawn = np.ascontiguousarray(counts.T)
    fnmr = 1 - accepted(genuine, genuine_weights * drawn[scores.claimed[genuine]])
    fmr = accepted(impostor, impostor_weights * drawn[scores.claimed[impostor]] * drawn[scores.owner[impostor]])
    closest = np.abs(fmr - fnmr)[:-1].argmin(0)  # the last cut is the threshold
    draws = np.arange(len(counts))
    unknown = np.nan if np.isnan(threshold) else 0
    return {"eer": (fmr + fnmr)[closest, draws] / 2, "fmr": fmr[-1] + unknown, "fnmr": fnmr[-1] + unknown}


def unseen_errors(scores: Scores) -> dict[str, float]:
    """Return how far each rate would rise with one more person who is often rejected, or two more look-alikes."""
    same = scores.claimed == scores.owner
    pairs = scores.claimed.astype(np.int64) * (int(scores.owner.max()) + 1) + scores.owner

    def rise(chosen: Array) -> float:
        sizes = np.unique(pairs[chosen], return_counts=True)[1]
        typical = (sizes**2).sum() / sizes.sum()  # the size of the group that a random comparison lies in
        return float(max(1, UNSEEN_FAILURES * typical) / sizes.sum())

    fnmr = rise(same)
    fmr = 2 * rise(~same)  # look-alikes match both ways round
    return {"eer": fnmr / 2, "fmr": fmr, "fnmr": fnmr}


def rate_interval(
    rate: float, draws: Array, unseen: float, *, variance_factor: float = 1, tail: float = TAIL
) -> Interval:
    """Return the interval of a rate, as the quantiles of beta distributions that spread like its resampled `draws`.

    The upper limit also allows for the `unseen` errors that `unseen_errors` gives for this rate.
    """
    draws = draws[np.isfinite(draws)]
    if np.isnan(rate) or not len(draws):
        return Interval(np.nan, np.nan)
    if rate > 0.5:  # here it is the successes that are rare
        low, high = rate_interval(1 - rate, draws, unseen, variance_factor=variance_factor, tail=tail)
        return Interval(1 - high, 1 - low)
    variance = max(draws.var(), rate * unseen / 4) * variance_factor
    low = _beta_quantile(rate, variance, tail) if rate > 0 else 0.0
    high = _beta_quantile(min(rate + unseen, 0.999), variance + unseen**2 * variance_factor, 1 - tail)
    return Interval(min(low, rate), max(high, rate))


def mean_of_draws(draws: Array) -> Array:
    """Average splits x draws over the splits. A draw that holds none of a split's people leaves that split out."""
    return np.ma.masked_invalid(draws).mean(0).filled(np.nan)


def difference_interval(difference: float, first: Array, second: Array, unseen: float) -> Interval:
    """Return the interval of the difference of two rates, from their draws of the same people."""
    differences = (first - second)[np.isfinite(first - second)]
    if not len(differences):
        return Interval(np.nan, np.nan)
    margin = float(ndtri(1 - TAIL) * np.sqrt(differences.var() + (unseen / 2) ** 2))
    return Interval(difference - margin, difference + margin)


def _beta_quantile(mean: float, variance: float, level: float) -> float:
    trials = max(mean * (1 - mean) / variance - 1, 1)
    return float(betaincinv(mean * trials, (1 - mean) * trials, level))


def _telling_rows(rows: Array, values: Array) -> tuple[Array, Array]:
    """Sort the rows by rising value, and keep ever fewer of them after the first `EXACT_RANKS`, where errors lie.

    Returns:
        The rows that are kept, and a column that says how many rows each of them stands for.
    """
    order = np.argsort(values, kind="stable")
    ranks = np.arange(1, len(rows) + 1)
    if len(rows) > 2 * EXACT_RANKS:
        ranks = np.unique(np.r_[ranks[:EXACT_RANKS], np.geomspace(EXACT_RANKS, len(rows), EXACT_RANKS).round()])
    return rows[order[ranks.astype(int) - 1]], np.diff(ranks, prepend=0).astype(np.float32)[:, None]
