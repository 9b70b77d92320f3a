"""Eigenfaces."""

from dataclasses import dataclass

import numpy as np

from faceveil.core.arrays import Array, flat, unit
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
    """From samples x height x width, or samples x values. Components that these samples cannot give are zero."""
    rows, found = flat(inputs), min(size, len(inputs) - 1)
    if min(rows.shape) <= EXACT_UP_TO:
        mean, directions, variances = _exact_components(rows, found)
    else:
        from sklearn.decomposition import PCA

        pca = PCA(found, svd_solver="randomized", random_state=0, copy=False).fit(rows.astype(np.float32))
        mean, directions, variances = pca.mean_, pca.components_.T, pca.explained_variance_
    directions = np.pad(directions, [(0, 0), (0, size - found)])
    return Eigenfaces(mean.reshape(inputs.shape[1:]), directions, np.pad(variances, (0, size - found), mode="edge"))


def _exact_components(rows: Array, size: int) -> tuple[Array, Array, Array]:
    """What an SVD gives, in a tenth of its time: from the product of the rows with themselves on their short side."""
    # The genetic algorithm would turn float32's rounding, which differs between BLAS libraries, into other codes.
    mean = rows.mean(0, dtype=float)
    centred, is_wide = rows - mean, rows.shape[0] < rows.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    values, vectors = values[::-1][:size].clip(min=0), vectors[:, ::-1][:, :size].T.copy()
    axes = unit(vectors @ centred) if is_wide else vectors
    signs = np.sign(axes[np.arange(size), np.abs(axes).argmax(1)])  # as scikit-learn turns them
    return mean, (axes * signs[:, None]).T, values / (len(rows) - 1)
