"""Inversion and pre-image attacks on the two GAN schemes."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.descent import minimise, on_device
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, flat, take
from faceveil.schemes import Records
from faceveil.schemes.bio_gan import BioGan
from faceveil.schemes.gan import Gan, Tensor
from faceveil.schemes.gan_rp import GanRp

MAX_TURN_ENTRIES = 256
NEWTON_STEPS = 4


def left_factor(templates: Array, o: int) -> Array:
    """R, up to its size and an o x o rotation: T = R H, and the rows of H are nearly orthogonal."""
    rank = min(o, templates.shape[-1])
    sketch = np.random.default_rng(0).standard_normal((templates.shape[-1], rank))
    basis = np.linalg.qr(templates @ sketch).Q  # T has rank o, so this spans its columns exactly
    left, values, _ = np.linalg.svd(basis.mT @ templates, full_matrices=False)
    return basis @ left * values[:, None]


def factorise(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """From the template alone: take its left factor, and turn it to look most like a face."""
    factors, o = left_factor(records["template"], scheme.o), scheme.o
    turns = [factors.mT @ knowledge.mean.reshape(-1, o)]
    if factors.shape[-1] * o <= MAX_TURN_ENTRIES:
        precision = np.linalg.inv(knowledge.covariance + np.outer(knowledge.mean, knowledge.mean))
        bases = (np.kron(factor, np.eye(o)) for factor in factors)  # from a turn's entries to a face
        likeliest = np.array([np.linalg.eigh(basis.T @ precision @ basis)[1][:, 0] for basis in bases])
        turns += [sign * likeliest.reshape(len(factors), -1, o) for sign in (1, -1)]
    left, _, right = np.linalg.svd(np.array(turns), full_matrices=False)
    faces = knowledge.face_towards(np.zeros(1), (factors @ left @ right).reshape(len(turns), len(factors), -1))
    oddness = np.vecdot((faces - knowledge.mean) @ knowledge.precision, faces - knowledge.mean)
    return faces[oddness.argmin(0), np.arange(len(factors))]


def invert_projection(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Solve T = R H for R, with H from the stored generator and the last estimate, until the two agree."""
    templates, o = records["template"], scheme.o
    victims, p = templates.shape[:2]
    mean = knowledge.mean.reshape(p, o)

    def outputs(estimates: Array) -> Array:
        return scheme.generate(records, estimates.reshape(victims, 1, -1)).reshape(victims, o, p)

    estimates = np.broadcast_to(mean, (victims, p, o))
    for damping in np.geomspace(1e-1, 1e-4, 12):
        h = outputs(estimates)
        normal = h @ h.mT + damping * np.eye(o) * (h**2).sum((1, 2), keepdims=True) / o
        estimates = mean + np.linalg.solve(normal, h @ templates.mT - h @ h.mT @ mean.T).mT
    if o >= p:  # there are too few equations, so what faces are like fills in the rest
        pairs = zip(outputs(estimates), templates, strict=True)
        estimates = np.array(
            [knowledge.likeliest(np.kron(np.eye(p), h @ h.T), (t @ h.T).ravel(), 1e-3) for h, t in pairs]
        )
    return flat(estimates)


def invert_generator(scheme: BioGan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The generator is nearly linear. Solve its linearisation for the likeliest face, and linearise again there."""

    def solve(record: Records) -> Array:
        face, nudges = knowledge.mean, 1e-6 * np.eye(len(knowledge.mean))
        for _ in range(NEWTON_STEPS):
            output, *nudged = scheme.generate(record, np.vstack([face, face + nudges]))
            slopes = (np.array(nudged) - output) / 1e-6
            face = knowledge.likeliest(slopes @ slopes.T, slopes @ (record["template"] - output + face @ slopes))
        return face

    return np.array([solve(take(records, victim)) for victim in range(len(records["template"]))])


def projection_preimage(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    return _descend(scheme, records, knowledge, invert_projection(scheme, records, knowledge, rng))


def output_preimage(scheme: BioGan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    return _descend(scheme, records, knowledge, invert_generator(scheme, records, knowledge, rng))


def reorder_key(scheme: GanRp, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The key holds the very values of one sample. The inversion tells in which order they go."""
    ranks = invert_projection(scheme, records, knowledge, rng).argsort(1).argsort(1)
    return np.take_along_axis(np.sort(records["key"]), ranks, 1).astype(float)


def _descend(scheme: Gan, records: Records, knowledge: Knowledge, start: Array) -> Array:
    """The valid feature vector that the matcher finds nearest."""
    fields = {name: on_device(field.astype(float), knowledge.device) for name, field in records.items()}
    space = knowledge.space

    def loss(points: Tensor) -> Tensor:
        if space.kind == "bits":  # rounded on the way forward only, to leave a gradient
            one = space.set_bit(points.shape[1])
            points = points + ((points > one / 2) * one - points).detach()
        elif space.scaled:
            points = points / points.norm(dim=1, keepdim=True)
        return scheme.squared_distance(fields, points[:, None])[:, 0]

    rate = 0.15 * np.sqrt(knowledge.covariance.diagonal().mean())
    return space.nearest(minimise(loss, on_device(start, knowledge.device), rate=rate, steps=60))
