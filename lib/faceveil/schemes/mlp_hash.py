"""Otroshi Shahreza et al. 2023, interpreted: a random orthonormal ReLU network, binarised at its mean output."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, orthonormal
from faceveil.schemes.base import Choices
from faceveil.schemes.gan import Tensor
from faceveil.schemes.token import TokenScheme


@dataclass(frozen=True)
class MlpHash(TokenScheme):
    choices: ClassVar[Choices] = [{"width": width} for width in (0.5, 1.0, 1.5, 2.0)]

    width: float = 2.0  # units for each feature
    layers: int = 3

    def draw(self, length: int, rng: Generator) -> list[Array]:
        units = max(2, round(self.width * length))
        sizes = [length] + [units] * (self.layers - 1)
        return [orthonormal(size, units, rng) if size >= units else orthonormal(units, size, rng).T for size in sizes]

    def transform(self, key: list[Array], vectors: Array) -> Array:
        return self.margins(key, (vectors - self.centre).astype(np.float32)) > 0

    @staticmethod
    def margins(key: list[Tensor], centred: Tensor) -> Tensor:
        """How far each unit of the last layer lies above that layer's mean output."""
        for weights in key:
            summed = centred @ weights
            centred = summed.clip(min=0)
        return summed - centred.mean(-1)[..., None]
