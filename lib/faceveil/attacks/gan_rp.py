"""Attacks on the paper's scheme, whose template is T = R H."""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigh

from faceveil.attacks.base import Attack, Experiment, Linker
from faceveil.attacks.gan import preimage_from
from faceveil.attacks.gan_keys import key_experiments
from faceveil.attacks.generic import guess_blindly
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, flat
from faceveil.schemes import Records
from faceveil.schemes.gan_rp import GanRp

MAX_TURN_ENTRIES = 256
DAMPINGS = np.geomspace(1e-1, 1e-4, 12)


def left_factor(templates: Array, o: int) -> Array:
    """Return each template's R, up to its size and an o x o rotation, given that H has nearly orthogonal rows."""
    rank = min(o, templates.shape[-1])
    sketch = np.random.default_rng(0).standard_normal((templates.shape[-1], rank))
    basis = np.linalg.qr(templates @ sketch).Q  # T has rank o, so this spans its columns exactly.
    left, values, _ = np.linalg.svd(basis.mT @ templates, full_matrices=False)
    return basis @ left * values[:, None]


def factorise(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Invert the template alone, by taking its left factor and turning that to look most like a face."""
    o = scheme.o
    factors = left_factor(records["template"], o)
    turns = [factors.mT @ knowledge.mean.reshape(-1, o)]
    if factors.shape[-1] * o <= MAX_TURN_ENTRIES:
        precision = np.linalg.inv(knowledge.covariance + np.outer(knowledge.mean, knowledge.mean))
        bases = (np.kron(factor, np.eye(o)) for factor in factors)  # Each takes a turn's entries to a face.
        likeliest = np.array([eigh(basis.T @ precision @ basis, subset_by_index=(0, 0))[1][:, 0] for basis in bases])
        turns += [sign * likeliest.reshape(len(factors), -1, o) for sign in (1, -1)]
    left, _, right = np.linalg.svd(np.array(turns), full_matrices=False)
    faces = knowledge.face_towards(np.zeros(1), (factors @ left @ right).reshape(len(turns), len(factors), -1))
    oddness = np.vecdot((faces - knowledge.mean) @ knowledge.precision, faces - knowledge.mean)
    return faces[oddness.argmin(0), np.arange(len(factors))]


def invert_projection(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Solve T = R H for R, with H from the stored generator and the last estimate, until the two agree.

    Args:
        scheme: the paper's scheme, at the records' shape.
        records: the victims' generators and templates.
        knowledge: other people's faces.
        rng: an attack's random stream, which this one does not need.

    Returns:
        Victims x features, an estimate of each victim's mean enrollment sample.
    """
    templates = records["template"]
    o = scheme.o
    victims, p = templates.shape[:2]
    mean = knowledge.mean.reshape(p, o)

    def outputs(estimates: Array) -> Array:
        return scheme.generate(records, estimates.reshape(victims, 1, -1)).reshape(victims, o, p)

    estimates: Array = np.broadcast_to(mean, (victims, p, o))
    for damping in DAMPINGS:
        h = outputs(estimates)
        ridge = damping * (h**2).sum((1, 2), keepdims=True) / o
        unexplained = (templates - mean @ h).mT
        if o <= p:
            estimates = mean + np.linalg.solve(h @ h.mT + ridge * np.eye(o), h @ unexplained).mT
        else:  # This is the same solution, from the smaller system.
            estimates = mean + (h @ np.linalg.solve(h.mT @ h + ridge * np.eye(p), unexplained)).mT
    if o >= p:  # There are too few equations, so the prior on faces fills in the rest.
        pairs = zip(outputs(estimates), templates, strict=True)
        estimates = np.array(
            [knowledge.likeliest(np.kron(np.eye(p), h @ h.T), (t @ h.T).ravel(), 1e-3) for h, t in pairs]
        )
    return flat(estimates)


def column_space(scheme: GanRp, first: Records, second: Records) -> Array:
    """Compare the spans of two templates' columns. Whatever the key, those of T = R H span those of R."""
    left = left_factor(first["template"], scheme.o)
    right = left_factor(second["template"], scheme.o)
    overlap = np.array([((factor.T @ right) ** 2).sum((1, 2)) for factor in left])
    sizes = [np.linalg.norm(side.mT @ side, axis=(1, 2)) for side in (left, right)]
    return 1 - overlap / np.outer(*sizes)


INVERSION = Attack("inversion", "database", invert_projection)
ATTACKS = [
    Attack("factorisation", "template_only", factorise),
    INVERSION,
    preimage_from(INVERSION),
    Attack("blind_guessing", "scores_only", guess_blindly),
    Linker("column_space", "template_only", column_space),
    Experiment(partial(key_experiments, INVERSION)),
]
