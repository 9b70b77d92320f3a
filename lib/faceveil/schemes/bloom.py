"""An interpretation of Rathgeb et al. 2013. Each word of a block, XORed with a key, sets a bit of the block's filter.

The bits are first permuted under the key, which Gomez-Barrero et al. 2016 added so that records cannot be linked.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, flat
from faceveil.schemes.base import as_words
from faceveil.schemes.coded import Coded
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class Bloom(Coded, TokenScheme):
    title = "Bloom filters"
    summary = "Shuffles the features' bits under a token, and keeps each block's set of words."
    sources = ("rathgeb2013", "gomezbarrero2016")
    built_in_attacks = "faceveil.attacks.bloom:ATTACKS"
    choices = (
        {"word_bits": 5, "block_words": 8, "copies": 1},
        {"word_bits": 4, "block_words": 4, "copies": 1},
        {"word_bits": 3, "block_words": 3, "copies": 1},
        *({"word_bits": 3, "block_words": 2, "copies": copies} for copies in (1, 2, 4, 8, 16)),
    )

    word_bits: int = 4
    block_words: int = 4

    def draw(self, length: int, rng: Generator) -> Key:
        """Return the word that each block is XORed with, and the order into which the code's bits are shuffled."""
        length *= self.copies
        blocks = ceil(length / (self.word_bits * self.block_words))
        return [rng.integers(2**self.word_bits, size=blocks), rng.permutation(length)]

    def transform(self, key: Key, vectors: Array) -> Array:
        masks, order = key
        words = as_words((self.code(vectors) > 0).take(order, 1), self.word_bits)
        block = np.arange(words.shape[1]) // self.block_words
        filters = np.zeros((len(words), len(masks), 2**self.word_bits), bool)
        np.put_along_axis(flat(filters), block << self.word_bits | words ^ masks[block], True, 1)
        return filters

    def compare(self, stored: Array, presented: Array) -> Array:
        """Return the share of the set bits that only one of two filters has, averaged over the blocks."""
        filters = _packed(presented)
        set_bits = _count(filters)
        distances = []
        for record in _packed(stored):
            distances.append((_count(filters ^ record) / (set_bits + _count(record))).mean(-1))
        return np.array(distances, float)


def _packed(filters: Array) -> Array:
    """Return templates x bytes x blocks. With the blocks last, NumPy works on long rows."""
    return np.ascontiguousarray(np.packbits(filters, axis=-1).mT)


def _count(packed: Array) -> Array:
    """Return how many bits are set in each block."""
    return np.bitwise_count(packed).sum(-2, dtype=np.float32)
