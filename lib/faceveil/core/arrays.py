"""Small array helpers that the science shares."""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type Array = NDArray[Any]
type Arrays = dict[str, Array]

BLOCK_BYTES = 32 * 2**20


def seeded(*labels: object) -> Generator:
    """The random stream that these labels name, so that no result depends on the order of work."""
    name = "/".join(map(str, labels))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()))


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one. A zero vector stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-30)


def flat(batch: Array) -> Array:
    return batch.reshape(len(batch), -1)


def euclidean(rows: Array, columns: Array) -> Array:
    """The distance from each item of one batch to each item of another."""
    rows, columns = flat(rows).astype(float), flat(columns).astype(float)
    squared = np.vecdot(rows, rows)[:, None] - 2 * rows @ columns.T + np.vecdot(columns, columns)
    return np.sqrt(squared.clip(min=0))


def orthonormal(rows: int, columns: int, rng: Generator, dtype: type = np.float32) -> Array:
    """Random directions as columns, orthonormal in groups as large as the space allows."""
    from scipy.linalg import qr

    groups = []
    for start in range(0, columns, rows):
        normal = rng.standard_normal((min(rows, columns - start), rows), np.float32)
        q, r = qr(normal.T.astype(dtype, copy=False), mode="economic")
        groups.append(q * np.sign(r.diagonal()))
    return np.hstack(groups)


def matrix_power(symmetric: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * values**exponent @ vectors.T


def at_most(limit: int, count: int, rng: Generator) -> Array:
    """Sorted indices of all `count` items, or of a random `limit` of them."""
    return np.sort(rng.permutation(count)[:limit])


def blocks(count: int, item_bytes: int, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    """Slices over `count` items, each as long as the memory budget allows."""
    step = max(1, budget // max(1, item_bytes))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def take(batch: Mapping[str, Array], index: int | slice | Array) -> Arrays:
    return {name: values[index] for name, values in batch.items()}


def stack(items: Sequence[Mapping[str, Array]]) -> Arrays:
    return {name: np.stack([item[name] for item in items]) for name in items[0]}


def concatenate(batches: Sequence[Mapping[str, Array]]) -> Arrays:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def to_bytes(arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def from_bytes(content: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(content)))
