"""A lock's salt selects codes, subsets of them and a hash function. The verifier searches through those subsets.

Stores hold locks, so whatever is derived from a salt is part of their format.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from hashlib import blake2s, shake_128
from math import ceil, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from faceveil.core.arrays import Array, blocks

if TYPE_CHECKING:
    from faceveil.schemes.lock import Lock

SALT_BYTES = 16
HASH_BYTES = 8
CANDIDATES = 8  # A verifier considers this many values for each code.
STEPS_PER_NAT = 64
CACHE_BYTES = 2**19


class Guesses(NamedTuple):
    """A probe's likeliest values for each code. A verifier tries the cheapest values of all subsets first.

    Attributes:
        values: codes x candidates, with the likeliest first.
        costs: codes x candidates, each minus a log-likelihood, in whole steps.
        attempts: for each total cost, the expected number of attempts that cost no more.
    """

    values: Array
    costs: Array
    attempts: Array


@dataclass(frozen=True)
class Layout(ABC):
    """All that one salt selects for a lock of these sizes. Nothing in it depends on the face.

    Code number c belongs to place c modulo the subset size.
    """

    lock: Lock
    salt: bytes

    @abstractmethod
    def project(self, face: Array) -> Array:
        """Return codes x directions: how far a whitened face leans in each direction, in standard deviations."""

    @cached_property
    def subsets(self) -> Array:
        """The number of the code that each subset has in each place, as places x subsets."""
        size = self.lock.subset_size
        draws = np.frombuffer(self.stream(b"subsets", self.lock.subsets * size * 2), "<u2").reshape(-1, size)
        within_place = np.ascontiguousarray(draws.T) % (self.lock.codes // size)
        return (within_place * size + np.arange(size, dtype=np.uint16)[:, None]).astype(np.intp)

    def stream(self, purpose: bytes, length: int) -> bytes:
        """Return `length` random bytes, which the salt and the purpose determine."""
        return shake_128(b"faceveil lock " + purpose + self.salt).digest(length)

    def signs(self, *shape: int) -> Array:
        """Return random signs, as +1 and -1, in this shape."""
        count = prod(shape)
        bits = np.unpackbits(np.frombuffer(self.stream(b"signs", ceil(count / 8)), np.uint8), count=count)
        return (1 - 2 * bits.view(np.int8)).reshape(shape)

    def codes(self, face: Array) -> Array:
        """Return the value that each code takes for a whitened face."""
        projections = self.project(face)
        return _values(projections, np.abs(projections).argmax(1, keepdims=True))[:, 0]

    def hashes(self, numbers: Array, values: Array) -> Array:
        """Return the BLAKE2s hash of each attempt: of the salt, a subset's number and its values, all little-endian.

        Args:
            numbers: the number of each attempt's subset.
            values: attempts x places.
        """
        fields = [("salt", f"V{SALT_BYTES}"), ("number", "<u4"), ("values", "<u2", values.shape[1:])]
        rows = np.empty(len(numbers), fields)
        rows["salt"] = np.void(self.salt)
        rows["number"] = numbers
        rows["values"] = values
        messages = rows.view(f"V{rows.itemsize}")
        hashes = np.empty(len(rows), f"<u{HASH_BYTES}")
        for part in blocks(len(messages), 128, CACHE_BYTES):
            digests = b"".join(map(blake2s.digest, map(blake2s, messages[part].tolist())))
            hashes[part] = np.frombuffer(digests, hashes.dtype)[:: 32 // HASH_BYTES]
        return hashes

    def close(self, face: Array) -> Array:
        """Return the lock of a whitened face, which is the hash of every subset's values."""
        return self.hashes(np.arange(self.lock.subsets), self.codes(face)[self.subsets].T)

    def opens(self, hashes: Array, face: Array, budget: int) -> bool:
        """Return whether a whitened face opens a lock within about `budget` attempts.

        Every attempt is hashed, so that the time taken does not tell how near the face was.
        """
        numbers, values = self.attempts(self.guesses(face), budget)
        return bool((self.hashes(numbers, values) == hashes.take(numbers)).any())

    def guesses(self, face: Array) -> Guesses:
        """Return the likeliest values of each code, as judged from a whitened probe."""
        projections = self.project(face)
        merits = np.abs(projections)
        merits *= self.lock.sharpness
        rows = np.arange(len(merits))
        indices = np.empty((CANDIDATES, len(rows)), np.intp)
        best = np.empty(indices.shape, np.float32)
        for rank in range(CANDIDATES):
            merits.argmax(1, out=indices[rank])
            best[rank] = merits[rows, indices[rank]]
            merits[rows, indices[rank]] = -np.inf
        # This is a softmax over all directions. It is worked out in place, since it takes most of a simulation's time.
        merits -= best[0, :, None]
        best -= best[0]
        total = np.exp(merits, out=merits) @ np.ones(merits.shape[1], np.float32) + np.exp(best).sum(0)
        costs = ((np.log(total) - best) * STEPS_PER_NAT).round().astype(np.int32).T.copy()
        return Guesses(_values(projections, indices.T.copy()), costs, self._expected_attempts(costs))

    def attempts(self, guesses: Guesses, budget: int) -> tuple[Array, Array]:
        """Return the cheapest attempts that the budget allows: their subsets' numbers, and attempts x places of values.

        The attempts grow one place at a time. `slack` is how much more each may still cost than its likeliest values.
        """
        limit = int(guesses.attempts.searchsorted(budget, "right")) - 1
        costs = guesses.costs.astype(np.min_scalar_type(-len(guesses.attempts)))  # Narrow numbers are quicker.
        slack = limit - reduce(np.add, map(costs[:, 0].take, self.subsets))
        numbers = np.flatnonzero(slack >= 0)
        slack = slack.take(numbers)
        extra_costs = costs - costs[:, :1]
        values = np.zeros((len(numbers), len(self.subsets)), np.uint16)
        for place, codes_of_subsets in enumerate(self.subsets):
            codes = codes_of_subsets.take(numbers)
            slack = slack.repeat(CANDIDATES) - extra_costs.take(codes, axis=0).ravel()
            affordable = np.flatnonzero(slack >= 0)
            rows = affordable // CANDIDATES
            numbers = numbers.take(rows)
            slack = slack.take(affordable)
            values = values.take(rows, axis=0)
            values[:, place] = guesses.values.take(codes, axis=0).take(affordable)
        return numbers, values

    def _expected_attempts(self, costs: Array) -> Array:
        """Return, for each total cost, how many attempts are expected to cost no more."""
        size = self.lock.subset_size
        each = self.lock.codes // size  # Each place has this many codes.
        # A subset's cost is a sum over its places, so its histogram is the convolution of theirs.
        totals = size * int(costs.max()) + 1
        length = 1 << totals.bit_length()
        histograms = [np.bincount(costs[place : each * size : size].ravel(), minlength=length) for place in range(size)]
        tuples = np.fft.irfft(np.fft.rfft(np.array(histograms) / each).prod(0))[:totals]
        return tuples.clip(min=0).cumsum() * self.lock.subsets


def _values(projections: Array, indices: Array) -> Array:
    """Return the value that each direction stands for: twice its index, plus one if the projection is negative."""
    return (2 * indices + (np.take_along_axis(projections, indices, 1) < 0)).astype(np.uint16)
