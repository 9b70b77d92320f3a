"""Index-of-Max hashing, for an attacker who holds the token."""

from functools import partial

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.directions import SHARPNESS, Slope, likeliest_direction, unit_spread
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.iom import IndexOfMax

STEPS = 30


def fit_maxima(scheme: IndexOfMax, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The likeliest face whose largest projections are the stored ones."""
    spread, directions = unit_spread(knowledge), []
    for (matrix,), indices in scheme.keyed(records):
        mismatch = partial(_mismatch, matrix, indices)
        directions.append(likeliest_direction(mismatch, spread, np.zeros(len(spread)), STEPS))
    return knowledge.face_towards(scheme.centre, np.array(directions))


def _mismatch(matrix: Array, indices: Array, direction: Array) -> Slope:
    """The cross-entropy of a softmax over each code's projections."""
    scale, winners = SHARPNESS / len(direction) ** 0.5, (np.arange(len(indices)), indices)
    logits = (scale * direction @ matrix).reshape(len(indices), -1)
    logits -= logits.max(1, keepdims=True)
    weights = np.exp(logits.clip(min=-30))
    totals = weights.sum(1)
    slopes = weights / totals[:, None]
    slopes[winners] -= 1
    return (np.log(totals) - logits[winners]).sum(), scale * (matrix @ slopes.ravel())


ATTACKS = [Attack("inversion", "full_disclosure", fit_maxima)]
