"""What any attacker may know: other people's faces, and what a valid feature vector looks like."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from faceveil.core.arrays import Array, matrix_power, unit
from faceveil.core.space import Space

FOLDS = 10


@dataclass(frozen=True)
class Knowledge:
    faces: Array  # each person's in adjacent rows
    space: Space
    device: str = "cpu"

    @cached_property
    def mean(self) -> Array:
        return self.faces.mean(0)

    @cached_property
    def covariance(self) -> Array:
        """The faces' principal axes, with the variance that held-out people show along each.

        A plain estimate overstates the known people's own directions, and guesses strangers far worse.
        """
        centred = self.faces - self.mean
        scatter = centred.T @ centred
        folds = np.array_split(centred, FOLDS)
        held_out = sum(((fold @ np.linalg.eigh(scatter - fold.T @ fold).eigenvectors) ** 2).sum(0) for fold in folds)
        variances = isotonic_regression(held_out / len(centred)).x
        axes = np.linalg.eigh(scatter).eigenvectors
        return axes * variances.clip(min=1e-6 * variances.mean()) @ axes.T

    @cached_property
    def spread(self) -> Array:
        """Turns standard normal vectors into differences from the mean face."""
        return matrix_power(self.covariance, 0.5)

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    def face_towards(self, centre: Array, directions: Array) -> Array:
        """As far from the centre as faces usually are, for records that keep only a direction."""
        return centre + unit(directions) * np.median(np.linalg.norm(self.faces - centre, axis=1))

    def likeliest(self, normal: Array, right_side: Array, tolerance: float = 1e-6) -> Array:
        """The likeliest face x with A x = y, given the normal equations A'A and A'y."""
        prior = self.precision * tolerance * normal.trace() / self.precision.trace()
        return self.mean + np.linalg.solve(normal + prior, right_side - normal @ self.mean)
