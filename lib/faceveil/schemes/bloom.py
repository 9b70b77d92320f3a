"""Rathgeb et al. 2013, interpreted: each word of a block, XOR a key, sets one bit of that block's filter.

The bits are first permuted under the key, which Gomez-Barrero et al. 2016 added so that records cannot be linked.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, flat
from faceveil.schemes.base import Choices
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class Bloom(TokenScheme):
    title: ClassVar[str] = "Bloom filters"
    summary: ClassVar[str] = "Shuffles the face's bits under a token, and keeps each block's set of words."
    choices: ClassVar[Choices] = [
        {"word_bits": bits, "block_words": words} for bits, words in ((5, 8), (4, 4), (3, 3), (3, 2))
    ]

    word_bits: int = 4
    block_words: int = 4

    def draw(self, length: int, rng: Generator) -> Key:
        """The word that each block is XORed with, and the order of the features."""
        blocks = -(-length // (self.word_bits * self.block_words))
        return [rng.integers(2**self.word_bits, size=blocks), rng.permutation(length)]

    def transform(self, key: Key, vectors: Array) -> Array:
        masks, order = key
        words = replace(self, centre=self.centre[order]).words(vectors.take(order, 1), self.word_bits)
        block = np.arange(words.shape[1]) // self.block_words
        filters = np.zeros((len(words), len(masks), 2**self.word_bits), bool)
        np.put_along_axis(flat(filters), block << self.word_bits | words ^ masks[block], True, 1)
        return filters

    def compare(self, stored: Array, presented: Array) -> Array:
        """The mean over blocks of the share of set bits that only one of the two filters has."""
        filters, ones = presented.astype(np.float32), np.ones(presented.shape[-1], np.float32)
        sizes = (filters @ ones).astype(float)
        distances = []
        for record in stored:
            both, shared = sizes + record.sum(-1), np.einsum("pbw,bw->pb", filters, record.astype(np.float32))
            distances.append(((both - 2 * shared) / both).mean(-1))
        return np.array(distances)
