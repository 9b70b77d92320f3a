"""Tarek et al. 2016, interpreted: a hetero-associative memory recalls a random key from the face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Centred, Exposure, Records, exposing, hamming


def bipolar(values: Array) -> Array:
    return 2 * (values > 0).astype(np.int8) - 1


@dataclass(frozen=True)
class Hetero(Centred):
    title: ClassVar[str] = "Hetero-associative memory"
    summary: ClassVar[str] = "Masks the face's bits with a key that a stored memory recalls from the face."
    exposes: ClassVar[Exposure] = exposing("template", database=["memory"], secret=["key"])
    field_bits: ClassVar[Mapping[str, int]] = {"template": 1, "memory": 4}  # sums of up to 15 samples' signs

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        """What enrollment with these generators discards."""
        return bipolar(np.array([rng.standard_normal(samples.shape[-1]) for rng in rngs]))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        keys, sums = self.keys(samples, rngs), bipolar(samples - self.centre).sum(1, dtype=np.int16)
        return {"template": bipolar(sums) * keys, "memory": sums[:, :, None] * keys[:, None]}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        signs = bipolar(probes - self.centre)
        cues, rows = signs.astype(np.float32), []
        for template, memory in zip(records["template"], records["memory"], strict=True):
            recalled_keys = bipolar(cues @ memory.astype(np.float32))
            rows.append(self.compare(template[None], signs * recalled_keys))
        return np.vstack(rows)

    def compare(self, stored: Array, presented: Array) -> Array:
        return hamming(stored, presented)
