"""What the attacks on linear transforms share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.token import Key, TokenScheme

DAMPING = 1e-5  # for equations that repeat others, as far as single precision can tell


def likeliest_face(
    matrix: Array, outputs: Array, centre: Array, knowledge: Knowledge, noise: Array | float = 0
) -> Array:
    """The likeliest face x with (x - centre) @ matrix = outputs, where each output has the variance `noise`."""
    missing = (outputs - (knowledge.mean - centre) @ matrix).astype(np.float32)
    matrix = matrix.astype(np.float32)
    gain = knowledge.covariance.astype(np.float32) @ matrix
    gram = matrix.T @ gain
    gram[np.diag_indices(len(gram))] += noise + DAMPING * gram.diagonal().mean()
    return knowledge.mean + gain @ lu_solve(lu_factor(gram), missing)


def solve_systems(
    scheme: TokenScheme, matrix_of: Callable[[Key], Array], systems: Sequence[Records], knowledge: Knowledge
) -> Array:
    """Victims x features: each victim's templates, from all systems, taken as one set of linear equations."""
    faces = []
    for own in zip(*map(scheme.keyed, systems), strict=True):
        matrix = np.hstack([matrix_of(key) for key, _ in own])
        faces.append(likeliest_face(matrix, np.hstack([template for _, template in own]), scheme.centre, knowledge))
    return np.array(faces)
