"""An interpretation of Rathgeb et al. 2013. Each word of a block, XORed with a key, sets a bit of the block's filter.

The bits are first permuted under the key, which Gomez-Barrero et al. 2016 added so that records cannot be linked.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, flat
from faceveil.schemes.base import as_words
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class Bloom(TokenScheme):
    title = "Bloom filters"
    summary = "Shuffles the face's bits under a token, and keeps each block's set of words."
    built_in_attacks = "faceveil.attacks.bloom:ATTACKS"
    choices = (
        {"word_bits": 5, "block_words": 8},
        {"word_bits": 4, "block_words": 4},
        {"word_bits": 3, "block_words": 3},
        {"word_bits": 3, "block_words": 2},
    )

    word_bits: int = 4
    block_words: int = 4

    def draw(self, length: int, rng: Generator) -> Key:
        """Return the word that each block is XORed with, and the order into which the features are shuffled."""
        blocks = ceil(length / (self.word_bits * self.block_words))
        return [rng.integers(2**self.word_bits, size=blocks), rng.permutation(length)]

    def transform(self, key: Key, vectors: Array) -> Array:
        masks, order = key
        words = as_words((vectors > self.centre).take(order, 1), self.word_bits)
        block = np.arange(words.shape[1]) // self.block_words
        filters = np.zeros((len(words), len(masks), 2**self.word_bits), bool)
        np.put_along_axis(flat(filters), block << self.word_bits | words ^ masks[block], True, 1)
        return filters

    def compare(self, stored: Array, presented: Array) -> Array:
        """Return the share of the set bits that only one of two filters has, averaged over the blocks."""
        filters = presented.astype(np.float32)
        set_bits = np.einsum("pbw->pb", filters).astype(float)  # On so short an axis, this is quicker than `sum`.
        distances = []
        for record in stored:
            total = set_bits + record.sum(-1)
            shared = np.einsum("pbw,bw->pb", filters, record.astype(np.float32))
            distances.append(((total - 2 * shared) / total).mean(-1))
        return np.array(distances)
