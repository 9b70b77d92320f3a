"""The baseline: the Euclidean distance to the mean enrollment vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from numpy.random import Generator

from faceveil.core.arrays import Array, euclidean
from faceveil.schemes.base import Exposure, Records, exposing


@dataclass(frozen=True)
class Unprotected:
    exposes: ClassVar[Exposure] = exposing("template")
    title: ClassVar[str] = "Unprotected"
    summary: ClassVar[str] = "The baseline: the mean of a person's feature vectors, stored as it is."
    fixed_threshold: ClassVar[None] = None

    def fit(self, background: Array) -> Self:
        return self

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return {"template": samples.mean(1)}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        return euclidean(records["template"], probes)
