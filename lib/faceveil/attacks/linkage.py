"""Linkers that suit any scheme. Each returns first x second distances between two batches of records."""

from typing import Any

import numpy as np

from faceveil.core.arrays import Array, euclidean, flat, unit
from faceveil.schemes import Records, Scheme
from faceveil.schemes.base import templates_of


def field_distance(scheme: Scheme, first: Records, second: Records) -> Array:
    """Return the angle between whole records, with each field weighing the same."""
    angles = []
    for name in first:
        left, right = (unit(flat(side[name]).astype(float)) for side in (first, second))
        angles.append(euclidean(left, right))
    return np.mean(angles, axis=0)


def matcher_distance(scheme: Any, first: Records, second: Records) -> Array:
    """Return the scheme's own distance between the records' templates."""
    return scheme.compare(templates_of(scheme, first), templates_of(scheme, second))
