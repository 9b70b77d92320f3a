"""What any attacker may know: other people's faces, and what a valid feature vector looks like."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, at_most, unit
from faceveil.core.covariance import principal_axes
from faceveil.core.space import Space


@dataclass(frozen=True)
class Knowledge:
    """Other people's faces, and what an attacker can learn from them.

    Attributes:
        faces: samples x features, with each person's samples in adjacent rows.
        space: the valid feature vectors.
        device: where an attack that uses torch runs.
    """

    faces: Array
    space: Space
    device: str = "cpu"

    @property
    def length(self) -> int:
        """The number of features."""
        return self.faces.shape[1]

    @cached_property
    def mean(self) -> Array:
        return self.faces.mean(0)

    @cached_property
    def covariance(self) -> Array:
        """The features x features covariance, with the variance that held-out people show along each principal axis."""
        axes, variances = self._principal_axes
        return axes * variances @ axes.T

    @property
    def mean_variance(self) -> float:
        """The variance of a feature, on average over the features."""
        return self.covariance.diagonal().mean()

    @cached_property
    def spread(self) -> Array:
        """The covariance's square root. It turns standard normal vectors into differences from the mean face."""
        axes, variances = self._principal_axes
        return axes * np.sqrt(variances) @ axes.T

    @cached_property
    def precision(self) -> Array:
        """The covariance's inverse."""
        axes, variances = self._principal_axes
        return axes / variances @ axes.T

    def some_faces(self, limit: int, rng: Generator) -> Array:
        """Return all the known faces or, if they are more than `limit`, that many at random."""
        return self.faces[at_most(limit, len(self.faces), rng)]

    def face_towards(self, centre: Array, directions: Array) -> Array:
        """Return a face in each of records x features of directions, as far from `centre` as faces usually are.

        This finishes an attack on a scheme whose record keeps only a direction.
        """
        return centre + unit(directions) * np.median(np.linalg.norm(self.faces - centre, axis=1))

    def likeliest(self, normal: Array, right_side: Array, tolerance: float = 1e-6) -> Array:
        """Return the likeliest face x with A x = y, given the normal equations: A'A and A'y.

        The larger the `tolerance`, the more the prior on faces counts against the equations.
        """
        prior = self.precision * tolerance * normal.trace() / self.precision.trace()
        return self.mean + np.linalg.solve(normal + prior, right_side - normal @ self.mean)

    @cached_property
    def _principal_axes(self) -> tuple[Array, Array]:
        return principal_axes(self.faces)
