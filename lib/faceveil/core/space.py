"""What a valid feature vector looks like."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from faceveil.core.arrays import Array, unit


class Trait(NamedTuple):
    """The place of one trait, such as a face or a voice, in a fused vector."""

    name: str
    columns: slice
    weight: float  # Its share of the vector's squared length, and so of every squared distance.


@dataclass(frozen=True)
class Space:
    """The valid feature vectors of one feature type. An attacker's forgery has to be one of them.

    They hold real values or bits. If they are `scaled`, their length is about one. If they fuse several `traits`, each
    of those has the length that its weight gives it.
    """

    kind: Literal["real", "bits"]
    scaled: bool = True
    traits: tuple[Trait, ...] = ()

    def set_bit(self, length: int) -> float:
        """Return the value of a set bit in a vector of `length` bits. With half set, a scaled vector has length one."""
        return float(np.sqrt(2 / length)) if self.scaled else 1.0

    def nearest(self, vectors: Array) -> Array:
        """Return the nearest valid feature vector to each of `vectors`, whose last axis is the features."""
        if self.kind == "bits":
            one = self.set_bit(vectors.shape[-1])
            return (vectors > one / 2) * one
        if self.traits:
            return self.at_length(vectors)
        return unit(vectors) if self.scaled else vectors

    def at_length(self, vectors: Any) -> Any:
        """Return real vectors at their valid lengths. They may be an array, or a torch tensor with a gradient."""
        scaled = 0 * vectors
        for _, columns, weight in self.traits or [Trait("whole", slice(None), 1)]:
            squared_lengths = (vectors[..., columns] ** 2).sum(-1).clip(min=1e-30)
            scaled[..., columns] = vectors[..., columns] * weight**0.5 / squared_lengths[..., None] ** 0.5
        return scaled
