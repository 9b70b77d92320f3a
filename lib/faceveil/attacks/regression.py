"""Enroll other people, and learn to read something off a record. This finds leaks that no key changes."""

from functools import cache

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, at_most, blocks, concatenate, flat, seeded
from faceveil.schemes import Records, Scheme
from faceveil.schemes.scoring import bytes_in_memory

EXAMPLES = 200
VALUES = 4096  # of each field


class Regression:
    """An attack's function. It keeps its examples, which are dear to enroll, for the next threat."""

    def __init__(self) -> None:
        self._known: tuple[Scheme, Knowledge, Array, Records] | None = None

    def __call__(self, scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
        if not (self._known and self._known[0] is scheme and self._known[1] is knowledge):
            faces = knowledge.faces[at_most(EXAMPLES, len(knowledge.faces), rng)]
            self._known = scheme, knowledge, faces, examples_of(scheme, faces, rng)
        _, _, faces, examples = self._known
        return knowledge.face_towards(knowledge.mean, read_off(records, examples, faces - knowledge.mean))


def examples_of(scheme: Scheme, faces: Array, rng: Generator) -> Records:
    """Some values of each field of a record for each of `faces`, which is people x features."""
    samples, first = faces[:, None], scheme.enroll(faces[:1, None], rng.spawn(1))
    others = (samples[1:][part] for part in blocks(len(samples) - 1, bytes_in_memory(first)))
    return concatenate([_values(first), *(_values(scheme.enroll(part, rng.spawn(len(part)))) for part in others)])


def read_off(records: Records, examples: Records, answers: Array) -> Array:
    """Records x values: a ridge regression from the fields in `records` to `answers`, which is examples x values."""
    seen = _values({name: field for name, field in records.items() if name in examples})
    known, wanted = (np.hstack([batch[name] for name in seen]) for batch in (examples, seen))
    mean, deviation = known.mean(0), known.std(0) + 1e-12
    known, wanted = (known - mean) / deviation, (wanted - mean) / deviation
    kernel = known @ known.T + 0.01 * known.shape[1] * np.eye(len(known))
    return wanted @ known.T @ np.linalg.solve(kernel, answers)


def _values(records: Records) -> Records:
    return {name: flat(field)[:, _places(field[0].size)].astype(float) for name, field in records.items()}


@cache
def _places(size: int) -> Array:
    return at_most(VALUES, size, seeded("regression"))
