"""Index-of-Max hashing (Jin et al. 2018, the Gaussian variant): which of q projections is largest, m times."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Choices
from faceveil.schemes.token import TokenScheme


@dataclass(frozen=True)
class IndexOfMax(TokenScheme):
    choices: ClassVar[Choices] = [{"m": m} for m in (50, 100, 200, 300)]

    m: int = 300
    q: int = 16

    def draw(self, length: int, rng: Generator) -> list[Array]:
        return [rng.standard_normal((length, self.m * self.q), np.float32)]

    def transform(self, key: list[Array], vectors: Array) -> Array:
        projections = (vectors - self.centre).astype(np.float32) @ key[0]
        return projections.reshape(-1, self.m, self.q).argmax(-1).astype(np.min_scalar_type(self.q))
