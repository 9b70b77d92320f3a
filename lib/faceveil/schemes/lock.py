"""A one-factor scheme that stores only hashes.

It is sample-then-lock (Canetti et al. 2016) over cross-polytope hashing (Andoni et al. 2015). docs/lock.md explains it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import Choices, Exposure, Records, exposing
from faceveil.schemes.lock_blocks import BlockLayout
from faceveil.schemes.lock_layout import CANDIDATES, SALT_BYTES, Layout, Sizes
from faceveil.schemes.lock_simulation import hashes_to_open
from faceveil.schemes.whitened import Whitened

# From the strongest to the weakest: places in a subset, and directions for each code. Most steps are a bit or two.
LADDER = (
    *((8, 256), (7, 256), (7, 160), (6, 256), (6, 192)),
    *((5, 384), (5, 320), (5, 256), (5, 224), (5, 192), (5, 160), (5, 128), (5, 96)),
    *((4, 256), (4, 192), (4, 160), (4, 128), (4, 96), (4, 80), (4, 64)),
    *((3, 256), (3, 192), (3, 128), (3, 96), (3, 64), (3, 32), (3, 16)),
)


@dataclass(frozen=True)
class Lock(Whitened):
    exposes: ClassVar[Exposure] = exposing("template", database=["salt"])
    title: ClassVar[str] = "Lock"
    summary: ClassVar[str] = "Keeps only hashes of small subsets of a face's codes. A similar face guesses one of them."
    stores_only_hashes: ClassVar[bool] = True
    fixed_threshold: ClassVar[float] = 0.5
    real_features_only: ClassVar[bool] = True
    choices: ClassVar[Choices] = [{"subset_size": size, "directions": count} for size, count in LADDER]

    subset_size: int = 4
    directions: int = 160
    codes: int = 512
    subsets: int = 2**16
    budget: int = 2**17  # hashes in one verification
    sharpness: float = 1.7  # how fast a value's likelihood falls with its projection, in nats per standard deviation

    def __post_init__(self) -> None:
        if not (1 <= self.subset_size <= self.codes < 2**16 and CANDIDATES <= self.directions <= 2**15):
            raise FaceveilError(f"a lock needs subset_size <= codes < 65536, and {CANDIDATES} to 32768 directions")

    @property
    def sizes(self) -> Sizes:
        axes = self.whitening.shape[1]
        return Sizes(axes, self.subset_size, self.directions, self.codes, self.subsets, self.sharpness)

    def layout(self, salt: bytes) -> Layout:
        return BlockLayout(self.sizes, salt)

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        salts = [rng.bytes(SALT_BYTES) for rng in rngs]
        return {"template": self.templates(samples, salts), "salt": np.array([list(salt) for salt in salts], np.uint8)}

    def templates(self, samples: Array, salts: list[bytes]) -> Array:
        """People x subsets: the hashes that lock each person's mean sample under their salt."""
        faces = self.whiten(samples.mean(1))
        return np.array([self.layout(salt).close(face) for face, salt in zip(faces, salts, strict=True)])

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        faces = self.whiten(probes)
        rejected = np.ones((len(records["salt"]), len(faces)))
        for person, (hashes, salt) in enumerate(zip(records["template"], records["salt"], strict=True)):
            layout = self.layout(salt.tobytes())
            rejected[person] = [not layout.opens(hashes, face, self.budget) for face in faces]
        return rejected

    def compare(self, stored: Array, presented: Array) -> Array:
        return np.array([~(hashes == presented).any(1) for hashes in stored], dtype=float)

    def simulate(self, samples: Array, probes: Array, rng: Generator) -> Array:
        """What `distance` gives under one shared salt, from the codes themselves: for error rates in bulk."""
        layout = self.layout(rng.bytes(SALT_BYTES))
        needed = hashes_to_open(layout, self.whiten(samples.mean(1)), self.whiten(probes), enough=self.budget)
        return 1.0 * (needed > self.budget)
