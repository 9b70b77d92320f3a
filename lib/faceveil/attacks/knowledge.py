"""What any attacker may know: other people's faces, and what a valid feature vector looks like."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.core.covariance import principal_axes
from faceveil.core.space import Space


@dataclass(frozen=True)
class Knowledge:
    faces: Array  # samples x features, each person's in adjacent rows
    space: Space
    device: str = "cpu"

    @cached_property
    def mean(self) -> Array:
        return self.faces.mean(0)

    @cached_property
    def covariance(self) -> Array:
        """Features x features, with the variance that held-out people show along each principal axis."""
        axes, variances = self._principal_axes
        return axes * variances @ axes.T

    @cached_property
    def spread(self) -> Array:
        """Turns standard normal vectors into differences from the mean face."""
        axes, variances = self._principal_axes
        return axes * np.sqrt(variances) @ axes.T

    @cached_property
    def precision(self) -> Array:
        axes, variances = self._principal_axes
        return axes / variances @ axes.T

    def face_towards(self, centre: Array, directions: Array) -> Array:
        """As far from the centre as faces usually are, for records that keep only a direction."""
        return centre + unit(directions) * np.median(np.linalg.norm(self.faces - centre, axis=1))

    def likeliest(self, normal: Array, right_side: Array, tolerance: float = 1e-6) -> Array:
        """The likeliest face x with A x = y, given the normal equations A'A and A'y."""
        prior = self.precision * tolerance * normal.trace() / self.precision.trace()
        return self.mean + np.linalg.solve(normal + prior, right_side - normal @ self.mean)

    @cached_property
    def _principal_axes(self) -> tuple[Array, Array]:
        return principal_axes(self.faces)
