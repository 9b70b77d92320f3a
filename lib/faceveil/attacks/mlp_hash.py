"""MLP-Hash, for an attacker who holds the token."""

from functools import partial

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.directions import SHARPNESS, Slope, likeliest_direction, sign_mismatch, unit_spread
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.mlp_hash import MlpHash
from faceveil.schemes.token import Key

STEPS = 50


def fit_network(scheme: MlpHash, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The likeliest face that the token's network takes to the stored bits."""
    spread, directions = unit_spread(knowledge), []
    for layers, bits in scheme.keyed(records):
        start = 0.1 * rng.standard_normal(len(spread))
        directions.append(likeliest_direction(partial(_mismatch, layers, bits), spread, start, STEPS))
    return knowledge.face_towards(scheme.centre, np.array(directions))


def _mismatch(layers: Key, bits: Array, direction: Array) -> Slope:
    *hidden, last = MlpHash.sums(layers, direction)
    # Each ReLU halves the energy of a direction whose features have a variance of one.
    usual_size = (min(1, len(direction) / len(last)) / 2 ** len(hidden)) ** 0.5
    loss, slopes = sign_mismatch(last - last.clip(min=0).mean(), bits, SHARPNESS / usual_size)
    slopes -= slopes.mean() * (last > 0)
    for weights, sums in zip(layers[:0:-1], hidden[::-1], strict=True):
        slopes = (weights @ slopes) * (sums > 0)
    return loss, layers[0] @ slopes


ATTACKS = [Attack("inversion", "full_disclosure", fit_network)]
