"""What a lock's salt selects: codes, subsets of them and a hash function, and the verifier's search through those.

Stores hold locks, so whatever is derived from a salt is part of their format.
"""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array, blocks

SALT_BYTES = 16
HASH_BYTES = 8
CANDIDATES = 8  # values that a verifier considers for each code
STEPS_PER_NAT = 64
CACHE_BYTES = 2**19


class Sizes(NamedTuple):
    axes: int  # of a whitened face
    subset_size: int
    directions: int
    codes: int
    subsets: int
    sharpness: float


class Guesses(NamedTuple):
    """A probe's likeliest values for each code. A verifier tries the cheapest values of all subsets first."""

    values: Array  # codes x candidates, likeliest first
    costs: Array  # codes x candidates: minus log-likelihood, in whole steps
    attempts: Array  # for each total cost, the expected number of attempts that cost no more


@dataclass(frozen=True)
class Layout(ABC):
    """Nothing in a layout depends on the face. Code number c belongs to place c modulo the subset size."""

    sizes: Sizes
    salt: bytes

    @abstractmethod
    def project(self, face: Array) -> Array:
        """Codes x directions: how far a whitened face leans in each direction, in standard deviations."""

    @cached_property
    def subsets(self) -> Array:
        """Places x subsets: the number of the code that each subset has in each place."""
        size = self.sizes.subset_size
        draws = np.frombuffer(self.stream(b"subsets", self.sizes.subsets * size * 2), "<u2").reshape(-1, size)
        within_place = np.ascontiguousarray(draws.T) % (self.sizes.codes // size)
        return (within_place * size + np.arange(size, dtype=np.uint16)[:, None]).astype(np.intp)

    def stream(self, purpose: bytes, length: int) -> bytes:
        return hashlib.shake_128(b"faceveil lock " + purpose + self.salt).digest(length)

    def signs(self, *shape: int) -> Array:
        count = int(np.prod(shape))
        bits = np.unpackbits(np.frombuffer(self.stream(b"signs", -(-count // 8)), np.uint8), count=count)
        return (1 - 2 * bits.view(np.int8)).reshape(shape)

    def codes(self, face: Array) -> Array:
        """The value of each code: twice the index of its largest projection, plus one if that is negative."""
        projections = self.project(face)
        return _values(projections, np.abs(projections).argmax(1, keepdims=True))[:, 0]

    def hashes(self, numbers: Array, values: Array) -> Array:
        """BLAKE2s of the salt, a subset's number and its values (one row for each number), all little-endian."""
        fields = [("salt", f"V{SALT_BYTES}"), ("number", "<u4"), ("values", "<u2", values.shape[1:])]
        rows = np.empty(len(numbers), fields)
        rows["salt"], rows["number"], rows["values"] = np.void(self.salt), numbers, values
        messages, blake2s = rows.view(f"V{rows.itemsize}"), hashlib.blake2s
        found = np.empty(len(rows), f"<u{HASH_BYTES}")
        for part in blocks(len(messages), 128, CACHE_BYTES):
            digests = b"".join(map(blake2s.digest, map(blake2s, messages[part].tolist())))
            found[part] = np.frombuffer(digests, found.dtype)[:: 32 // HASH_BYTES]
        return found

    def close(self, face: Array) -> Array:
        """A lock: the hash of every subset's values."""
        return self.hashes(np.arange(self.sizes.subsets), self.codes(face)[self.subsets].T)

    def opens(self, hashes: Array, face: Array, budget: int) -> bool:
        """About `budget` attempts are all hashed, so that the time taken does not tell how near the face was."""
        numbers, values = self.attempts(self.guesses(face), budget)
        return bool((self.hashes(numbers, values) == hashes.take(numbers)).any())

    def guesses(self, face: Array) -> Guesses:
        projections = self.project(face)
        merits = np.abs(projections)
        merits *= self.sizes.sharpness
        rows = np.arange(len(merits))
        indices, best = np.empty((CANDIDATES, len(rows)), np.intp), np.empty((CANDIDATES, len(rows)), np.float32)
        for rank in range(CANDIDATES):
            merits.argmax(1, out=indices[rank])
            best[rank] = merits[rows, indices[rank]]
            merits[rows, indices[rank]] = -np.inf
        # A softmax over all directions, worked out in place: this is most of a simulation's time.
        merits -= best[0, :, None]
        best -= best[0]
        total = np.exp(merits, out=merits) @ np.ones(merits.shape[1], np.float32) + np.exp(best).sum(0)
        costs = ((np.log(total) - best) * STEPS_PER_NAT).round().astype(np.int32).T.copy()
        return Guesses(_values(projections, indices.T.copy()), costs, self._expected_attempts(costs))

    def attempts(self, guesses: Guesses, budget: int) -> tuple[Array, Array]:
        """Every subset number and its values (attempts x places) within the budget, grown one place at a time."""
        limit = int(guesses.attempts.searchsorted(budget, "right")) - 1
        costs = guesses.costs.astype(np.min_scalar_type(-len(guesses.attempts)))  # narrow numbers are quicker
        slack = limit - reduce(np.add, map(costs[:, 0].take, self.subsets))
        numbers = np.flatnonzero(slack >= 0)
        slack, extra_costs = slack.take(numbers), costs - costs[:, :1]
        values = np.zeros((len(numbers), len(self.subsets)), np.uint16)
        for place, codes_of_subsets in enumerate(self.subsets):
            codes = codes_of_subsets.take(numbers)
            left = slack.repeat(CANDIDATES) - extra_costs.take(codes, axis=0).ravel()  # after each candidate
            affordable = np.flatnonzero(left >= 0)
            rows = affordable // CANDIDATES
            numbers, slack, values = numbers.take(rows), left.take(affordable), values.take(rows, axis=0)
            values[:, place] = guesses.values.take(codes, axis=0).take(affordable)
        return numbers, values

    def _expected_attempts(self, costs: Array) -> Array:
        size = self.sizes.subset_size
        each = self.sizes.codes // size
        # A subset's cost is a sum over its places, so its histogram is the convolution of theirs.
        totals = size * int(costs.max()) + 1
        length = 1 << totals.bit_length()
        histograms = [np.bincount(costs[place : each * size : size].ravel(), minlength=length) for place in range(size)]
        tuples = np.fft.irfft(np.fft.rfft(np.array(histograms) / each).prod(0))[:totals]
        return tuples.clip(min=0).cumsum() * self.sizes.subsets


def _values(projections: Array, indices: Array) -> Array:
    return (2 * indices + (np.take_along_axis(projections, indices, 1) < 0)).astype(np.uint16)
