"""Attacks that suit any scheme, since they use nothing but its matcher's answers."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.matcher import Scored
from faceveil.core.arrays import Array, unit
from faceveil.schemes import Scheme

FACES_TRIED = 1000
CLIMBING_STEPS = 40
CLIMBING_TRIALS = 48
QUERIES = CLIMBING_STEPS * (CLIMBING_TRIALS + 1)


def try_faces(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Present other people's faces, and keep the nearest."""
    faces = knowledge.some_faces(FACES_TRIED, rng)
    return faces[seen["matcher"](faces).argmin(1)]


def guess_blindly(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Present random valid vectors, and keep the nearest. As the control for `climb`, it makes as many queries."""
    guesses = _random_vectors(QUERIES, knowledge, rng)
    return guesses[seen["matcher"](guesses).argmin(1)]


def climb(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """From the nearest other face, follow the distance downhill, judging its slope by pairs of opposite trials."""
    best = try_faces(scheme, seen, knowledge, rng)
    space = knowledge.space
    steps = []
    for stride in np.geomspace(0.7, 0.15, CLIMBING_STEPS):
        moves = stride * rng.standard_normal((CLIMBING_TRIALS // 2, knowledge.length)) @ knowledge.spread
        steps.append(np.vstack([np.zeros_like(moves[:1]), moves, -moves]))
    for victim, point in enumerate(best.copy()):
        distance_to = seen["matcher"].of(victim)
        lowest = np.inf
        for moves in steps:
            trials = space.nearest(point + moves)
            distances = distance_to(trials)
            if distances.min() < lowest:
                best[victim] = trials[distances.argmin()]
                lowest = distances.min()
            merits = unit(distances[1:].mean() - distances[1:])
            point = point + 0.3 * merits @ moves[1:]
            if space.kind != "bits":  # Bits keep their fractions, which gather evidence over the steps.
                point = space.nearest(point)
    return best


def solve_scores(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Recover each template t from n + 1 of the matcher's distances.

    A Euclidean distance is |x|^2 - 2 x.t + |t|^2 when squared, so n + 1 of them are linear equations for t.
    """
    probes = _random_vectors(knowledge.length + 1, knowledge, rng)
    equations = np.column_stack([-2 * probes, np.ones(len(probes))])
    right_sides = seen["matcher"](probes) ** 2 - np.vecdot(probes, probes)
    return np.linalg.solve(equations.T @ equations + 1e-10 * np.eye(len(probes)), equations.T @ right_sides.T)[:-1].T


def _random_vectors(count: int, knowledge: Knowledge, rng: Generator) -> Array:
    """Return count x features, drawn uniformly from the valid feature vectors."""
    length = knowledge.length
    space = knowledge.space
    if space.kind == "bits":
        return rng.integers(2, size=(count, length)) * space.set_bit(length)
    return space.nearest(knowledge.face_towards(np.zeros(1), rng.standard_normal((count, length))))
