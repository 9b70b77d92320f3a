"""Rathgeb et al. 2013, interpreted: each word of a block, XOR a key, sets one bit of that block's filter."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Choices
from faceveil.schemes.token import TokenScheme


@dataclass(frozen=True)
class Bloom(TokenScheme):
    choices: ClassVar[Choices] = [
        {"word_bits": bits, "block_words": words} for bits, words in ((5, 8), (4, 4), (3, 3), (3, 2))
    ]

    word_bits: int = 4
    block_words: int = 4

    def draw(self, length: int, rng: Generator) -> list[Array]:
        return [rng.integers(2**self.word_bits, size=-(-length // (self.word_bits * self.block_words)))]

    def transform(self, key: list[Array], vectors: Array) -> Array:
        words = self.words(vectors, self.word_bits)
        block = np.arange(words.shape[1]) // self.block_words
        filters = np.zeros((len(words), len(key[0]), 2**self.word_bits), bool)
        filters[np.arange(len(words))[:, None], block, words ^ key[0][block]] = True
        return filters

    def compare(self, stored: Array, presented: Array) -> Array:
        return np.array([((one ^ presented).sum(-1) / (one.sum(-1) + presented.sum(-1))).mean(-1) for one in stored])
