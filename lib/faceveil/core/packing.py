"""Pack nested arrays and plain values into the flat mapping of arrays that an .npz file holds."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from faceveil.core.arrays import Array, Arrays


def flattened(nested: Mapping[str, Any]) -> Arrays:
    """Return the arrays of nested mappings under their paths, so that {"a": {"b": array}} gives {"a/b": array}."""
    arrays: Arrays = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            arrays |= {f"{name}/{path}": array for path, array in flattened(value).items()}
        elif value is not None:
            arrays[name] = value
    return arrays


def within(arrays: Mapping[str, Array], name: str) -> Arrays:
    """Return the arrays whose paths start with this name, under the rest of their paths."""
    return {path.removeprefix(f"{name}/"): arrays[path] for path in arrays if path.startswith(f"{name}/")}


def as_array(value: Any) -> Array:
    """Return plain values as the bytes of their JSON. Unlike a pickle, that cannot run code when it is read."""
    return np.frombuffer(json.dumps(value, default=np.generic.item).encode(), np.uint8)


def from_array(array: Array) -> Any:
    """Return the values that `as_array` was given."""
    return json.loads(array.tobytes())
