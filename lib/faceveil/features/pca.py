"""Eigenfaces."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from faceveil.core.arrays import Array, flat
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor

EXACT_UP_TO = 1000


@dataclass(frozen=True)
class Eigenfaces:
    mean: Array
    directions: Array  # inputs x components
    variances: Array

    @property
    def pictures(self) -> Array:
        return self.directions.T.reshape(-1, *self.mean.shape)

    def coordinates(self, inputs: Array) -> Array:
        return (flat(inputs) - self.mean.ravel()) @ self.directions

    def extractor(self, *, whitening: float, scaled: bool = True) -> Extractor:
        """At whitening 0 the first components, which mostly follow the light, dominate; at 1 all weigh the same."""
        weights = self.directions / self.variances.clip(min=self.variances[0] * 1e-9) ** (whitening / 2)
        return Extractor(self.mean, weights, Space("real", scaled))


def fit_eigenfaces(inputs: Array, size: int) -> Eigenfaces:
    # The genetic algorithm would turn float32's rounding, which differs between BLAS libraries, into other codes.
    exact = min(flat(inputs).shape) <= EXACT_UP_TO
    rows = flat(inputs).astype(float if exact else np.float32)
    pca = PCA(size, svd_solver="full" if exact else "randomized", random_state=0, copy=False).fit(rows)
    return Eigenfaces(pca.mean_.reshape(inputs.shape[1:]), pca.components_.T, pca.explained_variance_)
