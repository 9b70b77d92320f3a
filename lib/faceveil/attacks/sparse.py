"""Sparse recovery of IronMask's codeword."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, unit
from faceveil.schemes import Records
from faceveil.schemes.ironmask import IronMask

ROUNDS = 12
GUESSES, GUESSES_AT_ONCE = 2**18, 2**12


def recover_codeword(scheme: IronMask, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Faces fill only part of their space, and few sparse vectors lie in that part. The hash tells the right one."""
    identity, covariance = np.eye(len(knowledge.mean)), knowledge.covariance / knowledge.covariance.diagonal().mean()
    # Keeps the directions in which faces vary, and damps the others.
    passing = (identity - np.linalg.inv(identity + 5 * covariance)).astype(np.float32)
    pairs = zip(records["rotation"], records["template"], strict=True)
    directions = [_codeword(scheme, rotation, digest, passing, knowledge, rng) @ rotation for rotation, digest in pairs]
    return knowledge.face_towards(scheme.centre, np.array(directions))


def _codeword(
    scheme: IronMask, rotation: Array, digest: Array, passing: Array, knowledge: Knowledge, rng: Generator
) -> Array:
    length = len(rotation)
    passing = rotation @ passing @ rotation.T

    def opened(codewords: Array) -> Array:
        both = np.vstack([codewords, -codewords])
        return both[(scheme.digests(both) == digest).all(1)]

    # A truncated power iteration from every coordinate at once, with ever fewer entries kept.
    points: Array = np.eye(length, dtype=np.float32)
    for kept in np.geomspace(min(4 * scheme.alpha, length), min(scheme.alpha, length), ROUNDS).astype(int):
        points = points @ passing
        sizes = np.abs(points)
        floor, cap = np.split(np.sort(sizes)[:, [-kept, -max(1, min(scheme.alpha, length) // 2)]], 2, axis=1)
        points = unit(np.sign(points) * np.minimum(sizes, cap) * (sizes >= floor))
        if len(found := opened(scheme.decode(points @ passing))):
            return found[0]
    # Small codewords can simply be guessed, from faces drawn at random.
    spread = (knowledge.spread @ rotation.T).astype(np.float32)
    for _ in range(GUESSES // GUESSES_AT_ONCE):
        if len(found := opened(scheme.decode(rng.standard_normal((GUESSES_AT_ONCE, length), np.float32) @ spread))):
            return found[0]
    return scheme.decode(points[np.vecdot(points @ passing, points).argmax()])
