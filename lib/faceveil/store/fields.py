"""Write numbers, text and arrays as little-endian bytes, one field after another, and read them back."""

import io
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from faceveil.core.arrays import Array

# A layout gives the names of an object's fields, in the order of their bytes, each with the function that writes it.
type Layout = dict[str, Callable[[Any], bytes]]


def uint32(number: int) -> bytes:
    return struct.pack("<I", number)


def uint64(number: int) -> bytes:
    return struct.pack("<Q", number)


def float64(number: float) -> bytes:
    return struct.pack("<d", number)


def text(words: str) -> bytes:
    """Return the number of bytes, followed by the UTF-8."""
    encoded = words.encode(errors="surrogateescape")
    return uint32(len(encoded)) + encoded


def shape(sides: tuple[int, ...]) -> bytes:
    """Return the number of sides, followed by the length of each."""
    return uint32(len(sides)) + b"".join(map(uint32, sides))


def array(values: Array) -> bytes:
    """Return the array's type as text, such as "<f8", followed by its shape, and then by its values row by row."""
    little_endian = values.astype(values.dtype.newbyteorder("<"), copy=False)
    return text(little_endian.dtype.str) + shape(values.shape) + little_endian.tobytes()


def fields(layout: Layout, source: object) -> bytes:
    """Return those attributes of `source` that the layout names."""
    return b"".join(write(getattr(source, name)) for name, write in layout.items())


class Reader(io.BytesIO):
    """Each method reads what the function of the same name wrote."""

    def uint32(self) -> int:
        return int.from_bytes(self.read(4), "little")

    def uint64(self) -> int:
        return int.from_bytes(self.read(8), "little")

    def float64(self) -> float:
        return struct.unpack("<d", self.read(8))[0]

    def text(self) -> Any:
        return self.read(self.uint32()).decode(errors="surrogateescape")

    def shape(self) -> tuple[int, ...]:
        return tuple(self.uint32() for _ in range(self.uint32()))

    def array(self) -> Array:
        dtype = np.dtype(self.text())
        sides = self.shape()
        return np.frombuffer(self.read(math.prod(sides) * dtype.itemsize), dtype).reshape(sides)

    def fields(self, layout: Layout) -> dict[str, Any]:
        return {name: getattr(self, write.__name__)() for name, write in layout.items()}
