"""The baseline, which stores the mean enrollment vector as it is, and matches by the Euclidean distance."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from faceveil.core.arrays import Array, euclidean
from faceveil.schemes.base import BaseScheme, Records, exposing


@dataclass(frozen=True)
class Unprotected(BaseScheme):
    exposes = exposing("template")
    title = "Unprotected"
    summary = "The baseline: the mean of a person's feature vectors, stored as it is."

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return {"template": samples.mean(1)}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        return euclidean(records["template"], probes)
