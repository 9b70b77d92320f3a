"""The interface that serves the benchmark, the attacks, the store and a user's own class."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Protocol, Self, runtime_checkable

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, flat

type Records = Arrays  # axis 0 is people
Threat = Literal["template_only", "database", "full_disclosure", "scores_only"]
THREATS: tuple[Threat, ...] = ("template_only", "database", "full_disclosure")  # each sees more than the one before
SCORES_ONLY: Threat = "scores_only"  # sees no record, but may submit any vector and read the matcher's answer
type Exposure = Mapping[Threat, Set[str]]
type Choices = Sequence[Mapping[str, Any]]
TOKEN = "token"  # the field that a person carries, rather than the database
KEY = "key"  # the field in which `full_disclosure` sees what `Keyed.keys` gives


class Scheme(Protocol):
    """A frozen dataclass of its settings. It may also follow the protocols below, and set any of `Traits`."""

    @property
    def exposes(self) -> Exposure:
        """The fields of a record that each attacker sees."""

    @property
    def fixed_threshold(self) -> float | None:
        """Set where a scheme only accepts (distance 0) or rejects (1)."""

    def fit(self, background: Array) -> Self:
        """Learn from other people's feature vectors: samples x features."""

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        """From people x samples x features, with one random generator for each person."""

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        """People x probes. Each probe comes with its own token or, without `tokens`, with the record's (stolen)."""


@runtime_checkable
class Comparable(Protocol):
    def compare(self, stored: Array, presented: Array) -> Array:
        """Stored x presented: the distances between two batches of templates."""


@runtime_checkable
class Keyed(Protocol):
    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        """For each person, the key that `enroll` draws from the same arguments and discards."""


@runtime_checkable
class Simulated(Protocol):
    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """People x probes: what `distance` gives for records of these samples, without the cryptography."""


@runtime_checkable
class Pretrainable(Protocol):
    """Enrollment in two steps, of which the first is slow and the same for every shape."""

    def pretrain(self, samples: Array, rngs: Sequence[Generator]) -> Arrays: ...

    def enroll_pretrained(self, pretrained: Arrays, samples: Array) -> Records: ...


@dataclass(frozen=True)
class Traits:
    """What a scheme may say of itself in attributes of these names, and what is assumed where it does not."""

    choices: Choices = ()  # settings to choose among, from the most protective to the least
    attacks: Sequence[Any] = ()  # its own attacks, linkers and experiments
    field_bits: Mapping[str, float] = field(default_factory=dict)  # where an entry needs fewer bits than its dtype
    real_features_only: bool = False
    stores_only_hashes: bool = False  # so that there is nothing for a regression to learn
    key_holder: bool = False  # a party apart from the database keeps a key
    takes_gan_parameters: bool = False
    has_shapes: bool = False  # a setting `o` that may be any divisor of the features' length

    @classmethod
    def of(cls, scheme: object) -> Self:
        return cls(**{name: getattr(scheme, name) for name in cls.__annotations__ if hasattr(scheme, name)})


def exposing(template: str, *, database: str | Sequence[str] = (), secret: str | Sequence[str] = ()) -> Exposure:
    """What each threat sees, given the template's field, the rest of the record, and the tokens and keys."""
    stored, kept_apart = ({names} if isinstance(names, str) else set(names) for names in (database, secret))
    return {
        "template_only": {template},
        "database": {template} | stored,
        "full_disclosure": {template} | stored | kept_apart,
    }


def templates_of(scheme: Scheme, records: Records) -> Array:
    """The field that `template_only` sees, whatever the scheme calls it."""
    return records[min(scheme.exposes["template_only"])]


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
