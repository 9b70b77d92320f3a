"""An interpretation of Otroshi Shahreza et al. 2023. It binarises a random orthonormal ReLU network at its mean.

A dense random rotation of thousands of units takes seconds to draw, for every person. So each layer's rotation is a
product of random signs and cosine transforms. It is exactly orthonormal too, and a test holds it to the dense one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.fft import dct, idct

from faceveil.core.arrays import Array
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme

ROUNDS = 3
MOST_UNITS = 8192


@dataclass(frozen=True)
class MlpHash(TokenScheme):
    title = "MLP-Hash"
    summary = "Sends the features through a token's random network, and keeps which outputs are high."
    sources = ("otroshi2023",)
    built_in_attacks = "faceveil.attacks.mlp_hash:ATTACKS"
    choices = choices_of("width", 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)

    width: float = 2.0  # Each layer has this many units for each feature.
    layers: int = 3

    def suits(self, length: int) -> bool:
        return self.width * length <= MOST_UNITS

    def draw(self, length: int, rng: Generator) -> Key:
        """Return rounds x values of random signs for each layer. The first layer has room for all the features."""
        units = self._units(length)
        sizes = [max(length, units)] + [units] * (self.layers - 1)
        return [rng.choice(np.array([-1, 1], np.float32), (ROUNDS, size)) for size in sizes]

    def transform(self, key: Key, vectors: Array) -> Array:
        last = self.sums(key, (vectors - self.centre).astype(np.float32))[-1]
        return last > last.clip(min=0).mean(-1, keepdims=True)

    def sums(self, key: Key, centred: Array) -> list[Array]:
        """Return, for each layer, what its units hold before the ReLU."""
        sums = [rotate(key[0], centred)[..., : self._units(centred.shape[-1])]]
        for signs in key[1:]:
            sums.append(rotate(signs, sums[-1].clip(min=0)))
        return sums

    def _units(self, length: int) -> int:
        return max(2, round(self.width * length))


def rotate(signs: Array, vectors: Array) -> Array:
    """Return the vectors under the rotation that rounds x values of signs select. Zeros fill up shorter vectors."""
    for flips in signs:
        vectors = dct(vectors * flips[: vectors.shape[-1]], n=len(flips), norm="ortho", overwrite_x=True)
    return vectors


def rotate_back(signs: Array, vectors: Array) -> Array:
    """Undo `rotate`."""
    for flips in signs[::-1]:
        vectors = idct(vectors, n=len(flips), norm="ortho") * flips
    return vectors
