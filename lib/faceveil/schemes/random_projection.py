"""Soliman 2019, interpreted: y = x M, with a random M. With `sectors`, part by part, as in Pillai 2010."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import Choices
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class RandomProjection(TokenScheme):
    title: ClassVar[str] = "Random projection"
    summary: ClassVar[str] = "Multiplies the face by a random matrix that a token selects."
    choices: ClassVar[Choices] = [{"share": share} for share in (0.25, 0.5, 0.75, 1.0)]

    share: float = 0.5  # outputs for each feature
    sectors: int = 1  # parts of the vector that are projected apart

    def draw(self, length: int, rng: Generator) -> Key:
        if self.sectors > length:
            raise FaceveilError(
                f"random_projection cannot cut {length} features into {self.sectors} sectors: use fewer"
            )
        sectors = np.array_split(np.arange(length), self.sectors)
        widths = [max(1, round(self.share * len(sector))) for sector in sectors]
        matrix, column = np.zeros((length, sum(widths))), 0
        for sector, width in zip(sectors, widths, strict=True):
            matrix[sector, column : column + width] = rng.standard_normal((len(sector), width)) / np.sqrt(width)
            column += width
        return [matrix]

    def transform(self, key: Key, vectors: Array) -> Array:
        return (vectors - self.centre) @ key[0]
