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
    fixed_threshold: ClassVar[None] = None

    def fit(self, background: Array) -> Self:
        return self

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return {"template": samples.mean(1)}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        return euclidean(records["template"], probes)
