"""An interpretation of Ouda et al. 2010. Each word of the face's bits looks up one bit in a public random string."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each
from faceveil.schemes.base import Records, as_words, exposing
from faceveil.schemes.coded import Coded


@dataclass(frozen=True)
class BioEncoding(Coded):
    title = "BioEncoding"
    summary = "Maps each word of the features' bits to one bit, through a public random string."
    sources = ("ouda2010",)
    built_in_attacks = "faceveil.attacks.bioencoding:ATTACKS"
    exposes = exposing("template", database="string")
    choices = (
        *({"word_bits": bits, "copies": 1} for bits in (5, 4, 3)),
        *({"word_bits": 2, "copies": copies} for copies in (1, 2, 4, 8, 16)),
    )

    word_bits: int = 3

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        # A string has as many ones as zeros, since a constant string would accept anyone.
        strings = np.array([rng.permutation(2**self.word_bits) % 2 == 1 for rng in rngs])
        words = as_words(self.code(samples.mean(1)) > 0, self.word_bits)
        return {"template": np.take_along_axis(strings, words, 1), "string": strings}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        words = as_words(self.code(probes) > 0, self.word_bits)
        return np.vstack([self.compare(record["template"][None], record["string"][words]) for record in each(records)])
