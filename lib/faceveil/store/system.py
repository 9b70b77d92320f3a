"""What a store keeps besides its people: how a sample becomes a vector, and how vectors are matched."""

import os
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.features.extractor import Extractor
from faceveil.schemes import Records, Scheme
from faceveil.schemes.lock_layout import SALT_BYTES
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

    def __post_init__(self) -> None:
        if self.pin and not isinstance(self.scheme, Salted):
            raise FaceveilError(f"a PIN cannot protect the records of {self.scheme_name}: use the scheme lock")

    def enroll(self, inputs: Array, pin: str | None) -> Records:
        """A batch of one record, from N x `input_shape`. Its randomness comes from the operating system."""
        samples = self._vectors(inputs)[None]
        if not (self.pin and pin):
            return self.scheme.enroll(samples, [np.random.default_rng(int.from_bytes(os.urandom(32)))])
        salt = os.urandom(SALT_BYTES)
        template = cast(Salted, self.scheme).templates(samples, [self.pin.mixed(pin, salt)])
        return {"template": template, "salt": _row(salt)}

    def accepts(self, record: Records, inputs: Array, pin: str | None) -> bool:
        """For 1 x `input_shape`."""
        if self.pin and pin:
            record = record | {"salt": _row(self.pin.mixed(pin, record["salt"].tobytes()))}
        return bool(self.scheme.distance(record, self._vectors(inputs))[0, 0] <= self.threshold)

    def _vectors(self, inputs: Array) -> Array:
        return self.extractor(inputs).astype(float)


def _row(salt: bytes) -> Array:
    return np.frombuffer(salt, np.uint8)[None]
