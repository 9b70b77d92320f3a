"""A one-factor scheme that stores only hashes.

It is sample-then-lock (Canetti et al. 2016) over cross-polytope hashing (Andoni et al. 2015). Stores hold these
records, so whatever `Layout` derives from a salt is part of the store's format.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.fft import dct, idct

from faceveil.core.arrays import Array, blocks, matrix_power, stack, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import Choices, Exposure, Records, exposing

SALT_BYTES = 16
HASH_BYTES = 8
ROUNDS = 3
CANDIDATES = 8  # values that a verifier considers for each code
SHARPNESS = 2.5  # how fast a value's likelihood falls with its entry, in nats per standard deviation
STEPS_PER_NAT = 64
NEVER = 10**6  # the cost of a value that is not a candidate
CACHE_BYTES = 2**19

# From the strongest to the weakest: codes in a subset, and directions for each code.
LADDER = (
    *((8, 2048), (7, 2048), (6, 2048), (6, 1024), (5, 2048), (5, 1024), (5, 512)),
    *((4, 2048), (4, 1536), (4, 1024), (4, 768), (4, 512)),
    *((3, 2048), (3, 1024), (3, 512), (3, 256), (3, 128), (3, 64), (3, 32)),
)


class Guesses(NamedTuple):
    """A probe's likeliest values for each code. A verifier tries a subset's values if their costs fit the limit."""

    values: Array  # codes x candidates, likeliest first
    costs: Array  # minus log-likelihood, in whole steps
    limit: int


@dataclass(frozen=True)
class Lock:
    exposes: ClassVar[Exposure] = exposing("template", database=["salt"])
    fixed_threshold: ClassVar[float] = 0.5
    real_features_only: ClassVar[bool] = True
    choices: ClassVar[Choices] = [{"subset_size": size, "directions": count} for size, count in LADDER]

    subset_size: int = 4
    directions: int = 2048
    codes: int = 512
    subsets: int = 2**16
    budget: int = 2**17  # hashes in one verification
    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False)
    whitening: Array = field(default_factory=lambda: np.eye(1), repr=False, compare=False)

    def __post_init__(self) -> None:
        if not (1 <= self.subset_size <= self.codes and CANDIDATES <= self.directions <= 2**15):
            raise FaceveilError(f"a lock needs subset_size <= codes, and {CANDIDATES} to 32768 directions")

    def fit(self, background: Array) -> Self:
        """Half-whitening makes codes harder to predict, yet spares the weak directions that are mostly noise."""
        from sklearn.covariance import ledoit_wolf

        covariance = ledoit_wolf(background)[0]
        floor = 0.2 * np.eye(len(covariance)) / len(covariance)
        whitening = matrix_power(covariance / covariance.trace() + floor, -0.25)
        return replace(self, centre=background.mean(0), whitening=whitening)

    def whiten(self, vectors: Array) -> Array:
        centred = vectors - self.centre
        if not (np.isfinite(centred).all() and np.linalg.norm(centred, axis=-1).min() > 1e-6):
            raise FaceveilError("a vector is not finite or is the average face, which has no codes: use another sample")
        return unit(centred @ self.whitening).astype(np.float32)

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        records = []
        for face, rng in zip(self.whiten(samples.mean(1)), rngs, strict=True):
            layout = Layout(self, rng.bytes(SALT_BYTES))
            hashes = layout.hashes(np.arange(self.subsets), layout.codes(face)[layout.subsets])
            records.append({"template": hashes, "salt": np.frombuffer(layout.salt, np.uint8)})
        return stack(records)

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        faces = self.whiten(probes)
        rejected = np.ones((len(records["salt"]), len(faces)))
        for person, (hashes, salt) in enumerate(zip(records["template"], records["salt"], strict=True)):
            layout = Layout(self, salt.tobytes())
            for probe, face in enumerate(faces):
                numbers, values = layout.attempts(layout.guesses(face))
                rejected[person, probe] = not (layout.hashes(numbers, values) == hashes[numbers]).any()
        return rejected

    def compare(self, stored: Array, presented: Array) -> Array:
        return np.array([~(one == presented).any(1) for one in stored], dtype=float)

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """What `distance` gives under one shared salt, from the codes themselves: for error rates in bulk."""
        from faceveil.core.threads import in_threads

        layout = Layout(self, rng.bytes(SALT_BYTES))
        enrolled = np.array([layout.codes(face) for face in self.whiten(samples.mean(1))])
        opened = in_threads(lambda face: layout.opens(enrolled, layout.guesses(face)), self.whiten(probes))
        return 1.0 - np.array(list(opened)).T


@dataclass(frozen=True)
class Layout:
    """The rotations, subsets and hash function that a salt selects. None of them depends on the face."""

    lock: Lock
    salt: bytes

    @cached_property
    def subsets(self) -> Array:
        """Subsets x size. Place i holds a code whose number is i modulo the size, so no subset repeats a code."""
        size = self.lock.subset_size
        draws = np.frombuffer(self._stream(b"subsets", self.lock.subsets * size * 2), "<u2").reshape(-1, size)
        return (draws % (self.lock.codes // size)).astype(np.intp) * size + np.arange(size)

    def codes(self, face: Array) -> Array:
        """For each rotation, twice the index of the largest entry, plus one if that entry is negative."""
        entries = self._rotate(face)
        return _values(entries, np.abs(entries).argmax(1, keepdims=True))[:, 0]

    def guesses(self, face: Array) -> Guesses:
        entries = self._rotate(face)
        sizes, rows = np.abs(entries), np.arange(len(entries))
        sizes *= SHARPNESS
        total = np.log(np.exp(sizes - (top := sizes.max(1, keepdims=True))).sum(1, keepdims=True)) + top
        indices, likelihoods = [], []
        for _ in range(CANDIDATES):
            indices.append(sizes.argmax(1))
            likelihoods.append(sizes[rows, indices[-1]])
            sizes[rows, indices[-1]] = -np.inf
        costs = ((total - np.column_stack(likelihoods)) * STEPS_PER_NAT).round().astype(np.int32)
        return Guesses(_values(entries, np.column_stack(indices)), costs, self._limit(costs))

    def attempts(self, guesses: Guesses) -> tuple[Array, Array]:
        """Every (subset number, values) within the limit, grown one place at a time."""
        slack = guesses.limit - self._subset_costs(guesses.costs[:, 0])
        numbers = np.flatnonzero(slack >= 0)
        slack, extra_costs = slack.take(numbers), guesses.costs - guesses.costs[:, :1]
        values: list[Array] = []
        for place in self.subsets.T:
            codes = place.take(numbers)
            affordable = np.flatnonzero(extra_costs.take(codes, axis=0) <= slack[:, None])
            rows = affordable // CANDIDATES
            chosen = (codes.take(rows) - rows) * CANDIDATES + affordable  # a flat index of code and candidate
            numbers, slack = numbers.take(rows), slack.take(rows) - extra_costs.take(chosen)
            values = [*(earlier.take(rows) for earlier in values), guesses.values.take(chosen)]
        return numbers, np.column_stack(values)

    def opens(self, enrolled: Array, guesses: Guesses) -> Array:
        """For each row of enrolled codes, whether `attempts` holds the true values of any subset."""
        size = self.lock.subset_size
        costs = np.full(enrolled.shape, NEVER, np.int32)
        for values, cost in zip(guesses.values.T, guesses.costs.T, strict=True):
            np.copyto(costs, cost, where=enrolled == values)
        opened = sum(costs[:, place::size].min(1) for place in range(size)) <= guesses.limit
        for person in np.flatnonzero(opened):
            opened[person] = self._subset_costs(costs[person]).min() <= guesses.limit
        return opened

    def hashes(self, numbers: Array, values: Array) -> Array:
        """BLAKE2s of the salt, the subset's number and its values, all little-endian."""
        salt = np.broadcast_to(np.frombuffer(self.salt, np.uint8), (len(numbers), SALT_BYTES))
        parts = [numbers[:, None].astype("<u4"), values.astype("<u2", order="C")]
        rows = np.ascontiguousarray(np.hstack([salt, *(part.view(np.uint8) for part in parts)]))
        messages, blake2s = rows.view(f"V{rows.shape[1]}").ravel(), hashlib.blake2s
        batches = (messages[part].tolist() for part in blocks(len(messages), 128, CACHE_BYTES))
        digests = b"".join(b"".join(map(blake2s.digest, map(blake2s, batch))) for batch in batches)
        return np.frombuffer(digests, f"<u{HASH_BYTES}")[:: 32 // HASH_BYTES].copy()

    def directions(self, codes: Array, values: Array) -> Array:
        """The vectors that a face must lean towards for these codes to take these values."""
        rows = np.zeros((len(codes), self._width), np.float32)
        rows[np.arange(len(codes)), values // 2] = np.where(values % 2, -1, 1)
        for signs in self._signs[::-1]:
            rows = idct(rows, norm="ortho", overwrite_x=True) * signs[codes]
        return rows[:, : len(self.lock.centre)] * np.float32(np.sqrt(self._width))

    def _rotate(self, face: Array) -> Array:
        """Codes x directions, scaled so that the entries have unit variance."""
        padded = np.pad(face, (0, self._width - len(face))) * np.float32(np.sqrt(self._width))
        entries = np.empty((self.lock.codes, self.lock.directions), np.float32)
        for part in blocks(self.lock.codes, padded.nbytes, CACHE_BYTES):
            rows = padded
            for signs in self._signs[:, part]:
                rows = dct(rows * signs, norm="ortho", overwrite_x=True)
            entries[part] = rows[:, : self.lock.directions]
        return entries

    def _subset_costs(self, code_costs: Array) -> Array:
        return reduce(np.add, map(code_costs.take, self.subsets.T))

    def _limit(self, costs: Array) -> int:
        """The highest total cost at which the expected number of attempts stays within the budget."""
        size = self.lock.subset_size
        groups = self.lock.codes // size
        spreads = (np.bincount(costs[place : groups * size : size].ravel()) / groups for place in range(size))
        attempts = reduce(np.convolve, spreads).cumsum() * self.lock.subsets
        return int(attempts.searchsorted(self.lock.budget, "right")) - 1

    @property
    def _width(self) -> int:
        return max(self.lock.directions, 1 << (len(self.lock.centre) - 1).bit_length())

    @cached_property
    def _signs(self) -> Array:
        shape = (ROUNDS, self.lock.codes, self._width)
        count = int(np.prod(shape))
        bits = np.unpackbits(np.frombuffer(self._stream(b"signs", -(-count // 8)), np.uint8), count=count)
        return (1 - 2 * bits.view(np.int8)).reshape(shape)

    def _stream(self, purpose: bytes, length: int) -> bytes:
        return hashlib.shake_128(b"faceveil lock " + purpose + self.salt).digest(length)


def _values(entries: Array, indices: Array) -> Array:
    return (2 * indices + (np.take_along_axis(entries, indices, 1) < 0)).astype(np.uint16)
