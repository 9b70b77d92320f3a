"""Numbers, text and arrays as little-endian bytes, one field after another."""

import io
import math
import struct
from typing import Any

import numpy as np

from faceveil.core.arrays import Array


def whole(*numbers: int) -> bytes:
    """Four bytes each, unsigned."""
    return struct.pack(f"<{len(numbers)}I", *numbers)


def long(number: int) -> bytes:
    """Eight bytes, unsigned."""
    return struct.pack("<Q", number)


def real(number: float) -> bytes:
    return struct.pack("<d", number)


def text(words: str) -> bytes:
    """The number of bytes, and then UTF-8."""
    encoded = words.encode(errors="surrogateescape")
    return whole(len(encoded)) + encoded


def shape(sides: tuple[int, ...]) -> bytes:
    return whole(len(sides), *sides)


def array(values: Array) -> bytes:
    """The type as text, such as "<f8", the shape, and the values row by row."""
    little_endian = values.astype(values.dtype.newbyteorder("<"), copy=False)
    return text(little_endian.dtype.str) + shape(values.shape) + little_endian.tobytes()


class Reader:
    """Reads what the functions of the same names wrote."""

    def __init__(self, content: bytes) -> None:
        self.raw = io.BytesIO(content).read

    def whole(self) -> int:
        return int.from_bytes(self.raw(4), "little")

    def long(self) -> int:
        return int.from_bytes(self.raw(8), "little")

    def real(self) -> float:
        return struct.unpack("<d", self.raw(8))[0]

    def text(self) -> Any:
        return self.raw(self.whole()).decode(errors="surrogateescape")

    def shape(self) -> tuple[int, ...]:
        return tuple(self.whole() for _ in range(self.whole()))

    def array(self) -> Array:
        kind, sides = np.dtype(self.text()), self.shape()
        return np.frombuffer(self.raw(math.prod(sides) * kind.itemsize), kind).reshape(sides)
