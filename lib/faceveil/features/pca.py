"""Eigenfaces: the principal components of pictures, or of any other inputs."""

from dataclasses import dataclass

import numpy as np

from faceveil.core.arrays import Array, flat, unit
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor

EXACT_UP_TO = 1000  # If both the samples and their values are more than this, the components are approximated.


@dataclass(frozen=True)
class Eigenfaces:
    """The principal components of some inputs.

    Attributes:
        mean: the mean input, in the shape of one input.
        directions: inputs x components, with one unit vector in each column.
        variances: the variance along each component, from the largest down.
    """

    mean: Array
    directions: Array
    variances: Array

    @property
    def pictures(self) -> Array:
        """Each component in the shape of one input, which for photos is components x H x W."""
        return self.directions.T.reshape(-1, *self.mean.shape)

    def coordinates(self, inputs: Array) -> Array:
        """Return N x components coordinates for N inputs."""
        return (flat(inputs) - self.mean.ravel()) @ self.directions

    def extractor(self, *, whitening: float, scaled: bool = True) -> Extractor:
        """Return the extractor of the `pca` features.

        Args:
            whitening: at 0 the first components dominate, which mostly follow the light. At 1 all weigh the same.
            scaled: whether the features are brought to unit length.
        """
        weights = self.directions / self.variances.clip(min=self.variances[0] * 1e-9) ** (whitening / 2)
        return Extractor(self.mean, weights, Space("real", scaled))


def fit_eigenfaces(inputs: Array, size: int) -> Eigenfaces:
    """Return the principal components of the inputs.

    Args:
        inputs: N x H x W pictures, or N x n vectors.
        size: the number of components. Those beyond the N - 1 that the inputs can give are zero.
    """
    rows = flat(inputs)
    count = min(size, len(inputs) - 1)
    if min(rows.shape) <= EXACT_UP_TO:
        mean, directions, variances = _exact_components(rows, count)
    else:
        from sklearn.decomposition import PCA

        pca = PCA(count, svd_solver="randomized", random_state=0, copy=False).fit(rows.astype(np.float32))
        mean = pca.mean_
        directions = pca.components_.T
        variances = pca.explained_variance_
    directions = np.pad(directions, [(0, 0), (0, size - count)])
    return Eigenfaces(mean.reshape(inputs.shape[1:]), directions, np.pad(variances, (0, size - count), mode="edge"))


def _exact_components(rows: Array, size: int) -> tuple[Array, Array, Array]:
    """Return the mean, the directions and the variances that an SVD would give, in a tenth of its time.

    They come from the product of the centred rows with themselves, taken so that the result is as small as it can be.
    """
    # The genetic algorithm would turn float32's rounding, which differs between BLAS libraries, into other codes.
    mean = rows.mean(0, dtype=float)
    centred = rows - mean
    is_wide = rows.shape[0] < rows.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    values = values[::-1][:size].clip(min=0)
    vectors = vectors[:, ::-1][:, :size].T.copy()
    axes = unit(vectors @ centred) if is_wide else vectors
    signs = np.sign(axes[np.arange(size), np.abs(axes).argmax(1)])  # scikit-learn turns its components the same way.
    return mean, (axes * signs[:, None]).T, values / (len(rows) - 1)
