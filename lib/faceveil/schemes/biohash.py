"""BioHashing (Teoh 2004), which keeps the signs of a face's projections on a random orthonormal basis."""

from dataclasses import dataclass

from numpy.random import Generator

from faceveil.core.arrays import Array, orthonormal
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class BioHash(TokenScheme):
    title = "BioHash"
    summary = "Keeps the signs of random projections that a token selects."
    built_in_attacks = "faceveil.attacks.biohash:ATTACKS"
    choices = choices_of("share", 0.25, 0.5, 0.75, 1.0)

    share: float = 1.0  # The template has this many bits for each feature.

    def draw(self, length: int, rng: Generator) -> Key:
        return [orthonormal(length, max(1, round(self.share * length)), rng)]

    def transform(self, key: Key, vectors: Array) -> Array:
        return (vectors - self.centre).astype(key[0].dtype) @ key[0] > 0
