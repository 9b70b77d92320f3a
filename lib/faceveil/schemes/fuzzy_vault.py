"""An interpretation of Rathgeb et al. 2022. The face becomes a set, whose polynomial hides a secret polynomial.

All sets have the same size, as Geissner and Rathgeb 2025 propose. Where sizes vary, owners with small sets are rejected
far more often, and the size links a person's records.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, blocks, each, stack
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import BaseScheme, Records, exposing
from faceveil.schemes.reed_solomon import Field, field_above

INTERVALS = 4
MAX_FEATURES = 2048  # The finite field's tables grow with the square of this.


@dataclass(frozen=True)
class FuzzyVault(BaseScheme):
    title = "Fuzzy vault"
    summary = "Hides a secret polynomial, which a sample with enough of the same intervals decodes."
    sources = ("rathgeb2022", "geissner2025")
    built_in_attacks = "faceveil.attacks.fuzzy_vault:ATTACKS"
    exposes = exposing("template", database=["bijection", "hash"])
    fixed_threshold = 0.5
    real_features_only = True
    choices = tuple({"share": fortieths / 40} for fortieths in range(48, 11, -1))

    share: float = 0.6  # The secret has this many coefficients for each feature.
    # `fit` learns each feature's mean and standard deviation.
    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False)
    deviation: Array = field(default_factory=lambda: np.ones(1), repr=False, compare=False)

    @property
    def universe(self) -> int:
        """The number of elements that a set may hold. Each set holds about half of them."""
        return (INTERVALS - 1) * len(self.centre)

    @property
    def size(self) -> int:
        """The number of the secret's coefficients. A probe opens a vault if its `surplus` is at least this."""
        return int(np.clip(round(self.share * len(self.centre)), 1, self.universe // 2))

    @property
    def numbers(self) -> Field:
        """The finite field that the polynomials are over."""
        return field_above(self.universe)

    @property
    def field_bits(self) -> Mapping[str, int]:  # type: ignore[override]
        return {"template": self.numbers.prime.bit_length()}

    def fit(self, background: Array) -> Self:
        if background.shape[1] > MAX_FEATURES:
            raise FaceveilError(f"fuzzy_vault takes at most {MAX_FEATURES} features: use fewer, or leave it out")
        return replace(self, centre=background.mean(0), deviation=background.std(0) + 1e-12)

    def elements(self, vectors: Array) -> Array:
        """Return each vector's set, as vectors x elements.

        A vector's standardised features are ranked, and cut into equal parts. A feature gives one element for each
        cut that it lies above.
        """
        ranks = ((vectors - self.centre) / self.deviation).argsort(1).argsort(1)
        cuts = np.arange(1, INTERVALS) * vectors.shape[1] // INTERVALS
        return (ranks[:, None] >= cuts[:, None]).reshape(len(vectors), -1)

    def points(self, bijection: Array) -> Array:
        """Return the point in the field at which each element lies, under one record's own bijection."""
        return np.random.default_rng(bijection).permutation(self.numbers.prime)[: self.universe]

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        sets = self.elements(samples.mean(1))
        return stack([self._lock(members, rng) for members, rng in zip(sets, rngs, strict=True)])

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        sets = self.elements(probes)
        secrets = [self.unlock(record, sets) for record in each(records)]
        return np.array([[secret is None for secret in row] for row in secrets], float)

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """Return the same decisions as real vaults make, by counting elements instead of decoding."""
        return (self.surplus(self.elements(samples.mean(1)), self.elements(probes)) < self.size).astype(float)

    @staticmethod
    def surplus(enrolled: Array, presented: Array) -> Array:
        """Return enrolled x presented: how many more of a presented set's elements are right than wrong."""
        return (2 * enrolled.astype(np.float32) - 1) @ presented.T.astype(np.float32)

    def unlock(self, record: Records, sets: Array) -> list[Array | None]:
        """Try each row of sets x elements on one record, and return the secret for those that open it, or None."""
        values = self.numbers.evaluate(record["template"])
        subsets = np.zeros((len(sets), self.numbers.prime), bool)
        subsets[:, self.points(record["bijection"])] = sets
        secrets: list[Array | None] = []
        for part in blocks(len(sets), 8 * self.numbers.prime, 2**20):
            for secret in self.numbers.decode(values, subsets[part], self.size):
                secrets.append(secret if secret is not None and _hash(secret) == record["hash"].tobytes() else None)
        return secrets

    def _lock(self, members: Array, rng: Generator) -> Records:
        """Return the record of one set: a random secret, plus the polynomial whose roots are the set's points."""
        bijection = rng.integers(2**32, size=4, dtype=np.uint32)
        secret = rng.integers(self.numbers.prime, size=self.size)
        vault = self.numbers.with_roots(self.points(bijection)[members], members.sum() + 1)
        vault[: self.size] += secret
        return {
            "template": (vault % self.numbers.prime).astype(np.uint16),
            "bijection": bijection,
            "hash": np.frombuffer(_hash(secret), np.uint8),
        }


def _hash(secret: Array) -> bytes:
    return hashlib.sha256(secret.astype("<u2").tobytes()).digest()
