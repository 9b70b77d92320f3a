"""Attacks that suit any scheme, since they use nothing but its interface."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, at_most, blocks, concatenate, flat, take, unit
from faceveil.schemes import Records, Scheme

FACES_TRIED = 1000
CLIMBING_STEPS = 40
CLIMBING_TRIALS = 48
REGRESSION_RECORDS = 200
REGRESSION_VALUES = 4096


def count(records: Records) -> int:
    return len(next(iter(records.values())))


def random_face(scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """The chance level of every other attack."""
    return rng.choice(knowledge.faces, count(records))


def try_faces(scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Present other people's faces, and keep the nearest."""
    faces = knowledge.faces[at_most(FACES_TRIED, len(knowledge.faces), rng)]
    return faces[scheme.distance(records, faces).argmin(1)]


def climb(scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """From the nearest other face, follow the distance downhill, judging its slope by pairs of opposite trials."""
    found = try_faces(scheme, records, knowledge, rng)
    for victim, point in enumerate(found.copy()):
        record, lowest = take(records, slice(victim, victim + 1)), np.inf
        for stride in np.geomspace(0.7, 0.15, CLIMBING_STEPS):
            moves = stride * rng.standard_normal((CLIMBING_TRIALS // 2, len(point))) @ knowledge.spread
            moves = np.vstack([moves, -moves])
            trials = knowledge.space.nearest(np.vstack([point, point + moves]))
            distances = scheme.distance(record, trials)[0]
            if distances.min() < lowest:
                found[victim], lowest = trials[distances.argmin()], distances.min()
            merit = unit(distances[1:].mean() - distances[1:])
            point = point + 0.3 * merit @ moves
            point = point if knowledge.space.kind == "bits" else knowledge.space.nearest(point)
    return found


def regress(scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Enroll other people, and learn to read a face off a record. This finds leaks that no key changes."""
    faces = knowledge.faces[at_most(REGRESSION_RECORDS, len(knowledge.faces), rng)]
    sizes = {name: field[0].size for name, field in records.items()}
    columns = {name: at_most(REGRESSION_VALUES, size, rng) for name, size in sizes.items()}

    def values(batch: Records) -> Records:
        return {name: flat(batch[name])[:, chosen].astype(float) for name, chosen in columns.items()}

    parts = (faces[part, None] for part in blocks(len(faces), 8 * sum(sizes.values())))
    examples = concatenate([values(scheme.enroll(part, rng.spawn(len(part)))) for part in parts])
    known, wanted = (np.hstack(list(batch.values())) for batch in (examples, values(records)))
    mean, deviation = known.mean(0), known.std(0) + 1e-12
    known, wanted = (known - mean) / deviation, (wanted - mean) / deviation
    kernel = known @ known.T + 0.01 * known.shape[1] * np.eye(len(known))
    return knowledge.face_towards(knowledge.mean, wanted @ known.T @ np.linalg.solve(kernel, faces - knowledge.mean))
