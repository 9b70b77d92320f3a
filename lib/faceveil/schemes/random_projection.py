"""An interpretation of Soliman 2019. The template is y = x M, with a random matrix M.

With several `sectors`, each part of the vector is projected by itself, as in Pillai 2010.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class RandomProjection(TokenScheme):
    title = "Random projection"
    summary = "Multiplies the face by a random matrix that a token selects."
    built_in_attacks = "faceveil.attacks.random_projection:ATTACKS"
    choices = choices_of("share", 0.25, 0.5, 0.75, 1.0)

    share: float = 0.5  # The template has this many entries for each feature.
    sectors: int = 1

    def draw(self, length: int, rng: Generator) -> Key:
        if self.sectors > length:
            raise FaceveilError(
                f"random_projection cannot cut {length} features into {self.sectors} sectors: use fewer"
            )
        matrices = []
        for sector in np.array_split(np.arange(length), self.sectors):
            width = max(1, round(self.share * len(sector)))
            matrices.append(rng.standard_normal((len(sector), width)) / np.sqrt(width))
        return [block_diag(*matrices)]

    def transform(self, key: Key, vectors: Array) -> Array:
        return (vectors - self.centre) @ key[0]
