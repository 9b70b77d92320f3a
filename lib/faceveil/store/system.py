"""What a store keeps besides its people: how a sample becomes a vector, and how vectors are matched."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast, runtime_checkable

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.features.extractor import Extractor
from faceveil.schemes import Records, Scheme
from faceveil.schemes.lock_layout import SALT_BYTES
from faceveil.store.gate import Gate, known_gate, round_gate
from faceveil.store.pin import PinHash


@runtime_checkable
class Salted(Protocol):
    """A scheme whose record shows nothing without its `salt`, so that a PIN can be mixed into that."""

    def templates(self, samples: Array, salts: list[bytes]) -> Array: ...


@dataclass(frozen=True)
class System:
    """Everything that is fixed when a store is created.

    Args:
        features: A face model's name or path, or "given", "pca" or "binary".
        input_shape: The shape of one embedding, or of the grey picture that PCA takes.
        extractor: What turns N x `input_shape` inputs into the N vectors that the scheme takes.
        scheme_name: "lock", "unprotected" or "gan_rp".
        scheme: That scheme, fitted.
        threshold: The greatest distance at which a probe is accepted.
        enroll_samples: The number of samples in a record that the error rates assume.
        model_identity: What identifies the face model's files. It is empty in format 1, which did not note it.
        pin: How PINs are hashed, or None if the store takes no PINs.
        own_gate: The gate of a store that was calibrated on embeddings of a model that faceveil does not know.
    """

    features: str
    input_shape: tuple[int, ...]
    extractor: Extractor
    scheme_name: str
    scheme: Scheme
    threshold: float
    enroll_samples: int
    model_identity: str = ""
    pin: PinHash | None = None
    own_gate: Gate | None = None

    def __post_init__(self) -> None:
        if self.pin and not isinstance(self.scheme, Salted):
            raise FaceveilError(f"a PIN cannot protect the records of {self.scheme_name}: use the scheme lock")

    @cached_property
    def gate(self) -> Gate | None:
        """Return the gate that samples must pass. A store that takes pictures without a face model has none."""
        if gate := known_gate(self.features) or self.own_gate:
            return gate
        # Before format 3, a store kept no gate. The centre of its scheme is all that it knows of its embeddings.
        centre = getattr(self.scheme, "centre", None)
        takes_unit_vectors = self.extractor.weights is None and self.extractor.space.scaled
        return round_gate(centre) if centre is not None and takes_unit_vectors else None

    def enroll(self, inputs: Array, pin: str | None) -> Records:
        """Return a batch of one record, made from N x `input_shape` inputs with the operating system's randomness."""
        samples = self._vectors(inputs)[None]
        if not (self.pin and pin):
            return self.scheme.enroll(samples, [np.random.default_rng(int.from_bytes(os.urandom(32)))])
        # The record keeps the plain salt, while its template is made with the mix of that salt and the PIN.
        salt = os.urandom(SALT_BYTES)
        template = cast(Salted, self.scheme).templates(samples, [self.pin.mixed(pin, salt)])
        return {"template": template, "salt": _batch_of_one(salt)}

    def accepts(self, record: Records, inputs: Array, pin: str | None) -> bool:
        """Return whether the record accepts more than half of the N x `input_shape` inputs."""
        if self.pin and pin:
            mixed_salt = self.pin.mixed(pin, record["salt"].tobytes())
            record = record | {"salt": _batch_of_one(mixed_salt)}
        is_accepted = self.scheme.distance(record, self._vectors(inputs))[0] <= self.threshold
        return bool(is_accepted.mean() > 0.5)

    def _vectors(self, inputs: Array) -> Array:
        return self.extractor(inputs).astype(float)


def _batch_of_one(salt: bytes) -> Array:
    return np.frombuffer(salt, np.uint8)[None]
