"""IronMask: find the codeword behind the hash, since the rotation takes it back to the face."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product
from math import comb, log2
from typing import Any

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Experiment
from faceveil.attacks.guessing import guessing_outcomes
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.rare import LOG2_LIMIT, log2_guesses
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, blocks, unit
from faceveil.schemes import Records
from faceveil.schemes.ironmask import IronMask

ROUNDS = 12
LOG2_TABLE = 21  # codewords that are quick to hash


def recover_codeword(scheme: IronMask, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Look the hash up where codewords are few, and search the part of the space that faces fill where they are not."""
    length = len(knowledge.mean)
    if log2_codewords(scheme, length) <= LOG2_TABLE:
        codewords = _table(min(scheme.alpha, length), length).look_up(records["template"])
    else:
        codewords = _search(scheme, records, knowledge)
    return knowledge.face_towards(scheme.centre, np.vecmat(codewords, records["rotation"]))


def estimate_guessing(trial: Trial) -> Iterator[Outcome]:
    """The cheapest way in for each victim: the search, the codewords of random faces, or simply all codewords."""
    scheme: Any = trial.scheme
    faces, records, rng = trial.victims.enrolled.mean(1), trial.stolen, trial.rng("guessing")
    codewords = scheme.decode(np.matvec(records["rotation"], faces - scheme.centre))
    length = faces.shape[1]
    limits = np.full(len(faces), min(LOG2_LIMIT, log2_codewords(scheme, length)))
    if limits[0] > (searching := log2(2 * ROUNDS * length)):
        limits[(_search(scheme, records, trial.knowledge) == codewords).all(1)] = searching
    costs = [
        log2_cost(codeword, trial.knowledge.spread @ rotation.T, rng, limit)
        for codeword, rotation, limit in zip(codewords, records["rotation"], limits, strict=True)
    ]
    return guessing_outcomes(
        trial, "guessing", np.array(costs), trial.knowledge.face_towards(scheme.centre, faces - scheme.centre)
    )


def log2_codewords(scheme: IronMask, length: int) -> float:
    alpha = min(scheme.alpha, length)
    return log2(comb(length, alpha)) + alpha


def log2_cost(codeword: Array, spread: Array, rng: Generator, limit: float = LOG2_LIMIT) -> float:
    """Estimated: the random faces that it takes to hit a codeword. `spread` turns normal vectors into rotated faces."""
    support = codeword != 0
    inside, outside = (
        (spread[:, support] * codeword[support]).astype(np.float32),
        spread[:, ~support].astype(np.float32),
    )

    def margin(normal: Array) -> Array:
        return (normal @ inside).min(1) - np.abs(normal @ outside).max(1, initial=0)

    return log2_guesses(margin, len(spread), rng, limit)


class _Table:
    """Every codeword by its hash. The hashes have no salt, so one table serves all records."""

    def __init__(self, alpha: int, length: int) -> None:
        self.length = length
        self.supports = np.array(list(combinations(range(length), alpha)))
        self.signs = np.array(list(product((1, -1), repeat=alpha)), np.int8)
        numbers = np.arange(len(self.supports) * len(self.signs))
        parts = blocks(len(numbers), 8 * length)
        self.starts = np.concatenate([_starts(IronMask.digests(self.codewords(numbers[part]))) for part in parts])
        self.order = self.starts.argsort()

    def codewords(self, numbers: Array) -> Array:
        supports, signs = np.divmod(numbers, len(self.signs))
        codewords = np.zeros((len(numbers), self.length), np.int8)
        np.put_along_axis(codewords, self.supports[supports], self.signs[signs], 1)
        return codewords

    def look_up(self, digests: Array) -> Array:
        return self.codewords(
            self.order.take(self.starts.searchsorted(_starts(digests), sorter=self.order), mode="clip")
        )


_table = lru_cache(maxsize=2)(_Table)


def _starts(digests: Array) -> Array:
    return digests[:, :8].copy().view(np.uint64)[:, 0]


def _search(scheme: IronMask, records: Records, knowledge: Knowledge) -> Array:
    """Faces fill only part of their space, and few sparse vectors lie in that part. The hash tells the right one."""
    identity, covariance = np.eye(len(knowledge.mean)), knowledge.covariance / knowledge.covariance.diagonal().mean()
    # Keeps the directions in which faces vary, and damps the others.
    passing = (identity - np.linalg.inv(identity + 5 * covariance)).astype(np.float32)
    pairs = zip(records["rotation"], records["template"], strict=True)
    return np.array([_power_iteration(scheme, rotation @ passing @ rotation.T, digest) for rotation, digest in pairs])


def _power_iteration(scheme: IronMask, passing: Array, digest: Array) -> Array:
    """From every coordinate at once, with ever fewer entries kept. If no hash matches, the likeliest codeword seen."""
    length, passed = len(passing), passing
    alpha = min(scheme.alpha, length)
    for kept in np.geomspace(min(4 * alpha, length), alpha, ROUNDS).astype(int):
        sizes = np.abs(passed)
        floor, cap = np.split(np.sort(sizes)[:, [-kept, -max(1, alpha // 2)]], 2, axis=1)
        points = unit(np.sign(passed) * np.minimum(sizes, cap) * (sizes >= floor))
        passed = points @ passing
        codewords = scheme.decode(passed)
        both_signs = np.vstack([codewords, -codewords])
        if len(found := both_signs[(scheme.digests(both_signs) == digest).all(1)]):
            return found[0]
    return scheme.decode(points[np.vecdot(passed, points).argmax()])


ATTACKS = [Attack("sparse_recovery", "database", recover_codeword), Experiment(estimate_guessing)]
