"""Enroll other people, and learn to read something off a record. This finds the leaks that no key changes."""

from functools import cache

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, at_most, blocks, concatenate, flat, seeded
from faceveil.schemes import Records, Scheme
from faceveil.schemes.scoring import bytes_in_memory

EXAMPLES = 200
VALUES_PER_FIELD = 4096


class Regression:
    """The function of the attack that learns to read a face off a record.

    One object serves one scheme in one trial. It keeps its examples for the next threat, since they are dear to enroll.
    """

    _examples: Records | None = None

    def __call__(self, scheme: Scheme, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
        if self._examples is None:
            self._faces = knowledge.some_faces(EXAMPLES, rng)
            self._examples = examples_of(scheme, self._faces, rng)
        return knowledge.face_towards(knowledge.mean, read_off(records, self._examples, self._faces - knowledge.mean))


def examples_of(scheme: Scheme, faces: Array, rng: Generator) -> Records:
    """Enroll each row of people x features, and return some values of each field, as `read_off` takes them."""
    first = scheme.enroll(faces[:1, None], rng.spawn(1))
    examples = [_some_values(first)]
    # The first record tells how many of the others fit into memory at a time.
    for part in blocks(len(faces) - 1, bytes_in_memory(first)):
        samples = faces[1:][part, None]
        examples.append(_some_values(scheme.enroll(samples, rng.spawn(len(samples)))))
    return concatenate(examples)


def read_off(records: Records, examples: Records, answers: Array) -> Array:
    """Return records x values: what a ridge regression that has learnt from the examples answers for each record.

    Args:
        records: the fields that the attacker sees.
        examples: what `examples_of` returned.
        answers: examples x values, the right answer for each example.
    """
    names = [name for name in records if name in examples]
    seen = _some_values(records)
    known = np.hstack([examples[name] for name in names])
    wanted = np.hstack([seen[name] for name in names])
    mean = known.mean(0)
    deviation = known.std(0) + 1e-12
    known = (known - mean) / deviation
    wanted = (wanted - mean) / deviation
    kernel = known @ known.T + 0.01 * known.shape[1] * np.eye(len(known))
    return wanted @ known.T @ np.linalg.solve(kernel, answers)


def _some_values(records: Records) -> Records:
    """Return each field as people x values. Of a large field it keeps a random part, which is always the same."""
    return {name: flat(field)[:, _kept_places(field[0].size)].astype(float) for name, field in records.items()}


@cache
def _kept_places(size: int) -> Array:
    return at_most(VALUES_PER_FIELD, size, seeded("regression"))
