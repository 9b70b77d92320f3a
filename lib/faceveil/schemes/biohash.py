"""Teoh 2004: the signs of projections on a random orthonormal basis."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from faceveil.core.arrays import Array, orthonormal
from faceveil.schemes.base import Choices
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class BioHash(TokenScheme):
    title: ClassVar[str] = "BioHash"
    summary: ClassVar[str] = "Keeps the signs of random projections that a token selects."
    choices: ClassVar[Choices] = [{"share": share} for share in (0.25, 0.5, 0.75, 1.0)]

    share: float = 1.0  # bits for each feature

    def draw(self, length: int, rng: Generator) -> Key:
        return [orthonormal(length, max(1, round(self.share * length)), rng)]

    def transform(self, key: Key, vectors: Array) -> Array:
        return (vectors - self.centre).astype(key[0].dtype) @ key[0] > 0
