"""The hetero-associative memory, which has rank one."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Linker
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.signs import face_with_signs, known_signs, oriented
from faceveil.core.arrays import Array, unit
from faceveil.schemes import Records
from faceveil.schemes.hetero import Hetero


def factorise_memory(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The memory leaves one sign open, and a face and its opposite are both accepted."""
    return face_with_signs(scheme, oriented(_memory_sums(records), known_signs(scheme, knowledge)), knowledge)


def recall_with_key(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    return face_with_signs(scheme, _memory_sums(records) * records["key"][:, :1], knowledge)


def memory_rows(scheme: Hetero, first: Records, second: Records) -> Array:
    return 1 - np.abs(unit(_memory_sums(first)) @ unit(_memory_sums(second)).T)


def _memory_sums(records: Records) -> Array:
    """The memory is (sum of the samples) x key, so any column is that sum, up to one sign."""
    return records["memory"][:, :, 0].astype(float)


ATTACKS = [
    Attack("inversion", "database", factorise_memory),
    Attack("known_key", "full_disclosure", recall_with_key),
    Linker("memory_rows", "database", memory_rows),
]
