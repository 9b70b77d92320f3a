"""Checks on arrays of samples and of their labels, whether a file or a caller gave them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array, Arrays, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.listing import IGNORED, NOT_FINITE, ZERO, digest, new_listing, skipping
from faceveil.data.names import as_text

MAX_LENGTH = 4096
# The names of arrays and columns that label the samples, with the listing's column for each.
LABEL_NAMES = {"role": "role", "roles": "role", "group": "group", "groups": "group"}
LABEL_NAMES |= dict.fromkeys(("file", "files", "filename", "filenames", "file_name", "path", "paths"), "filename")
ROLES = ("enroll", "probe")


class Embeddings(NamedTuple):
    listing: Arrays
    vectors: Array  # one for each entry that is not skipped


def vector_length(shape: tuple[int, ...]) -> int | None:
    """n, if the shape is N x n, or N x 1 x n as from a model that is called for one photo at a time."""
    sides = [side for side in shape[1:] if side != 1]
    return int(np.prod(sides)) if len(shape) > 1 and len(sides) <= 1 else None


def check_shape(origin: str, shape: tuple[int, ...]) -> None:
    length = vector_length(shape)
    if length is None or not shape[0]:
        raise FaceveilError(f"{origin}: the embeddings have the shape {shape}, but need one row for each sample")
    if not 2 <= length <= MAX_LENGTH:
        raise FaceveilError(
            f"{origin}: the shape {shape} has {length:,} values in a vector; the limits are 2 to {MAX_LENGTH}"
        )


def checked_labels(origin: str, shape: tuple[int, ...], labels: Mapping[str, ArrayLike]) -> dict[str, list[str]]:
    """The listing's columns `subject`, `role`, `group` and `filename`, as text, for samples of this shape."""
    columns = {}
    for name, given in labels.items():
        columns[name] = as_text(given)
        if len(columns[name]) != shape[0]:
            raise FaceveilError(
                f"{origin}: the samples have the shape {shape} and their {name}s {np.shape(given)}; "
                f"give one row for each {name}"
            )
    if "role" in columns:
        columns["role"] = [role.strip().lower() for role in columns["role"]]
    return columns


def check_roles(origin: str, listing: Arrays) -> None:
    roles = listing["role"]
    wrong = np.flatnonzero((listing["reason"] == "") & ~np.isin(roles, ROLES))
    if len(wrong) and (roles[listing["reason"] == ""] != "").any():
        source, role = listing["source"][wrong[0]], str(roles[wrong[0]])
        raise FaceveilError(f"{origin}, {source}: the role is {role!r}; it must be 'enroll' or 'probe'")


def checked_embeddings(
    origin: str,
    values: Array,
    labels: Mapping[str, ArrayLike],
    *,
    sources: Sequence[str] = (),
    reasons: ArrayLike = "",
    ignored: Sequence[str] = (),
) -> Embeddings:
    """List N x n `values`, skipping the unusable rows and those with `reasons`, and then whatever was `ignored`."""
    check_shape(origin, values.shape)
    if values.dtype.kind not in "fiub":
        raise FaceveilError(f"{origin}: the embeddings hold {values.dtype}; give one array of numbers")
    with np.errstate(over="ignore"):  # such a row becomes infinite, and is skipped
        vectors = np.array(values.reshape(len(values), -1), np.float32, order="C")
    listing = new_listing(
        sources or [f"row {row}" for row in range(len(vectors))],
        digest=[digest(vector.tobytes()) for vector in vectors],
        reason=reasons,
        **checked_labels(origin, values.shape, labels),
    )
    listing = skipping(listing, ~np.isfinite(vectors).all(axis=1), NOT_FINITE)
    listing = skipping(listing, ~vectors.any(axis=1), ZERO)
    check_roles(origin, listing)
    usable = listing["reason"] == ""
    return Embeddings(
        concatenate([listing, new_listing(ignored, reason=IGNORED)]), vectors if usable.all() else vectors[usable]
    )
