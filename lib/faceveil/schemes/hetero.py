"""An interpretation of Tarek et al. 2016. A hetero-associative memory recalls a random key from the face."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each
from faceveil.schemes.base import Centred, Records, bipolar, exposing


@dataclass(frozen=True)
class Hetero(Centred):
    title = "Hetero-associative memory"
    summary = "Masks the face's bits with a key that a stored memory recalls from the face."
    built_in_attacks = "faceveil.attacks.hetero:ATTACKS"
    exposes = exposing("template", database="memory", secret="key")
    field_bits = MappingProxyType({"template": 1, "memory": 4})  # Four bits hold a sum of up to 15 samples' signs.

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        return bipolar(np.array([rng.standard_normal(samples.shape[-1]) for rng in rngs]))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        keys = self.keys(samples, rngs)
        sums = bipolar(samples - self.centre).sum(1, dtype=np.int16)
        return {"template": bipolar(sums) * keys, "memory": sums[:, :, None] * keys[:, None]}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        signs = bipolar(probes - self.centre)
        cues = signs.astype(np.float32)
        rows = []
        for record in each(records):
            recalled_keys = bipolar(cues @ record["memory"].astype(np.float32))
            rows.append(self.compare(record["template"][None], signs * recalled_keys))
        return np.vstack(rows)
