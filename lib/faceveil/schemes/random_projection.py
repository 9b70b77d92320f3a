"""An interpretation of Soliman 2019. The template is y = x M, with a random matrix M.

With several `sectors`, each part of the vector is projected by itself, as in Pillai 2010.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from faceveil.core.arrays import Array, orthonormal, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme

MOST_OUTPUTS = 2048


@dataclass(frozen=True)
class RandomProjection(TokenScheme):
    title = "Random projection"
    summary = "Multiplies the features by a random matrix that a token selects."
    sources: ClassVar[tuple[str, ...]] = ("soliman2019", "pillai2010")
    built_in_attacks = "faceveil.attacks.random_projection:ATTACKS"
    choices = choices_of("share", 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)

    share: float = 0.5  # The template has this many entries for each feature.
    sectors: int = 1

    def suits(self, length: int) -> bool:
        return self.share * length <= MOST_OUTPUTS

    def draw(self, length: int, rng: Generator) -> Key:
        if self.sectors > length:
            raise FaceveilError(
                f"random_projection cannot cut {length} features into {self.sectors} sectors: use fewer"
            )
        matrices = []
        for sector in np.array_split(np.arange(length), self.sectors):
            matrices.append(self.matrix(len(sector), max(1, round(self.share * len(sector))), rng))
        return [block_diag(*matrices)]

    def matrix(self, features: int, outputs: int, rng: Generator) -> Array:
        """Return the random features x outputs matrix of one sector."""
        return rng.standard_normal((features, outputs), np.float32) / outputs**0.5

    def transform(self, key: Key, vectors: Array) -> Array:
        return (vectors - self.centre).astype(np.float32) @ key[0]


@dataclass(frozen=True)
class Mrp(RandomProjection):
    """An interpretation of multispace random projections (Teoh 2007), which are BioHashing without its last step."""

    title = "MRP"
    summary = "Projects the features on an orthonormal basis that a token selects, and keeps only the direction."
    sources = ("teoh2007",)
    built_in_attacks = "faceveil.attacks.random_projection:INVERSIONS"
    choices = choices_of("share", 0.25, 0.5, 0.75, 0.9, 1.0)

    def matrix(self, features: int, outputs: int, rng: Generator) -> Array:
        return orthonormal(features, outputs, rng)

    def transform(self, key: Key, vectors: Array) -> Array:
        return unit(super().transform(key, vectors))
