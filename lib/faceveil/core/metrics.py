"""Error rates as pure functions of two arrays of distances.

Smaller means more alike, a distance equal to the threshold is accepted, and tied distances move together.
"""

import warnings
from bisect import bisect_left
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError


class Rates(NamedTuple):
    fmr: float
    fnmr: float


class Estimate(NamedTuple):
    """A measured rate, with its 95% interval."""

    value: float
    low: float
    high: float


class Curve(NamedTuple):
    thresholds: Array
    fmr: Array
    fnmr: Array


def eer(*, genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the equal error rate: the mean of FMR and FNMR where they are closest, without interpolation."""
    return sum(_equal_error(genuine, impostor)[1]) / 2


def eer_of_scores(*, genuine: ArrayLike, impostor: ArrayLike, similarity: bool = False) -> float:
    """Return the equal error rate of a matcher's scores. This is `faceveil.eer`.

    Args:
        genuine: the scores of probes against their owners' records, in any shape.
        impostor: the scores of probes against other people's records, in any shape.
        similarity: whether higher scores are more alike. By default the scores are distances.
    """
    sign = -1 if similarity else 1
    rate = eer(genuine=sign * np.asarray(genuine, dtype=float), impostor=sign * np.asarray(impostor, dtype=float))
    luck = 1.5 / np.sqrt(min(np.size(genuine), np.size(impostor)))  # three standard errors of a rate near one half
    if rate > 0.5 + min(luck, 0.2):
        cure = "leave out similarity=True if lower" if similarity else "pass similarity=True if higher"
        warnings.warn(f"an EER of {rate:.0%} is worse than guessing: {cure} scores are more alike", stacklevel=2)
    return rate


def eer_threshold(*, genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the threshold at which FMR and FNMR are closest."""
    return _equal_error(genuine, impostor)[0]


def rates(*, genuine: Array, impostor: Array, threshold: float) -> Rates:
    """Return the share of impostors that this threshold accepts, and the share of genuine probes that it rejects."""
    return Rates(float(np.mean(impostor <= threshold)), float(np.mean(genuine > threshold)))


def fmr_threshold(*, impostor: ArrayLike, fmr: float) -> float:
    """Return the largest threshold whose FMR is at most `fmr`, or NaN if there are too few impostors to show it."""
    distances = _sorted("impostor", impostor)
    allowed = int(fmr * len(distances) + 1e-9)
    if allowed == 0:
        return np.nan
    return np.inf if allowed >= len(distances) else float(np.nextafter(distances[allowed], -np.inf))


def fnmr_at(*, genuine: Array, impostor: Array, fmr: float) -> float:
    """Return the FNMR at the threshold for this FMR, or NaN if there are too few impostors to show that FMR."""
    threshold = fmr_threshold(impostor=impostor, fmr=fmr)
    return np.nan if np.isnan(threshold) else float(np.mean(genuine > threshold))


def curve(*, genuine: ArrayLike, impostor: ArrayLike) -> Curve:
    """Return both rates at every threshold, from one that rejects everyone to one that accepts everyone."""
    same = _sorted("genuine", genuine)
    other = _sorted("impostor", impostor)
    thresholds = np.r_[-np.inf, np.union1d(same, other)]
    fmr = other.searchsorted(thresholds, "right") / len(other)
    fnmr = 1 - same.searchsorted(thresholds, "right") / len(same)
    return Curve(thresholds, fmr, fnmr)


def auc(*, positive: Array, negative: Array) -> float:
    """Return the chance that a positive scores above a negative, with ties counting half."""
    negative = np.sort(negative)
    below = negative.searchsorted(positive, "left")
    below_or_tied = negative.searchsorted(positive, "right")
    return float(np.mean(below + below_or_tied)) / (2 * len(negative))


def _sorted(name: str, distances: ArrayLike) -> Array:
    """Return the distances sorted in one row. An error calls them by `name` if they are unusable."""
    values = np.sort(np.asarray(distances, dtype=float), axis=None)
    if not len(values):
        raise FaceveilError(f"there are no {name} distances: an error rate needs at least one")
    if np.isnan(values[-1]):
        raise FaceveilError(f"the {name} distances hold NaN: remove those comparisons")
    return values


def _equal_error(genuine: ArrayLike, impostor: ArrayLike) -> tuple[float, Rates]:
    """Return the threshold at which FMR and FNMR are closest, and both rates there."""
    same = _sorted("genuine", genuine)
    other = _sorted("impostor", impostor)

    def errors(threshold: float, side: Literal["left", "right"]) -> tuple[int, int]:
        """Count the false matches and false non-matches at a threshold ("right"), or just below it ("left")."""
        return int(other.searchsorted(threshold, side)), len(same) - int(same.searchsorted(threshold, side))

    def gap(threshold: float, side: Literal["left", "right"] = "right") -> int:
        """Return FMR - FNMR, scaled to a whole number so that no rounding decides a tie."""
        false_matches, false_non_matches = errors(threshold, side)
        return false_matches * len(same) - false_non_matches * len(other)

    # FMR - FNMR only rises, so the closest point lies at its first crossing or just below.
    crossing = min(side[bisect_left(side, 0, key=gap)] for side in (same, other))
    below = -gap(crossing, "left") <= gap(crossing)
    false_matches, false_non_matches = errors(crossing, "left" if below else "right")
    threshold = np.nextafter(crossing, -np.inf) if below else crossing
    return float(threshold), Rates(false_matches / len(other), false_non_matches / len(same))
