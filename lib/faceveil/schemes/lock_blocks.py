"""The layout of today's locks. Its places are independent, since each looks at its own block of the rotated face."""

from functools import cached_property

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.schemes.lock_layout import Layout


class BlockLayout(Layout):
    """The codes share one fan of directions, and each flips the signs of its block in its own way."""

    @property
    def width(self) -> int:
        """The length of a block."""
        return max(1, self.lock.axes // self.lock.subset_size)

    @cached_property
    def rotation(self) -> Array:
        """The rotation, as axes x (places * width). It leaves out the weakest few axes, which fill no block."""
        size = self.lock.subset_size * self.width
        rotation = np.zeros((self.lock.axes, size), np.float32)
        rotation[:size] = self._orthonormal(b"rotation", size, size)[: self.lock.axes]
        return rotation

    @cached_property
    def fan(self) -> Array:
        """The unit directions, as directions x width. They are spread evenly, so that each wins about equally often."""
        rows = max(self.lock.directions, self.width)
        return unit(self._orthonormal(b"fan", rows, self.width)[: self.lock.directions]).astype(np.float32)

    @cached_property
    def flips(self) -> Array:
        """The signs by which each code multiplies its block, as codes x width."""
        return self.signs(self.lock.codes, self.width).astype(np.float32)

    @cached_property
    def places(self) -> Array:
        """The place of each code, which is also the number of its block."""
        return np.arange(self.lock.codes) % self.lock.subset_size

    def project(self, face: Array) -> Array:
        blocks = (face @ self.rotation).reshape(-1, self.width) * np.float32(np.sqrt(self.lock.axes))
        return (blocks[self.places] * self.flips) @ self.fan.T

    def directions(self, codes: Array, values: Array) -> Array:
        """Return, for each of `codes`, the vector that its block must lean towards for it to take its value."""
        signs = 1 - 2 * (values % 2).astype(np.float32)
        return self.fan[values // 2] * self.flips[codes] * signs[:, None]

    def face_from(self, values: Array) -> Array:
        """Return the whitened face that the values of all codes point at. They do not tell the blocks' lengths."""
        leanings = np.zeros((self.lock.subset_size, self.width))
        np.add.at(leanings, self.places, self.directions(np.arange(len(values)), values))
        return unit(self.rotation @ unit(leanings).ravel())

    def _orthonormal(self, purpose: bytes, rows: int, columns: int) -> Array:
        """Return rows x columns of uniformly random orthonormal columns.

        They come from the salt's own stream, by the method of Box and Muller, because NumPy's generators do not promise
        to give the same numbers for ever.
        """
        draws = np.frombuffer(self.stream(purpose, rows * columns * 4), "<u2").reshape(2, rows, columns)
        radius, angle = (draws + 0.5) / 2**16
        q, r = np.linalg.qr(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))
        return q * np.sign(r.diagonal())
