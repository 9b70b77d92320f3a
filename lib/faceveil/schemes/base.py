"""The interface of a scheme, which the benchmark, the attacks, the store and a user's own class all share."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Protocol, Self, runtime_checkable

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, euclidean, flat, hamming

type Records = Arrays  # Each field's first axis is people.
Threat = Literal["template_only", "database", "full_disclosure", "scores_only"]
THREATS: tuple[Threat, ...] = ("template_only", "database", "full_disclosure")  # Each sees more than the one before.
SCORES_ONLY: Threat = "scores_only"  # This attacker sees no record, but may submit any vector and read its distance.
type Exposure = Mapping[Threat, Set[str]]
type Choices = Sequence[Mapping[str, Any]]
TOKEN = "token"  # A person carries the field of this name, and the database does not hold it.
KEY = "key"  # Under this name, `full_disclosure` sees what `Keyed.keys` returns.


class Scheme(Protocol):
    """A frozen dataclass of a scheme's settings.

    A scheme need not inherit from anything. It may also follow the protocols below, and set any of the `Attributes`.
    """

    @property
    def exposes(self) -> Exposure:
        """The names of the fields of a record that each threat sees. `exposing` builds this."""

    @property
    def fixed_threshold(self) -> float | None:
        """The threshold of a scheme that only accepts (distance 0) or rejects (distance 1), and otherwise None."""

    def fit(self, background: Array) -> Self:
        """Return the scheme with what it has learnt from other people's vectors, which are samples x features.

        A `fit` that has a parameter `subjects` also gets the number of the person in each sample. One that has a
        parameter `traits` gets the `name`, the `columns` and the `weight` of each trait, if the vectors fuse several.
        """

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        """Return a record for each person.

        Args:
            samples: people x samples x features.
            rngs: one random generator for each person, from which all of that person's randomness is drawn.
        """

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        """Return people x probes: the distance of each probe from each record. A smaller one means more alike.

        Args:
            records: what `enroll` returned.
            probes: probes x features.
            tokens: each probe's own token. Without it, each probe comes with the record's token, as if it was stolen.
        """


@runtime_checkable
class Comparable(Protocol):
    def compare(self, stored: Array, presented: Array) -> Array:
        """Return stored x presented: the distances between two arrays of templates."""


@runtime_checkable
class Keyed(Protocol):
    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        """Return the key that `enroll` would draw for each person from the same arguments, and then discard."""


@runtime_checkable
class Simulated(Protocol):
    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """Return people x probes: what `distance` would give for records of these samples, without the cryptography."""


@runtime_checkable
class Pretrainable(Protocol):
    """A scheme that enrolls in two steps. The first is slow, and is the same for every shape, so it is done once."""

    def pretrain(self, samples: Array, rngs: Sequence[Generator]) -> Arrays: ...

    def enroll_pretrained(self, pretrained: Arrays, samples: Array) -> Records: ...


class Attributes:
    """The optional attributes of a scheme, each with the value that is assumed where a scheme does not set it.

    Attributes:
        choices: the settings among which its size is chosen, from the most protective to the least.
        published: the size that its authors propose, which tables show wherever another one was chosen.
        attacks: the attacks, linkers and experiments that come with a user's scheme.
        built_in_attacks: where faceveil's list of attacks on this scheme is, as `module:name`. It is only named,
            because a store imports schemes, and should not have to import their attacks.
        field_bits: the bits in one entry of a field, where that is fewer than its dtype has.
        real_features_only: whether it cannot work on binary features.
        needs_every_trait: whether it is only for fused features. Its `remainders` must then meet the target FMR too.
        stores_only_hashes: whether a record leaves a regression nothing to learn from.
        is_slow: whether it is so slow to score that its sizes are tried on only a hundred people.
        key_holder: whether a party apart from the database keeps a key.
        takes_gan_parameters: whether a run's `gan_*` parameters are among its settings.
        has_shapes: whether it has a setting `o`, which may be any divisor of the number of features.
    """

    choices: Choices = ()
    published: Mapping[str, Any] = MappingProxyType({})
    attacks: Sequence[Any] = ()
    built_in_attacks: str = ""
    field_bits: Mapping[str, float] = MappingProxyType({})
    real_features_only: bool = False
    needs_every_trait: bool = False
    stores_only_hashes: bool = False
    is_slow: bool = False
    key_holder: bool = False
    takes_gan_parameters: bool = False
    has_shapes: bool = False

    @staticmethod
    def of(scheme: object) -> Attributes:
        """Return the attributes of any scheme or class of schemes, whether or not it inherits from `Attributes`.

        A property has a value only on an object. For a class, such an attribute keeps its default.
        """
        attributes = Attributes()
        for name in Attributes.__annotations__:
            if hasattr(scheme, name) and not isinstance(getattr(scheme, name), property | cached_property):
                setattr(attributes, name, getattr(scheme, name))
        return attributes


class BaseScheme(Attributes):
    """The base class of the built-in schemes. It declares their class attributes, so that each only has to set them.

    The report shows a scheme's `title`, and its `summary`, which is one sentence. It cites the `sources`, which are
    keys of display/references.bib.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    sources: ClassVar[tuple[str, ...]] = ()
    exposes: ClassVar[Exposure]
    fixed_threshold: ClassVar[float | None] = None

    @staticmethod
    def missing() -> str:
        """Return how to install what this scheme needs, or "" if it can run."""
        return ""

    def suits(self, length: int) -> bool:
        """Return whether this size is worth trying on vectors of `length` features. The largest take too long."""
        return True

    def fit(self, background: Array) -> Self:
        return self


@dataclass(frozen=True)
class Centred(BaseScheme):
    """A scheme that works on a face's difference from `centre`, the mean of the faces that it was fitted on."""

    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False, kw_only=True)

    def fit(self, background: Array) -> Self:
        return replace(self, centre=background.mean(0))

    def compare(self, stored: Array, presented: Array) -> Array:
        """Return the Euclidean distances between real templates, and otherwise the shares of unequal entries."""
        if stored.dtype.kind == "f":
            return euclidean(stored, presented)
        if stored.dtype.kind == "b":
            return hamming(stored, presented)
        presented = flat(presented)
        return np.array([(presented != template).mean(1) for template in flat(stored)])


def exposing(template: str, *, database: str | Sequence[str] = (), secret: str | Sequence[str] = ()) -> Exposure:
    """Return the names of the fields that each threat sees, as a scheme's `exposes` holds them.

    Args:
        template: the field that a probe is compared with. Every threat sees it.
        database: the other fields that the database holds.
        secret: the tokens and keys that are kept apart from the database. Only `full_disclosure` sees them.
    """
    stored, kept_apart = ({names} if isinstance(names, str) else set(names) for names in (database, secret))
    return {
        "template_only": {template},
        "database": {template} | stored,
        "full_disclosure": {template} | stored | kept_apart,
    }


def choices_of(setting: str, *values: float) -> Choices:
    """Return the `choices` of a scheme whose size is a single setting."""
    return [{setting: value} for value in values]


def record_fields(scheme: Scheme, threat: Threat = "full_disclosure") -> set[str]:
    """Return the names of the fields that a threat sees, without the key that enrollment discards."""
    names = set(scheme.exposes[threat])
    return names - {KEY} if isinstance(scheme, Keyed) else names


def templates_of(scheme: Scheme, records: Records) -> Array:
    """Return the field that `template_only` sees, whatever the scheme calls it."""
    return records[min(scheme.exposes["template_only"])]


def as_words(bits: Array, width: int) -> Array:
    """Return vectors x words: each row of vectors x bits, read as numbers of `width` bits. Zeros fill up the last."""
    padded = np.pad(bits, [(0, 0), (0, -bits.shape[1] % width)])
    return padded.reshape(len(bits), -1, width) @ (1 << np.arange(width))


def bipolar(values: Array) -> Array:
    """Return +1 where a value is positive, and -1 elsewhere."""
    return 2 * (values > 0).astype(np.int8) - 1
