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
    features: str  # a face model's name or path, or "given", "pca" or "binary"
    input_shape: tuple[int, ...]  # of an embedding, or of the grey picture that PCA takes
    extractor: Extractor
    scheme_name: str
    scheme: Scheme
    threshold: float
    enroll_samples: int
    model_identity: str = ""  # of the face model's files; format 1 did not note it
    pin: PinHash | None = None
    own_gate: Gate | None = None  # of a store that was calibrated on embeddings which faceveil does not know

    def __post_init__(self) -> None:
        if self.pin and not isinstance(self.scheme, Salted):
            raise FaceveilError(f"a PIN cannot protect the records of {self.scheme_name}: use the scheme lock")

    @cached_property
    def gate(self) -> Gate | None:
        """The gate that samples must pass. A store that takes pictures without a face model has none."""
        if gate := known_gate(self.features) or self.own_gate:
            return gate
        # Before format 3, a store kept no gate. The centre of its scheme is all that it knows of its embeddings.
        centre = getattr(self.scheme, "centre", None)
        takes_unit_vectors = self.extractor.weights is None and self.extractor.space.scaled
        return round_gate(centre) if centre is not None and takes_unit_vectors else None

    def enroll(self, inputs: Array, pin: str | None) -> Records:
        """A batch of one record, from N x `input_shape`. Its randomness comes from the operating system."""
        samples = self._vectors(inputs)[None]
        if not (self.pin and pin):
            return self.scheme.enroll(samples, [np.random.default_rng(int.from_bytes(os.urandom(32)))])
        salt = os.urandom(SALT_BYTES)
        template = cast(Salted, self.scheme).templates(samples, [self.pin.mixed(pin, salt)])
        return {"template": template, "salt": _row(salt)}

    def accepts(self, record: Records, inputs: Array, pin: str | None) -> bool:
        """Return whether the record accepts more than half of the N x `input_shape` inputs."""
        if self.pin and pin:
            record = record | {"salt": _row(self.pin.mixed(pin, record["salt"].tobytes()))}
        is_accepted = self.scheme.distance(record, self._vectors(inputs))[0] <= self.threshold
        return bool(is_accepted.mean() > 0.5)

    def _vectors(self, inputs: Array) -> Array:
        return self.extractor(inputs).astype(float)


def _row(salt: bytes) -> Array:
    return np.frombuffer(salt, np.uint8)[None]
