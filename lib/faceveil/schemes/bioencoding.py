"""Ouda et al. 2010, interpreted: each word of the face's bits looks up one bit in a public random string."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Centred, Choices, Exposure, Records, exposing, hamming


@dataclass(frozen=True)
class BioEncoding(Centred):
    title: ClassVar[str] = "BioEncoding"
    summary: ClassVar[str] = "Maps each word of the face's bits to one bit, through a public random string."
    exposes: ClassVar[Exposure] = exposing("template", database=["string"])
    choices: ClassVar[Choices] = [{"word_bits": bits} for bits in (5, 4, 3, 2)]

    word_bits: int = 3

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        # Half ones and half zeros, since a constant string would accept anyone.
        strings = np.array([rng.permutation(2**self.word_bits) % 2 == 1 for rng in rngs])
        words = self.words(samples.mean(1), self.word_bits)
        return {"template": np.take_along_axis(strings, words, 1), "string": strings}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        words = self.words(probes, self.word_bits)
        pairs = zip(records["template"], records["string"], strict=True)
        return np.vstack([self.compare(template[None], string[words]) for template, string in pairs])

    def compare(self, stored: Array, presented: Array) -> Array:
        return hamming(stored, presented)
