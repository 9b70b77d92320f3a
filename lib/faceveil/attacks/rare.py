"""Estimate how many random guesses it takes to succeed, where that is far too many to try."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array

WALKERS = 128
SURVIVORS = 16
MOVES = 6
LOG2_LIMIT = 48


def log2_guesses(margin: Callable[[Array], Array], length: int, rng: Generator, limit: float = LOG2_LIMIT) -> float:
    """Return minus log2 of the chance that a standard normal vector has a positive margin, but at most `limit`.

    This is subset simulation (Au and Beck 2001). The best eighth of the walkers set a level, and spread out again by
    moves that keep the normal law and stay above it. So each level is eight times as rare as the last.

    Args:
        margin: from guesses x `length` values, it returns how near each guess is to success, which is above zero.
        length: how many normal values make one guess.
        rng: the source of the walkers and their moves.
        limit: the cost at which the estimate stops.
    """
    points = rng.standard_normal((WALKERS, length), np.float32)
    margins = margin(points)
    cost = 0.0
    stride = 0.6
    while cost < limit:
        level = np.sort(margins)[-SURVIVORS - 1]
        if level > 0 or (margins > 0).sum() == SURVIVORS:
            return min(limit, cost - np.log2(np.mean(margins > 0)))
        survivors = np.flatnonzero(margins > level)
        if not len(survivors):
            break
        cost += np.log2(WALKERS / len(survivors))
        parents = np.resize(survivors, WALKERS)
        points = points[parents]
        margins = margins[parents]
        for _ in range(MOVES):
            moved = (1 - stride**2) ** 0.5 * points + stride * rng.standard_normal(points.shape, np.float32)
            moved_margins = margin(moved)
            kept = moved_margins > level
            points[kept] = moved[kept]
            margins[kept] = moved_margins[kept]
            stride = min(0.95, stride * float(np.exp(kept.mean() - 0.35)))  # This keeps about a third of the moves.
    return limit
