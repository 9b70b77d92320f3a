"""Attacks on the hetero-associative memory, which has rank one."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Linker
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.signs import face_with_signs, known_signs, oriented
from faceveil.core.arrays import Array, unit
from faceveil.schemes import Records
from faceveil.schemes.hetero import Hetero


def factorise_memory(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Read the face's signs off the memory. That leaves one sign open, but a face and its opposite both pass."""
    return face_with_signs(scheme, oriented(_memory_sums(records), known_signs(scheme, knowledge)), knowledge)


def recall_with_key(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Read the face's signs off the memory, and settle the open sign with the key."""
    return face_with_signs(scheme, _memory_sums(records) * records["key"][:, :1], knowledge)


def memory_rows(scheme: Hetero, first: Records, second: Records) -> Array:
    """Compare the sums of samples that two memories hold, whatever their signs."""
    return 1 - np.abs(unit(_memory_sums(first)) @ unit(_memory_sums(second)).T)


def _memory_sums(records: Records) -> Array:
    """Return each memory's first column. A memory is (sum of the samples) x key, so that is the sum, up to a sign."""
    return records["memory"][:, :, 0].astype(float)


ATTACKS = [
    Attack("inversion", "database", factorise_memory),
    Attack("known_key", "full_disclosure", recall_with_key),
    Linker("memory_rows", "database", memory_rows),
]
