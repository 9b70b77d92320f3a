"""The lock that stores of format 1 hold. Every code looks at the whole face, which makes it far cheaper to open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.fft import dct

from faceveil.core.arrays import Array, blocks
from faceveil.schemes.lock import Lock
from faceveil.schemes.lock_layout import CACHE_BYTES, Layout

ROUNDS = 3


@dataclass(frozen=True)
class FirstLock(Lock):
    sharpness: float = 2.5

    def layout(self, salt: bytes) -> Layout:
        return WholeFaceLayout(self, salt)


class WholeFaceLayout(Layout):
    """Each code has its own rotation, which is made of rounds of random signs and a cosine transform."""

    @property
    def width(self) -> int:
        """The length to which a face is padded."""
        return max(self.lock.directions, 1 << (self.lock.axes - 1).bit_length())

    @cached_property
    def flips(self) -> Array:
        return self.signs(ROUNDS, self.lock.codes, self.width)

    def project(self, face: Array) -> Array:
        """Return codes x directions projections, which are made by sign flips and DCTs."""
        padded = np.pad(face, (0, self.width - len(face))) * np.float32(np.sqrt(self.width))
        projections = np.empty((self.lock.codes, self.lock.directions), np.float32)
        for part in blocks(self.lock.codes, padded.nbytes, CACHE_BYTES):
            rows = padded
            for signs in self.flips[:, part]:
                rows = dct(rows * signs, norm="ortho", overwrite_x=True)
            projections[part] = rows[:, : self.lock.directions]
        return projections
