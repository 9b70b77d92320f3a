"""How many random guesses it takes to succeed, where that is far too many to try."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array

WALKERS, SURVIVORS, MOVES = 128, 16, 6
LOG2_LIMIT = 48


def log2_guesses(margin: Callable[[Array], Array], length: int, rng: Generator, limit: float = LOG2_LIMIT) -> float:
    """Minus log2 of the chance that a standard normal vector has a positive margin; `limit` if it is at least that.

    This is subset simulation (Au and Beck 2001). The best eighth of the walkers set a level, and spread out again by
    moves that keep the normal law and stay above it. So each level is eight times as rare as the last.
    """
    points = rng.standard_normal((WALKERS, length), np.float32)
    margins, cost, stride = margin(points), 0.0, 0.6
    while cost < limit:
        level = np.sort(margins)[-SURVIVORS - 1]
        if level > 0 or (margins > 0).sum() == SURVIVORS:
            return min(limit, cost - np.log2(np.mean(margins > 0)))
        survivors = np.flatnonzero(margins > level)
        if not len(survivors):
            break
        cost += np.log2(WALKERS / len(survivors))
        points, margins = (values[np.resize(survivors, WALKERS)] for values in (points, margins))
        for _ in range(MOVES):
            moved = (1 - stride**2) ** 0.5 * points + stride * rng.standard_normal(points.shape, np.float32)
            moved_margins = margin(moved)
            kept = moved_margins > level
            points[kept], margins[kept] = moved[kept], moved_margins[kept]
            stride = min(0.95, stride * float(np.exp(kept.mean() - 0.35)))  # so that about a third of moves are kept
    return limit
