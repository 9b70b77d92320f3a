"""Random projection, for an attacker who holds the token."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Linker
from faceveil.attacks.joint import jointly
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.linear import solve_systems
from faceveil.core.arrays import Array, euclidean
from faceveil.schemes import Records
from faceveil.schemes.random_projection import RandomProjection


def solve_linear(scheme: RandomProjection, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The template is a system of linear equations. Of its solutions, take the likeliest face."""
    return solve_jointly(scheme, [records], knowledge, rng)


def solve_jointly(scheme: RandomProjection, systems: Sequence[Records], knowledge: Knowledge, rng: Generator) -> Array:
    return solve_systems(scheme, lambda key: key[0], systems, knowledge)


def lengths(scheme: RandomProjection, first: Records, second: Records) -> Array:
    """A random projection roughly keeps a vector's length, and so that of each of its sectors."""
    starts = np.arange(scheme.sectors) * first["template"].shape[1] // scheme.sectors
    return euclidean(*(np.log(np.add.reduceat(side["template"] ** 2, starts, 1) + 1e-30) for side in (first, second)))


ATTACKS = [
    Attack("inversion", "full_disclosure", solve_linear),
    Linker("lengths", "template_only", lengths),
    jointly(solve_jointly),
]
