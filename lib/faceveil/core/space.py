"""What a valid feature vector looks like."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceveil.core.arrays import Array, unit


@dataclass(frozen=True)
class Space:
    """The valid feature vectors of one feature type. An attacker's forgery has to be one of them.

    They hold real values or bits. If they are `scaled`, their length is about one.
    """

    kind: Literal["real", "bits"]
    scaled: bool = True

    def set_bit(self, length: int) -> float:
        """Return the value of a set bit in a vector of `length` bits. With half set, a scaled vector has length one."""
        return float(np.sqrt(2 / length)) if self.scaled else 1.0

    def nearest(self, vectors: Array) -> Array:
        """Return the nearest valid feature vector to each of `vectors`, whose last axis is the features."""
        if self.kind == "bits":
            one = self.set_bit(vectors.shape[-1])
            return (vectors > one / 2) * one
        return unit(vectors) if self.scaled else vectors
