"""BioHash, for an attacker who holds the token."""

from functools import partial

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.directions import Slope, likeliest_direction, sign_mismatch, unit_spread
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.biohash import BioHash

STEPS = 30


def fit_signs(scheme: BioHash, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The likeliest face whose projections have the stored signs."""
    spread, directions = unit_spread(knowledge), []
    for (basis,), bits in scheme.keyed(records):
        directions.append(likeliest_direction(partial(_mismatch, basis, bits), spread, np.zeros(len(spread)), STEPS))
    return knowledge.face_towards(scheme.centre, np.array(directions))


def _mismatch(basis: Array, bits: Array, direction: Array) -> Slope:
    loss, slopes = sign_mismatch(direction @ basis, bits)
    return loss, basis @ slopes


ATTACKS = [Attack("inversion", "full_disclosure", fit_signs)]
