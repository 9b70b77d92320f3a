"""An interpretation of Otroshi Shahreza et al. 2023. It binarises a random orthonormal ReLU network at its mean."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, orthonormal
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class MlpHash(TokenScheme):
    title = "MLP-Hash"
    summary = "Sends the face through a token's random network, and keeps which outputs are high."
    built_in_attacks = "faceveil.attacks.mlp_hash:ATTACKS"
    choices = choices_of("width", 0.5, 1.0, 1.5, 2.0)

    width: float = 2.0  # Each layer has this many units for each feature.
    layers: int = 3

    def draw(self, length: int, rng: Generator) -> Key:
        units = max(2, round(self.width * length))
        sizes = [length] + [units] * (self.layers - 1)
        return [orthonormal(size, units, rng) if size >= units else orthonormal(units, size, rng).T for size in sizes]

    def transform(self, key: Key, vectors: Array) -> Array:
        last = self.sums(key, (vectors - self.centre).astype(np.float32))[-1]
        return last > last.clip(min=0).mean(-1, keepdims=True)

    @staticmethod
    def sums(key: Key, centred: Array) -> list[Array]:
        """Return, for each layer, what its units hold before the ReLU."""
        sums = [centred @ key[0]]
        for weights in key[1:]:
            sums.append(sums[-1].clip(min=0) @ weights)
        return sums
