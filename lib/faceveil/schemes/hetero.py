"""Tarek et al. 2016, interpreted: a hetero-associative memory recalls a random key from the face."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Centred, Exposure, Records, exposing, hamming


def bipolar(values: Array) -> Array:
    return np.where(values > 0, 1, -1).astype(np.int8)


@dataclass(frozen=True)
class Hetero(Centred):
    exposes: ClassVar[Exposure] = exposing("template", database=["memory"], secret=["key"])

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        """What enrollment with these generators discards."""
        return bipolar(np.array([rng.standard_normal(samples.shape[-1]) for rng in rngs]))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        keys, sums = self.keys(samples, rngs), bipolar(samples - self.centre).sum(1, dtype=np.int16)
        return {"template": bipolar(sums) * keys, "memory": sums[:, :, None] * keys[:, None]}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        signs = bipolar(probes - self.centre)
        presented = (signs * bipolar(signs.astype(np.float32) @ memory) for memory in records["memory"])
        return np.vstack(
            [self.compare(one[None], own) for one, own in zip(records["template"], presented, strict=True)]
        )

    def compare(self, stored: Array, presented: Array) -> Array:
        return hamming(stored, presented)
