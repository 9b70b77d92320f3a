"""A fitted feature extractor, which is kept as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, cast

import numpy as np

from faceveil.core.arrays import Array, Arrays, blocks, flat, unit
from faceveil.core.space import Space


@dataclass(frozen=True)
class Extractor:
    """An extractor centres its inputs, projects them if it has weights, and makes them bits or unit vectors.

    Attributes:
        mean: the mean input, as a picture or as a vector.
        weights: inputs x features, or None for embeddings that are used as they come.
        space: the kind of vector that comes out.
    """

    mean: Array
    weights: Array | None
    space: Space

    def __call__(self, inputs: Array) -> Array:
        """Return N x n features for N pictures or embeddings."""
        parts = blocks(len(inputs), inputs[0].size * 8)
        return np.concatenate([self._extract(inputs[part]) for part in parts], dtype=np.float32)

    def _extract(self, inputs: Array) -> Array:
        vectors = np.subtract(flat(inputs), self.mean.ravel(), dtype=float)
        if self.weights is not None:
            vectors = vectors @ self.weights
        if self.space.kind == "bits":
            return (vectors > 0) * self.space.set_bit(vectors.shape[1])
        return self.space.nearest(vectors)

    def pictures(self, vectors: Array, contrast: float) -> Array:
        """Return the N x H x W faces that these features stand for.

        Args:
            vectors: N x n features.
            contrast: the faces' spread around the mean face, in grey levels. Features do not keep it.
        """
        offset = self.space.set_bit(vectors.shape[1]) / 2 if self.space.kind == "bits" else 0
        directions = unit((vectors - offset) @ self._way_back)
        return self.mean + contrast * np.sqrt(self.mean.size) * directions.reshape(-1, *self.mean.shape)

    @cached_property
    def _way_back(self) -> Array:
        """The weights' pseudo-inverse (features x inputs), which is quickest found by way of their small side."""
        assert self.weights is not None, "embeddings have no linear way back to pixels"
        return np.linalg.pinv(self.weights.T @ self.weights, rtol=1e-8, hermitian=True) @ self.weights.T

    def arrays(self) -> Arrays:
        """Return the extractor as arrays, which `from_arrays` turns back into it."""
        arrays = {"mean": self.mean, "kind": np.array(self.space.kind), "scaled": np.array(self.space.scaled)}
        return arrays if self.weights is None else arrays | {"weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        kind = cast(Literal["real", "bits"], str(arrays["kind"]))
        return cls(arrays["mean"], arrays.get("weights"), Space(kind, bool(arrays["scaled"])))
