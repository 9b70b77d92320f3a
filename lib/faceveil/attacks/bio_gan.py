"""Attacks on Bio-GAN, whose template is the generator's output."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.gan import preimage_from
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, each
from faceveil.schemes import Records
from faceveil.schemes.bio_gan import BioGan

NEWTON_STEPS = 4
NUDGE = 1e-6  # Slopes are measured over a step of this size.


def invert_generator(scheme: BioGan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Solve the generator's linearisation for the likeliest face, and linearise again there. It is nearly linear."""
    nudges = NUDGE * np.eye(knowledge.length)
    faces = []
    for record in each(records):
        face = knowledge.mean
        for _ in range(NEWTON_STEPS):
            output, *nudged = scheme.generate(record, np.vstack([face, face + nudges]))
            slopes = (np.array(nudged) - output) / NUDGE
            face = knowledge.likeliest(slopes @ slopes.T, slopes @ (record["template"] - output + face @ slopes))
        faces.append(face)
    return np.array(faces)


INVERSION = Attack("inversion", "database", invert_generator)
ATTACKS = [INVERSION, preimage_from(INVERSION)]
