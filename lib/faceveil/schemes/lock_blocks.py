"""Codes whose places are independent: each place of a subset looks at its own block of the rotated face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.schemes.lock_layout import Layout


@dataclass(frozen=True)
class BlockLayout(Layout):
    """The codes share one fan of directions, and each flips the signs of its block in its own way."""

    @property
    def width(self) -> int:
        """Of a block."""
        return max(1, self.sizes.axes // self.sizes.subset_size)

    @cached_property
    def rotation(self) -> Array:
        """Axes x (places * width). The weakest few axes, which would not fill a block, are left out."""
        size = self.sizes.subset_size * self.width
        rotation = np.zeros((self.sizes.axes, size), np.float32)
        rotation[:size] = self._orthonormal(b"rotation", size, size)[: self.sizes.axes]
        return rotation

    @cached_property
    def fan(self) -> Array:
        """Directions x width: unit vectors, spread evenly so that each wins about as often as any other."""
        rows = max(self.sizes.directions, self.width)
        return unit(self._orthonormal(b"fan", rows, self.width)[: self.sizes.directions]).astype(np.float32)

    @cached_property
    def flips(self) -> Array:
        """Codes x width."""
        return self.signs(self.sizes.codes, self.width).astype(np.float32)

    @cached_property
    def places(self) -> Array:
        """Of each code."""
        return np.arange(self.sizes.codes) % self.sizes.subset_size

    def project(self, face: Array) -> Array:
        blocks = (face @ self.rotation).reshape(-1, self.width) * np.float32(np.sqrt(self.sizes.axes))
        return (blocks[self.places] * self.flips) @ self.fan.T

    def directions(self, codes: Array, values: Array) -> Array:
        """One row for each code: the vector that its block must lean towards for the code to take its value."""
        signs = 1 - 2 * (values % 2).astype(np.float32)
        return self.fan[values // 2] * self.flips[codes] * signs[:, None]

    def face_from(self, values: Array) -> Array:
        """The whitened face that the values of all codes point at. They do not tell the blocks' lengths."""
        leanings = np.zeros((self.sizes.subset_size, self.width))
        np.add.at(leanings, self.places, self.directions(np.arange(len(values)), values))
        return unit(self.rotation @ unit(leanings).ravel())

    def _orthonormal(self, purpose: bytes, rows: int, columns: int) -> Array:
        """Uniformly random orthonormal columns. NumPy's own generators do not promise the same numbers for ever."""
        draws = np.frombuffer(self.stream(purpose, rows * columns * 4), "<u2").reshape(2, rows, columns)
        radius, angle = (draws + 0.5) / 2**16
        q, r = np.linalg.qr(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))  # Box and Muller's normals
        return q * np.sign(r.diagonal())
