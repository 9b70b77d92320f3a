"""Attacks that suit any scheme, since they use nothing but its matcher's answers."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.matcher import Matcher
from faceveil.core.arrays import Array, at_most, unit
from faceveil.schemes import Scheme

FACES_TRIED = 1000
CLIMBING_STEPS = 40
CLIMBING_TRIALS = 48
QUERIES = CLIMBING_STEPS * (CLIMBING_TRIALS + 1)

type Scored = Mapping[str, Matcher]  # what `scores_only` sees


def try_faces(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Present other people's faces, and keep the nearest."""
    faces = knowledge.faces[at_most(FACES_TRIED, len(knowledge.faces), rng)]
    return faces[seen["matcher"](faces).argmin(1)]


def guess_blindly(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Brute force, as the control for `climb`: as many queries, each a valid vector drawn without any knowledge."""
    guesses = _random_vectors(QUERIES, knowledge, rng)
    return guesses[seen["matcher"](guesses).argmin(1)]


def climb(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """From the nearest other face, follow the distance downhill, judging its slope by pairs of opposite trials."""
    found, space = try_faces(scheme, seen, knowledge, rng), knowledge.space
    steps = []
    for stride in np.geomspace(0.7, 0.15, CLIMBING_STEPS):
        moves = stride * rng.standard_normal((CLIMBING_TRIALS // 2, found.shape[1])) @ knowledge.spread
        steps.append(np.vstack([np.zeros_like(moves[:1]), moves, -moves]))
    for victim, point in enumerate(found.copy()):
        distance_to, lowest = seen["matcher"].of(victim), np.inf
        for moves in steps:
            trials = space.nearest(point + moves)
            distances = distance_to(trials)
            if distances.min() < lowest:
                found[victim], lowest = trials[distances.argmin()], distances.min()
            merits = unit(distances[1:].mean() - distances[1:])
            point = point + 0.3 * merits @ moves[1:]
            if space.kind != "bits":  # bits keep their fractions, which gather evidence over the steps
                point = space.nearest(point)
    return found


def solve_scores(scheme: Scheme, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """A Euclidean distance is |x|^2 - 2 x.t + |t|^2 when squared, so n + 1 of them are linear equations for t."""
    probes = _random_vectors(len(knowledge.mean) + 1, knowledge, rng)
    equations = np.column_stack([-2 * probes, np.ones(len(probes))])
    right_sides = seen["matcher"](probes) ** 2 - np.vecdot(probes, probes)
    return np.linalg.solve(equations.T @ equations + 1e-10 * np.eye(len(probes)), equations.T @ right_sides.T)[:-1].T


def _random_vectors(count: int, knowledge: Knowledge, rng: Generator) -> Array:
    """Count x features, uniform over the valid feature vectors."""
    length, space = len(knowledge.mean), knowledge.space
    if space.kind == "bits":
        return rng.integers(2, size=(count, length)) * space.set_bit(length)
    return space.nearest(knowledge.face_towards(np.zeros(1), rng.standard_normal((count, length))))
