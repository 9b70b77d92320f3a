"""What two-factor schemes share: a token selects the transform that a face goes through."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import TOKEN, Centred, Exposure, Records, exposing, hamming


@dataclass(frozen=True)
class TokenScheme(Centred, ABC):
    exposes: ClassVar[Exposure] = exposing("template", secret=[TOKEN])

    @abstractmethod
    def draw(self, length: int, rng: Generator) -> list[Array]:
        """The random arrays of one transform."""

    @abstractmethod
    def transform(self, key: list[Array], vectors: Array) -> Array:
        """One template for each vector."""

    def compare(self, stored: Array, presented: Array) -> Array:
        return hamming(stored, presented)

    def key(self, token: Array) -> list[Array]:
        return _drawn(self, len(self.centre), tuple(token))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        tokens = np.array([rng.integers(2**32, size=4, dtype=np.uint32) for rng in rngs])
        means = samples.mean(1, keepdims=True)
        templates = [self.transform(self.key(token), mean) for token, mean in zip(tokens, means, strict=True)]
        return {"template": np.concatenate(templates), TOKEN: tokens}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        if tokens is None:
            pairs = zip(records["template"], records[TOKEN], strict=True)
            return np.vstack([self.compare(one[None], self.transform(self.key(token), probes)) for one, token in pairs])
        presented = np.empty((len(probes), *records["template"].shape[1:]), records["template"].dtype)
        for token in np.unique(tokens, axis=0):
            own = (tokens == token).all(1)
            presented[own] = self.transform(self.key(token), probes[own])
        return self.compare(records["template"], presented)


@lru_cache(maxsize=1)  # a search asks one record again and again
def _drawn(scheme: TokenScheme, length: int, token: tuple[int, ...]) -> list[Array]:
    return scheme.draw(length, np.random.default_rng(token))
