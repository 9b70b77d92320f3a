"""Linkers: how far apart two records seem to an attacker who wants to know if they are one person's."""

from typing import Any

import numpy as np

from faceveil.attacks.bits import allowed_words, memory_sums
from faceveil.attacks.gan import left_factor
from faceveil.core.arrays import Array, euclidean, flat, unit
from faceveil.schemes import Records, Scheme
from faceveil.schemes.bioencoding import BioEncoding
from faceveil.schemes.bloom import Bloom
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.hetero import Hetero


def field_distance(scheme: Scheme, first: Records, second: Records) -> Array:
    """The angle between whole records, with each field weighing the same."""
    return np.mean(
        [euclidean(*(unit(flat(side[name]).astype(float)) for side in (first, second))) for name in first], 0
    )


def matcher_distance(scheme: Any, first: Records, second: Records) -> Array:
    return scheme.compare(first["template"], second["template"])


def column_space(scheme: GanRp, first: Records, second: Records) -> Array:
    """Whatever the key, the columns of T = R H span those of R."""
    left, right = (left_factor(side["template"], scheme.o) for side in (first, second))
    overlap = np.array([((one.T @ right) ** 2).sum((1, 2)) for one in left])
    return 1 - overlap / np.outer(*(np.linalg.norm(side.mT @ side, axis=(1, 2)) for side in (left, right)))


def best_key(scheme: Bloom, first: Records, second: Records) -> Array:
    """Two keys differ by one XOR in each block, and there are few enough to try them all."""
    words = np.arange(2**scheme.word_bits)
    ones, others = (side["template"].transpose(1, 0, 2).astype(np.float32) for side in (first, second))
    shared = np.max([ones[..., words ^ key] @ others.mT for key in words], axis=0)
    return (1 - 2 * shared / (ones.sum(-1)[:, :, None] + others.sum(-1)[:, None])).mean(0)


def common_words(scheme: BioEncoding, first: Records, second: Records) -> Array:
    """One person's two records must allow some of the same words at most places."""
    ones, others = (allowed_words(side).transpose(1, 0, 2).astype(np.float32) for side in (first, second))
    return -np.log((ones @ others.mT) / 2 ** (scheme.word_bits - 2) + 0.5).mean(0)


def memory_rows(scheme: Hetero, first: Records, second: Records) -> Array:
    return 1 - np.abs(unit(memory_sums(first)) @ unit(memory_sums(second)).T)
