"""The scheme of Boddeti 2018. A key holder decrypts only the inner product of an encrypted template and probe."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each, stack
from faceveil.core.errors import FaceveilError
from faceveil.schemes import bfv
from faceveil.schemes.base import BaseScheme, Records, exposing

SCALE = 400  # A face is scaled to this length and rounded. Sums then stay well inside the plaintext's modulus.


@dataclass(frozen=True)
class Homomorphic(BaseScheme):
    title = "Homomorphic encryption"
    summary = "Compares encrypted features, and has a separate key holder decrypt only the score."
    sources = ("boddeti2018",)
    built_in_attacks = "faceveil.attacks.homomorphic:ATTACKS"
    exposes = exposing("template", secret="secret_key")
    real_features_only = True  # The matcher takes all probes to be equally long.
    key_holder = True

    length: float = field(default=1.0, repr=False)  # `fit` learns this, the mean length of a face.

    @staticmethod
    def missing() -> str:
        if find_spec("tenseal"):
            return ""
        if sys.version_info >= (3, 15):
            return "homomorphic needs TenSEAL, which has no build for Python 3.15 yet: use Python 3.14"
        return "homomorphic needs TenSEAL: in the project's folder run pip install '.[homomorphic]'"

    def fit(self, background: Array) -> Self:
        if background.shape[1] >= bfv.SLOTS:
            raise FaceveilError(f"homomorphic takes at most {bfv.SLOTS - 1} features: use fewer, or leave it out")
        return replace(self, length=float(np.linalg.norm(background, axis=1).mean()))

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        if message := self.missing():
            raise FaceveilError(message)
        records = []
        for values, rng in zip(self._template_integers(samples), rngs, strict=True):
            key, randomness = rng.integers(2**64, size=(2, 8), dtype=np.uint64)
            records.append({"template": bfv.encrypt(values, key, randomness), "secret_key": key})
        return stack(records)

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        presented = self._probe_integers(probes)
        sums = [bfv.inner_products(record["template"], record["secret_key"], presented) for record in each(records)]
        return self._distances(np.array(sums))

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """Multiply the same integers unencrypted. A sum that outgrows the modulus wraps round, as in a ciphertext."""
        sums = (self._template_integers(samples).astype(float) @ self._probe_integers(probes).T).astype(int)
        return self._distances((sums + bfv.MODULUS // 2) % bfv.MODULUS - bfv.MODULUS // 2)

    def _integers(self, vectors: Array) -> Array:
        return np.rint(vectors * (SCALE / self.length)).astype(int)

    def _template_integers(self, samples: Array) -> Array:
        """Return each person's mean sample m, followed by -m.m / 2.

        A mean is shorter than a face, and the distance needs to know its length.
        """
        means = self._integers(samples.mean(1))
        return np.column_stack([means, -np.vecdot(means, means) // 2])

    def _probe_integers(self, probes: Array) -> Array:
        """Return each probe p followed by 1, so that its product with a template is m.p - m.m / 2."""
        return np.column_stack([self._integers(probes) % bfv.MODULUS, np.ones(len(probes), int)])

    def _distances(self, sums: Array) -> Array:
        """Turn m.p - m.m / 2 into the Euclidean distance. That takes p to be as long as a face, which nobody checks."""
        return self.length * np.sqrt((1 - 2 * sums / SCALE**2).clip(min=0))
