"""IronMask (Kim et al. 2021). A random rotation takes the face to a sparse codeword, of which only a hash is kept."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each, orthonormal, stack, unit
from faceveil.schemes.base import Centred, Records, choices_of, exposing


@dataclass(frozen=True)
class IronMask(Centred):
    title = "IronMask"
    summary = "Rotates the features onto a random sparse codeword, and keeps only that word's hash."
    sources = ("kim2021",)
    built_in_attacks = "faceveil.attacks.ironmask:ATTACKS"
    exposes = exposing("template", database="rotation")
    fixed_threshold = 0.5
    real_features_only = True
    is_slow = True  # Each size draws a new rotation for every person.
    choices = choices_of("alpha", 24, 20, 16, 14, 12, 10, 8, 6, 5, 4, 3, 2, 1)
    published = MappingProxyType({"alpha": 16})

    alpha: int = 16  # A codeword has this many nonzero entries.

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        faces = unit(samples.mean(1) - self.centre)
        return stack([self._enroll_one(face, rng) for face, rng in zip(faces, rngs, strict=True)])

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        centred = (probes - self.centre).astype(np.float32)
        rows = []
        for record in each(records):
            digests = self.digests(self.decode(centred @ record["rotation"].T))
            rows.append(self.compare(record["template"][None], digests))
        return np.vstack(rows)

    def compare(self, stored: Array, presented: Array) -> Array:
        """Return 0 for hashes that are equal, and 1 for all others."""
        return np.ceil(super().compare(stored, presented))

    def decode(self, rotated: Array) -> Array:
        """Return the nearest codeword to each rotated face: the signs of its `alpha` largest entries, among zeros."""
        rank = min(self.alpha, rotated.shape[-1])
        floor = np.sort(np.abs(rotated))[..., -rank, None]
        return (rotated >= floor).astype(np.int8) - (rotated <= -floor)

    @staticmethod
    def digests(codewords: Array) -> Array:
        """Return codewords x 32 bytes: the SHA-256 of each codeword."""
        joined = b"".join([hashlib.sha256(codeword.tobytes()).digest() for codeword in codewords])
        return np.frombuffer(joined, np.uint8).reshape(len(codewords), -1)

    def _enroll_one(self, face: Array, rng: Generator) -> Records:
        """Draw a codeword and a rotation, and add the reflection that takes the rotated face onto that codeword."""
        codeword = self.decode(rng.standard_normal(len(face)))
        rotation = orthonormal(len(face), len(face), rng)
        mirror = unit(rotation @ face - unit(codeword.astype(float)))
        rotation -= 2 * np.outer(mirror, mirror @ rotation)
        return {"template": self.digests(codeword[None])[0], "rotation": rotation}


@dataclass(frozen=True)
class PublishedIronMask(IronMask):
    title = "IronMask as published"
    summary = "Is IronMask with the 16 nonzero entries that its authors propose, however many owners that rejects."
    choices = choices_of("alpha", 16)
