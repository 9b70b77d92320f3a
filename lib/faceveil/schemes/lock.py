"""A one-factor scheme that stores only hashes.

It is sample-then-lock (Canetti et al. 2016) over cross-polytope hashing (Andoni et al. 2015). docs/lock.md explains it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, each
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import Records, exposing
from faceveil.schemes.lock_blocks import BlockLayout
from faceveil.schemes.lock_layout import CANDIDATES, SALT_BYTES, Layout
from faceveil.schemes.lock_simulation import hashes_to_open
from faceveil.schemes.whitened import Whitened

# These are the sizes from the strongest to the weakest, as (subset_size, directions). Most steps are a bit or two.
LADDER = (
    *((8, 256), (7, 256), (7, 160), (6, 256), (6, 192)),
    *((5, 384), (5, 320), (5, 256), (5, 224), (5, 192), (5, 160), (5, 128), (5, 96)),
    *((4, 256), (4, 192), (4, 160), (4, 128), (4, 96), (4, 80), (4, 64)),
    *((3, 256), (3, 192), (3, 128), (3, 96), (3, 64), (3, 32), (3, 16)),
)


@dataclass(frozen=True)
class Lock(Whitened):
    """A face gives many codes. Its record holds a salt, and the hashes of the values in small subsets of those codes.

    Attributes:
        subset_size: how many codes a subset has. Each position in a subset is called a place.
        directions: among how many directions a code picks the one towards which the face leans most.
        codes: how many codes a face gives.
        subsets: how many hashes a record holds.
        budget: about how many hashes one verification tries.
        sharpness: how fast a value's likelihood falls with its projection, in nats per standard deviation.
    """

    exposes = exposing("template", database="salt")
    title = "Lock"
    summary = "Keeps only hashes of small subsets of a sample's codes. A similar sample guesses one of them."
    sources = ("canetti2016", "andoni2015")
    built_in_attacks = "faceveil.attacks.lock:ATTACKS"
    stores_only_hashes = True
    is_slow = True
    fixed_threshold = 0.5
    real_features_only = True
    choices = tuple({"subset_size": size, "directions": count} for size, count in LADDER)

    subset_size: int = 4
    directions: int = 160
    codes: int = 512
    subsets: int = 2**16
    budget: int = 2**17
    sharpness: float = 1.7

    def __post_init__(self) -> None:
        if not (1 <= self.subset_size <= self.codes < 2**16 and CANDIDATES <= self.directions <= 2**15):
            raise FaceveilError(f"a lock needs subset_size <= codes < 65536, and {CANDIDATES} to 32768 directions")

    @property
    def axes(self) -> int:
        """The length of a whitened face."""
        return self.whitening.shape[1]

    def layout(self, salt: bytes) -> Layout:
        """Return the codes, the subsets and the hash function that a salt selects."""
        return BlockLayout(self, salt)

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        salts = [rng.bytes(SALT_BYTES) for rng in rngs]
        return {"template": self.templates(samples, salts), "salt": np.array([list(salt) for salt in salts], np.uint8)}

    def templates(self, samples: Array, salts: list[bytes]) -> Array:
        """Return people x subsets: the hashes that lock the mean of each person's samples under their salt."""
        faces = self.whiten(samples.mean(1))
        return np.array([self.layout(salt).close(face) for face, salt in zip(faces, salts, strict=True)])

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        faces = self.whiten(probes)
        rejected = []
        for record in each(records):
            layout = self.layout(record["salt"].tobytes())
            rejected.append([not layout.opens(record["template"], face, self.budget) for face in faces])
        return np.array(rejected, float)

    def compare(self, stored: Array, presented: Array) -> Array:
        """Return 0 for two locks that have a hash in common, and 1 for all others."""
        return np.array([~(hashes == presented).any(1) for hashes in stored], dtype=float)

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """Return what `distance` would give if all locks had the same salt, from the codes and without hashing."""
        layout = self.layout(rng.bytes(SALT_BYTES))
        needed = hashes_to_open(layout, self.whiten(samples.mean(1)), self.whiten(probes), enough=self.budget)
        return 1.0 * (needed > self.budget)
