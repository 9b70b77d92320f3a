"""Soliman 2019, interpreted: y = x M, with a random M."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, euclidean
from faceveil.schemes.base import Choices
from faceveil.schemes.token import TokenScheme


@dataclass(frozen=True)
class RandomProjection(TokenScheme):
    choices: ClassVar[Choices] = [{"share": share} for share in (0.25, 0.5, 0.75, 1.0)]

    share: float = 0.5  # outputs for each feature

    def draw(self, length: int, rng: Generator) -> list[Array]:
        outputs = max(1, round(self.share * length))
        return [rng.standard_normal((length, outputs)) / np.sqrt(outputs)]

    def transform(self, key: list[Array], vectors: Array) -> Array:
        return (vectors - self.centre) @ key[0]

    def compare(self, stored: Array, presented: Array) -> Array:
        return euclidean(stored, presented)
