"""Pack nested arrays and plain values into the flat mapping of arrays that an .npz file holds."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from faceveil.core.arrays import Array, Arrays


def flattened(mapping: Mapping[str, Any]) -> Arrays:
    """Return the arrays of nested mappings under their paths, so that {"a": {"b": array}} gives {"a/b": array}."""
    arrays: Arrays = {}
    for name, value in mapping.items():
        if isinstance(value, Mapping):
            arrays |= {f"{name}/{path}": array for path, array in flattened(value).items()}
        elif value is not None:
            arrays[name] = value
    return arrays


def nested(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Return the nested mappings that `flattened` was given, without any that were empty."""
    root: dict[str, Any] = {}
    for path, array in arrays.items():
        *parents, name = path.split("/")
        mapping = root
        for parent in parents:
            mapping = mapping.setdefault(parent, {})
        mapping[name] = array
    return root


def as_array(value: Any) -> Array:
    """Return plain values as the bytes of their JSON. Unlike a pickle, that cannot run code when it is read."""
    return np.frombuffer(json.dumps(value, default=np.generic.item).encode(), np.uint8)


def from_array(array: Array) -> Any:
    """Return the values that `as_array` was given."""
    return json.loads(array.tobytes())
