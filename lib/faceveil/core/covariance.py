"""How faces spread, estimated so that it holds for strangers."""

import hashlib
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from scipy.linalg import eigh
from scipy.optimize import isotonic_regression

from faceveil.core.arrays import Array

FOLDS = 10


def _content(faces: Array) -> tuple[object, ...]:
    return faces.shape, hashlib.sha256(np.ascontiguousarray(faces)).digest()


@cached(LRUCache(4), _content, Lock())  # a scheme is fitted on the same faces once for each size that is tried
def principal_axes(faces: Array) -> tuple[Array, Array]:
    """The axes (as columns, the widest first) and the variance that held-out people show along each.

    `faces` is samples x features, with each person's in adjacent rows. A plain estimate overstates the known people's
    own directions. The fewer the people, the more even the variances that this one gives.
    """
    centred = faces - faces.mean(0)
    scatter = centred.T @ centred
    held_out = np.zeros(len(scatter))
    for fold in np.array_split(centred, FOLDS):
        _, axes_of_the_rest = eigh((scatter - fold.T @ fold).astype(np.float32), driver="evd")  # twice as quick
        held_out += ((fold @ axes_of_the_rest) ** 2).sum(0)
    variances = isotonic_regression(held_out / len(centred)).x
    variances = variances.clip(min=1e-6 * variances.mean())
    return np.linalg.eigh(scatter).eigenvectors[:, ::-1], variances[::-1]
