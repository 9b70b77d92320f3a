"""An interpretation of Ouda et al. 2010. Each word of the face's bits looks up one bit in a public random string."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each
from faceveil.schemes.base import Centred, Records, as_words, choices_of, exposing


@dataclass(frozen=True)
class BioEncoding(Centred):
    title = "BioEncoding"
    summary = "Maps each word of the face's bits to one bit, through a public random string."
    built_in_attacks = "faceveil.attacks.bioencoding:ATTACKS"
    exposes = exposing("template", database="string")
    choices = choices_of("word_bits", 5, 4, 3, 2)

    word_bits: int = 3

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        # A string has as many ones as zeros, since a constant string would accept anyone.
        strings = np.array([rng.permutation(2**self.word_bits) % 2 == 1 for rng in rngs])
        words = as_words(samples.mean(1) > self.centre, self.word_bits)
        return {"template": np.take_along_axis(strings, words, 1), "string": strings}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        words = as_words(probes > self.centre, self.word_bits)
        return np.vstack([self.compare(record["template"][None], record["string"][words]) for record in each(records)])
