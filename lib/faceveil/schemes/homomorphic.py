"""Boddeti 2018: the template is encrypted with BFV, and a key holder decrypts only its inner product with a probe."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes import bfv
from faceveil.schemes.base import Exposure, Records, exposing

SCALE = 400  # the length of a face in integers. Sums then stay well inside the plaintext's modulus.


@dataclass(frozen=True)
class Homomorphic:
    title: ClassVar[str] = "Homomorphic encryption"
    summary: ClassVar[str] = "Compares encrypted faces, and has a separate key holder decrypt only the score."
    exposes: ClassVar[Exposure] = exposing("template", secret=["secret_key"])
    fixed_threshold: ClassVar[None] = None
    real_features_only: ClassVar[bool] = True  # the matcher takes all probes to be equally long
    key_holder: ClassVar[bool] = True

    length: float = field(default=1.0, repr=False)  # of a face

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
        keys, ciphertexts = [], []
        for values, rng in zip(self._template_integers(samples), rngs, strict=True):
            key, randomness = rng.integers(2**64, size=(2, 8), dtype=np.uint64)
            keys.append(key)
            ciphertexts.append(bfv.encrypt(values, key, randomness))
        return {"template": np.array(ciphertexts), "secret_key": np.array(keys)}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        presented = self._probe_integers(probes)
        pairs = zip(records["template"], records["secret_key"], strict=True)
        return self._distances(np.array([bfv.inner_products(ciphertext, key, presented) for ciphertext, key in pairs]))

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """The same integers, unencrypted. A sum that outgrows the modulus wraps round, as it does in a ciphertext."""
        sums = (self._template_integers(samples).astype(float) @ self._probe_integers(probes).T).astype(int)
        return self._distances((sums + bfv.MODULUS // 2) % bfv.MODULUS - bfv.MODULUS // 2)

    def _integers(self, vectors: Array) -> Array:
        return np.rint(vectors * (SCALE / self.length)).astype(int)

    def _template_integers(self, samples: Array) -> Array:
        """The mean sample m, and then -m.m / 2. A mean is shorter than a face, and the distance needs its length."""
        means = self._integers(samples.mean(1))
        return np.column_stack([means, -np.vecdot(means, means) // 2])

    def _probe_integers(self, probes: Array) -> Array:
        return np.column_stack([self._integers(probes) % bfv.MODULUS, np.ones(len(probes), int)])

    def _distances(self, sums: Array) -> Array:
        """From m.p - m.m / 2 to the Euclidean distance, if the probe p is as long as a face. Nobody can check that."""
        return self.length * np.sqrt((1 - 2 * sums / SCALE**2).clip(min=0))
