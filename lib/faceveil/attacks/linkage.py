"""Linkers that suit any scheme: how far apart two records seem to someone who asks if they are one person's."""

from typing import Any

import numpy as np

from faceveil.core.arrays import Array, euclidean, flat, unit
from faceveil.schemes import Records, Scheme
from faceveil.schemes.base import templates_of


def field_distance(scheme: Scheme, first: Records, second: Records) -> Array:
    """The angle between whole records, with each field weighing the same."""
    angles = []
    for name in first:
        left, right = (unit(flat(side[name]).astype(float)) for side in (first, second))
        angles.append(euclidean(left, right))
    return np.mean(angles, axis=0)


def matcher_distance(scheme: Any, first: Records, second: Records) -> Array:
    return scheme.compare(templates_of(scheme, first), templates_of(scheme, second))
