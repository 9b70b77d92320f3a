"""Attacks on Bio-GAN, whose template is the generator's output."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.gan import descend
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, take
from faceveil.schemes import Records
from faceveil.schemes.bio_gan import BioGan

NEWTON_STEPS = 4


def invert_generator(scheme: BioGan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The generator is nearly linear. Solve its linearisation for the likeliest face, and linearise again there."""

    def solve(record: Records) -> Array:
        face, nudges = knowledge.mean, 1e-6 * np.eye(len(knowledge.mean))
        for _ in range(NEWTON_STEPS):
            output, *nudged = scheme.generate(record, np.vstack([face, face + nudges]))
            slopes = (np.array(nudged) - output) / 1e-6
            face = knowledge.likeliest(slopes @ slopes.T, slopes @ (record["template"] - output + face @ slopes))
        return face

    return np.array([solve(take(records, victim)) for victim in range(len(records["template"]))])


def output_preimage(scheme: BioGan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    return descend(scheme, records, knowledge, invert_generator(scheme, records, knowledge, rng))


ATTACKS = [Attack("inversion", "database", invert_generator), Attack("preimage", "database", output_preimage)]
