"""What two-factor schemes share: a token selects the transform that a face goes through."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import ClassVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.random import Generator

from faceveil.core.arrays import Array, euclidean
from faceveil.schemes.base import TOKEN, Centred, Exposure, Records, exposing, hamming

type Key = list[Array]

KEY_CACHE_BYTES = 384 * 2**20  # in each process, of which a run on two cores has up to six
KEY_OVERHEAD_BYTES = 2**16  # so that small keys do not pile up by the million


@dataclass(frozen=True)
class TokenScheme(Centred, ABC):
    exposes: ClassVar[Exposure] = exposing("template", secret=[TOKEN])

    @abstractmethod
    def draw(self, length: int, rng: Generator) -> Key:
        """The random arrays of one transform."""

    @abstractmethod
    def transform(self, key: Key, vectors: Array) -> Array:
        """One template for each of vectors x features."""

    def template(self, key: Key, samples: Array) -> Array:
        """What is stored for one person's samples x features."""
        return self.transform(key, samples.mean(0, keepdims=True))[0]

    def compare(self, stored: Array, presented: Array) -> Array:
        """The Euclidean distance between real templates, and otherwise the share of unequal entries."""
        return (euclidean if stored.dtype.kind == "f" else hamming)(stored, presented)

    def issue_tokens(self, rngs: Sequence[Generator]) -> Array:
        """People x 4 words: the 128 bits that each person carries."""
        return np.array([rng.integers(2**32, size=4, dtype=np.uint32) for rng in rngs])

    def key(self, token: Array) -> Key:
        return _drawn(self, len(self.centre), tuple(token.tolist()))

    def keyed(self, records: Records) -> Iterator[tuple[Key, Array]]:
        """Each record's key and template."""
        for token, template in zip(records[TOKEN], records["template"], strict=True):
            yield self.key(token), template

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        tokens = self.issue_tokens(rngs)
        templates = [self.template(self.key(token), own) for token, own in zip(tokens, samples, strict=True)]
        return {"template": np.array(templates), TOKEN: tokens}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        templates = records["template"]
        if tokens is None:
            distances = np.empty((len(templates), len(probes)))
            for token, holders in _holders(records[TOKEN]):
                distances[holders] = self.compare(templates[holders], self.transform(self.key(token), probes))
            return distances
        presented = np.empty((len(probes), *templates.shape[1:]), templates.dtype)
        for token, holders in _holders(tokens):
            presented[holders] = self.transform(self.key(token), probes[holders])
        return self.compare(templates, presented)


def _holders(tokens: Array) -> Iterator[tuple[Array, list[int]]]:
    """Each distinct token, and the rows that hold it."""
    rows: dict[bytes, list[int]] = {}
    for row, token in enumerate(tokens):
        rows.setdefault(token.tobytes(), []).append(row)
    return ((tokens[holders[0]], holders) for holders in rows.values())


def _bytes_of(key: Key) -> int:
    return KEY_OVERHEAD_BYTES + sum(array.nbytes for array in key)


@cached(LRUCache(KEY_CACHE_BYTES, getsizeof=_bytes_of), lock=Lock())
def _drawn(scheme: TokenScheme, length: int, token: tuple[int, ...]) -> Key:
    """Drawing a key costs as much as using it hundreds of times, and scoring and attacks ask for each again."""
    return scheme.draw(length, np.random.default_rng(token))
