"""Attacks on Bloom filters. With a stolen token they put the words in order, and without one they try to link."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from faceveil.attacks.base import Attack, Linker
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.signs import face_with_words, in_words, word_beliefs
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.base import TOKEN
from faceveil.schemes.bloom import Bloom


def arrange_words(scheme: Bloom, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """A filter and its key give away a block's words. Only their order is left to guess, and any order is accepted."""
    masks, orders = map(np.array, zip(*map(scheme.key, records[TOKEN]), strict=True))
    present = np.take_along_axis(records["template"], np.arange(2**scheme.word_bits) ^ masks[..., None], -1)
    layout = in_words(orders, scheme.word_bits)
    block = np.arange(layout.shape[1]) // scheme.block_words
    beliefs = word_beliefs(scheme, layout, present[:, block], knowledge)
    words = beliefs.argmax(-1)
    for victim, number in np.ndindex(masks.shape):
        # Each word of a filter must appear somewhere in its block, so give each the place where it is likeliest.
        start = number * scheme.block_words
        needed = np.flatnonzero(present[victim, number])
        in_block = beliefs[victim, start : start + scheme.block_words]
        places, chosen = linear_sum_assignment(in_block[:, needed], maximize=True)
        words[victim, start + places] = needed[chosen]
    return face_with_words(scheme, layout, words, beliefs, knowledge)


def best_key(scheme: Bloom, first: Records, second: Records) -> Array:
    """Try every XOR on each block. If the bits were not permuted, two keys would differ by no more than that."""
    words = np.arange(2**scheme.word_bits)
    ones, others = (side["template"].transpose(1, 0, 2).astype(np.float32) for side in (first, second))
    shared = np.max([ones[..., words ^ key] @ others.mT for key in words], axis=0)
    return (1 - 2 * shared / (ones.sum(-1)[:, :, None] + others.sum(-1)[:, None])).mean(0)


def bit_counts(scheme: Bloom, first: Records, second: Records) -> Array:
    """Return how much each two records differ in how alike their words are.

    No permutation or XOR changes how lopsided a face's bits are, and a lopsided face's words resemble each other.
    """
    words = np.arange(2**scheme.word_bits)
    differing_bits = np.bitwise_count(words ^ words[:, None]).astype(np.float32)
    spreads = [(side["template"] @ differing_bits * side["template"]).mean((1, 2)) for side in (first, second)]
    return np.abs(np.subtract.outer(*spreads))


ATTACKS = [
    Attack("inversion", "full_disclosure", arrange_words),
    Linker("best_key", "template_only", best_key),
    Linker("bit_counts", "template_only", bit_counts),
]
