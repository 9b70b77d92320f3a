"""What a valid feature vector looks like."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceveil.core.arrays import Array, unit


@dataclass(frozen=True)
class Space:
    """Real values or bits, `scaled` to about unit length or not. A forgery has to be such a vector."""

    kind: Literal["real", "bits"]
    scaled: bool = True

    def set_bit(self, length: int) -> float:
        """The value of a set bit: with half of them set, a scaled code has length one."""
        return float(np.sqrt(2 / length)) if self.scaled else 1.0

    def nearest(self, vectors: Array) -> Array:
        if self.kind == "bits":
            one = self.set_bit(vectors.shape[-1])
            return (vectors > one / 2) * one
        return unit(vectors) if self.scaled else vectors
