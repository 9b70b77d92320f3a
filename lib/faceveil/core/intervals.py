"""Confidence intervals that resample people, since comparisons that share a person are not independent."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.scores import Scores

DRAWS = 200
TAIL = 0.025


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.low:.3f}% to {100 * self.high:.3f}%"


def resampled_people(people: int, seed: int) -> Array:
    """How often each person is in each draw. All splits and schemes share these, so that differences are paired."""
    return seeded(seed, "bootstrap").multinomial(people, np.full(people, 1 / people), DRAWS).astype(float)


def resampled_rates(scores: Scores, counts: Array, threshold: float) -> Arrays:
    """The `eer`, and the `fmr` and `fnmr` at the threshold, in each draw."""
    order = np.argsort(scores.distance)
    distance, claimed, owner = (column[order] for column in (scores.distance, scores.claimed, scores.owner))
    same = claimed == owner
    cuts = _cuts(distance, same, threshold)
    levels = cuts.searchsorted(distance)

    def accepted(chosen: Array, *people: Array) -> Array:
        """Draws x cuts: the weighted share of these comparisons at or below each cut."""
        level, members = levels[chosen], [side[chosen] for side in people]
        totals = np.array([np.bincount(level, _product(draw, members), len(cuts) + 1) for draw in counts]).cumsum(1)
        with np.errstate(invalid="ignore"):  # a draw may hold none of a small split's people
            return totals[:, :-1] / totals[:, -1:]

    fmr, fnmr = accepted(~same, claimed, owner), 1 - accepted(same, claimed)
    closest = np.abs(fmr - fnmr).argmin(1)[:, None]
    eer = np.take_along_axis((fmr + fnmr) / 2, closest, 1)[:, 0]
    if np.isnan(threshold):
        return {"eer": eer, "fmr": np.full_like(eer, np.nan), "fnmr": np.full_like(eer, np.nan)}
    return {"eer": eer, "fmr": fmr[:, cuts.searchsorted(threshold)], "fnmr": fnmr[:, cuts.searchsorted(threshold)]}


def rate_interval(
    rate: float, draws: Array, trials: int, *, variance_factor: float = 1, tail: float = TAIL
) -> Interval:
    """A 95% Clopper-Pearson interval, for as many independent trials as would spread like the draws.

    That is the method of Korn and Graubard 1998. Unlike percentiles, it does not collapse where no error was seen.
    """
    draws = draws[np.isfinite(draws)]
    if np.isnan(rate) or not len(draws):
        return Interval(np.nan, np.nan)
    size = (rate * (1 - rate) / draws.var() if 0 < rate < 1 and draws.var() > 0 else trials) / variance_factor
    errors = rate * size
    low = betaincinv(errors, size - errors + 1, tail) if rate > 0 else 0
    high = betaincinv(errors + 1, size - errors, 1 - tail) if rate < 1 else 1
    return Interval(float(low), float(high))


def difference_interval(first: Array, second: Array) -> Interval:
    differences = (first - second)[np.isfinite(first - second)]
    return Interval(*np.quantile(differences, [TAIL, 1 - TAIL])) if len(differences) else Interval(np.nan, np.nan)


def _product(draw: Array, members: list[Array]) -> Array:
    return draw[members[0]] if len(members) == 1 else draw[members[0]] * draw[members[1]]


def _cuts(distance: Array, same: Array, threshold: float) -> Array:
    """FNMR only moves at genuine distances, and a thousand quantiles follow FMR closely enough."""
    quantiles = distance[:: max(1, len(distance) // 1000)]
    cuts = np.r_[-np.inf, distance[same], np.nextafter(distance[same], -np.inf), quantiles, threshold]
    return np.unique(cuts[~np.isnan(cuts)])
