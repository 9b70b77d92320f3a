"""The interface that serves the sweep, the attacks, the store and a user's own class."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, flat

Records = Arrays  # axis 0 is people
Threat = Literal["template_only", "database", "full_disclosure"]
THREATS: tuple[Threat, ...] = ("template_only", "database", "full_disclosure")
Exposure = Mapping[Threat, Set[str]]
Choices = Sequence[Mapping[str, Any]]

TOKEN = "token"  # the field that a person carries, rather than the database


class Scheme(Protocol):
    """A frozen dataclass of its settings. docs/own-scheme.md lists what a scheme may add to this."""

    @property
    def exposes(self) -> Exposure:
        """The fields of a record that each attacker sees."""

    @property
    def fixed_threshold(self) -> float | None:
        """Set where a scheme only accepts (distance 0) or rejects (1)."""

    def fit(self, background: Array) -> Self:
        """Learn from other people's feature vectors, one in each row."""

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        """From people x samples x features, with one random generator for each person."""

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        """People x probes. Each probe comes with its own token or, without `tokens`, with the record's (stolen)."""


def exposing(template: str, *, database: Sequence[str] = (), secret: Sequence[str] = ()) -> Exposure:
    """What each threat sees, given the template's field, the rest of the record, and the tokens and keys."""
    return {
        "template_only": {template},
        "database": {template, *database},
        "full_disclosure": {template, *database, *secret},
    }


@dataclass(frozen=True)
class Centred:
    """For schemes that work on the difference from the average face, or on its signs."""

    fixed_threshold: ClassVar[float | None] = None
    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False, kw_only=True)

    def fit(self, background: Array) -> Self:
        return replace(self, centre=background.mean(0))

    def words(self, vectors: Array, width: int) -> Array:
        """The signs, read as numbers of `width` bits. Zeros fill up the last word."""
        bits = vectors > self.centre
        bits = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % width)])
        return bits.reshape(*bits.shape[:-1], -1, width) @ (1 << np.arange(width))


def hamming(stored: Array, presented: Array) -> Array:
    """The share of unequal entries, for each stored and each presented code."""
    presented = flat(presented)
    return np.array([(presented != code).mean(1) for code in flat(stored)])
