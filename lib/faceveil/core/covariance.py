"""Estimate how faces spread, in a way that also holds for people who were not among those faces."""

import hashlib
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from scipy.linalg import eigh
from scipy.optimize import isotonic_regression

from faceveil.core.arrays import Array

FOLDS = 10


def _cache_key(faces: Array) -> tuple[object, ...]:
    return faces.shape, hashlib.sha256(np.ascontiguousarray(faces)).digest()


# The result is cached, since a scheme is fitted on the same faces once for each size that is tried.
@cached(LRUCache(4), _cache_key, Lock())
def principal_axes(faces: Array) -> tuple[Array, Array]:
    """Return the principal axes of some faces, and the variance that held-out people show along each.

    The plain variances overstate the directions in which the known people happen to differ, so these are measured by
    cross-validation. The fewer the people are, the more even the variances come out.

    Args:
        faces: samples x features, with each person's samples in adjacent rows.

    Returns:
        The axes as the columns of a features x features matrix, the widest first, and one variance for each axis.
    """
    centred = faces - faces.mean(0)
    scatter = centred.T @ centred
    held_out = np.zeros(len(scatter))
    for fold in np.array_split(centred, FOLDS):
        # Single precision and this driver make it twice as quick.
        _, axes_of_the_rest = eigh((scatter - fold.T @ fold).astype(np.float32), driver="evd")
        held_out += ((fold @ axes_of_the_rest) ** 2).sum(0)
    variances = isotonic_regression(held_out / len(centred)).x
    variances = variances.clip(min=1e-6 * variances.mean())
    return np.linalg.eigh(scatter).eigenvectors[:, ::-1], variances[::-1]
