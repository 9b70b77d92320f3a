"""Error rates as pure functions of two arrays of distances.

Smaller means more alike, a distance equal to the threshold is accepted, and tied distances move together.
"""

from bisect import bisect_left
from typing import Any, Literal, NamedTuple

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


def eer(*, genuine: ArrayLike, impostor: ArrayLike, similarity: bool = False) -> float:
    """The equal error rate: the mean of FMR and FNMR where they are closest, without interpolation.

    `genuine` and `impostor` are distances of any shape or, with `similarity=True`, scores where higher is more alike.
    """
    if similarity:
        genuine, impostor = -np.asarray(genuine, dtype=float), -np.asarray(impostor, dtype=float)
    return sum(_equal_error(genuine, impostor)[1]) / 2


def eer_threshold(*, genuine: ArrayLike, impostor: ArrayLike) -> float:
    return _equal_error(genuine, impostor)[0]


def rates(*, genuine: Array, impostor: Array, threshold: float) -> Rates:
    return Rates(float(np.mean(impostor <= threshold)), float(np.mean(genuine > threshold)))


def fmr_threshold(*, impostor: ArrayLike, fmr: float) -> float:
    """The largest threshold whose FMR does not exceed the target; NaN where too few comparisons measure it."""
    distances = _sorted("impostor", impostor)
    allowed = int(fmr * len(distances) + 1e-9)
    if allowed == 0:
        return np.nan
    return np.inf if allowed >= len(distances) else float(np.nextafter(distances[allowed], -np.inf))


def fnmr_at(*, genuine: Array, impostor: Array, fmr: float) -> float:
    threshold = fmr_threshold(impostor=impostor, fmr=fmr)
    return np.nan if np.isnan(threshold) else float(np.mean(genuine > threshold))


def curve(*, genuine: ArrayLike, impostor: ArrayLike) -> Curve:
    """Both rates at every threshold, from rejecting all to accepting all."""
    same, other = _sorted("genuine", genuine), _sorted("impostor", impostor)
    thresholds = np.r_[-np.inf, np.union1d(same, other)]
    accepted: list[Any] = [side.searchsorted(thresholds, "right") / len(side) for side in (other, same)]
    return Curve(thresholds, accepted[0], 1 - accepted[1])


def auc(*, positive: Array, negative: Array) -> float:
    """The chance that a positive scores above a negative, with ties counting half."""
    negative = np.sort(negative)
    return float(np.mean(negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right"))) / (
        2 * len(negative)
    )


def _sorted(name: str, distances: ArrayLike) -> Array:
    values = np.sort(np.asarray(distances, dtype=float), axis=None)
    if not len(values):
        raise FaceveilError(f"there are no {name} distances: an error rate needs at least one")
    if np.isnan(values[-1]):
        raise FaceveilError(f"the {name} distances hold NaN: remove those comparisons")
    return values


def _equal_error(genuine: ArrayLike, impostor: ArrayLike) -> tuple[float, Rates]:
    same, other = _sorted("genuine", genuine), _sorted("impostor", impostor)

    def errors(threshold: float, side: Literal["left", "right"]) -> tuple[int, int]:
        return int(other.searchsorted(threshold, side)), len(same) - int(same.searchsorted(threshold, side))

    def gap(threshold: float, side: Literal["left", "right"] = "right") -> int:
        false_matches, false_non_matches = errors(threshold, side)
        return false_matches * len(same) - false_non_matches * len(other)

    # FMR - FNMR only rises, so the closest point lies at its first crossing or just below.
    crossing = min(side[bisect_left(side, 0, key=gap)] for side in (same, other))
    below = -gap(crossing, "left") <= gap(crossing)
    false_matches, false_non_matches = errors(crossing, "left" if below else "right")
    threshold = np.nextafter(crossing, -np.inf) if below else crossing
    return float(threshold), Rates(false_matches / len(other), false_non_matches / len(same))
