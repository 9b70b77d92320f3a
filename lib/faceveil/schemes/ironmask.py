"""Kim et al. 2021: a random rotation takes the face to a sparse codeword, of which only a hash is kept."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, orthonormal, stack, unit
from faceveil.schemes.base import Centred, Choices, Exposure, Records, exposing, hamming


@dataclass(frozen=True)
class IronMask(Centred):
    title: ClassVar[str] = "IronMask"
    summary: ClassVar[str] = "Rotates the face onto a random sparse codeword, and keeps only that word's hash."
    exposes: ClassVar[Exposure] = exposing("template", database=["rotation"])
    fixed_threshold: ClassVar[float] = 0.5
    real_features_only: ClassVar[bool] = True
    choices: ClassVar[Choices] = [{"alpha": alpha} for alpha in (24, 20, 16, 14, 12, 10, 8, 6, 5, 4, 3, 2, 1)]

    alpha: int = 16  # nonzero entries of a codeword

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        faces = unit(samples.mean(1) - self.centre)
        return stack([self._enroll_one(face, rng) for face, rng in zip(faces, rngs, strict=True)])

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        centred = (probes - self.centre).astype(np.float32)
        rows = []
        for digest, rotation in zip(records["template"], records["rotation"], strict=True):
            rows.append(self.compare(digest[None], self.digests(self.decode(centred @ rotation.T))))
        return np.vstack(rows)

    def compare(self, stored: Array, presented: Array) -> Array:
        return np.ceil(hamming(stored, presented))

    def decode(self, rotated: Array) -> Array:
        """The nearest codewords: the signs of the alpha largest entries."""
        sizes, rank = np.abs(rotated), min(self.alpha, rotated.shape[-1])
        floor = np.sort(sizes)[..., -rank, None]
        return (rotated >= floor).astype(np.int8) - (rotated <= -floor)

    @staticmethod
    def digests(codewords: Array) -> Array:
        """Codewords x 32 bytes of SHA-256."""
        joined = b"".join([hashlib.sha256(codeword.tobytes()).digest() for codeword in codewords])
        return np.frombuffer(joined, np.uint8).reshape(len(codewords), -1)

    def _enroll_one(self, face: Array, rng: Generator) -> Records:
        codeword = self.decode(rng.standard_normal(len(face)))
        rotation = orthonormal(len(face), len(face), rng)
        mirror = unit(rotation @ face - unit(codeword.astype(float)))
        rotation -= 2 * np.outer(mirror, mirror @ rotation)
        return {"template": self.digests(codeword[None])[0], "rotation": rotation}
