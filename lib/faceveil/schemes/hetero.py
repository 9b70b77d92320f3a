"""An interpretation of Tarek et al. 2016. A hetero-associative memory recalls a random key from the face."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each
from faceveil.schemes.base import Records, bipolar, choices_of, exposing
from faceveil.schemes.coded import Coded

MOST_BITS = 512  # The memory grows with the square of this.


@dataclass(frozen=True)
class Hetero(Coded):
    title = "Associative memory"
    summary = "Masks the features' bits with a key that a stored memory recalls from them."
    sources = ("tarek2016",)
    built_in_attacks = "faceveil.attacks.hetero:ATTACKS"
    exposes = exposing("template", database="memory", secret="key")
    field_bits = MappingProxyType({"template": 1, "memory": 4})  # Four bits hold a sum of up to 15 samples' signs.
    choices = choices_of("copies", 1, 2, 4)

    def suits(self, length: int) -> bool:
        return self.copies * length <= MOST_BITS

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        return bipolar(np.array([rng.standard_normal(self.copies * samples.shape[-1]) for rng in rngs]))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        keys = self.keys(samples, rngs)
        sums = bipolar(self.code(samples)).sum(1, dtype=np.int16)
        return {"template": bipolar(sums) * keys, "memory": sums[:, :, None] * keys[:, None]}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        signs = bipolar(self.code(probes))
        cues = signs.astype(np.float32)
        rows = []
        for record in each(records):
            recalled_keys = bipolar(cues @ record["memory"].astype(np.float32))
            rows.append(self.compare(record["template"][None], signs * recalled_keys))
        return np.vstack(rows)
