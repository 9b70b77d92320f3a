"""An interpretation of Zuo et al. 2008. It cuts the vector into rows, shifts each round, and adds them in pairs."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import choices_of
from faceveil.schemes.coded import Coded
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class Permutation(Coded, TokenScheme):
    title = "Row permutation"
    summary = "Cuts the features into rows, shifts them under a token, and adds or XORs them in pairs."
    sources = ("zuo2008",)
    built_in_attacks = "faceveil.attacks.permutation:ATTACKS"
    choices = choices_of("copies", 1, 2, 4, 8, 16)

    rows: int = 8
    on_bits: bool = field(default=False, repr=False)  # `fit` sets this for binary features, whose rows are XORed.

    def __post_init__(self) -> None:
        if self.rows % 2:
            raise FaceveilError(
                f"permutation setting rows cannot be {self.rows}: rows are paired, so use an even number"
            )

    def fit(self, background: Array) -> Self:
        on_bits = np.isin(background, [background.min(), background.max()]).all()
        return replace(super().fit(background), on_bits=bool(on_bits))

    def draw(self, length: int, rng: Generator) -> Key:
        """Return two arrays, which name the two values of the code that make up each entry of the template.

        The index past the last value stands for a zero that fills up the last rows.
        """
        length *= self.copies
        grid = np.arange(length + -length % self.rows).clip(max=length).reshape(self.rows, -1)
        width = grid.shape[1]
        shifted = np.take_along_axis(grid, (np.arange(width) + rng.integers(width, size=(self.rows, 1))) % width, 1)
        return list(rng.permutation(shifted).reshape(2, -1))

    def transform(self, key: Key, vectors: Array) -> Array:
        filled = np.pad(self.code(vectors), [(0, 0), (0, 1)])
        first = filled.take(key[0], 1)
        second = filled.take(key[1], 1)
        return (first > 0) ^ (second > 0) if self.on_bits else first + second
