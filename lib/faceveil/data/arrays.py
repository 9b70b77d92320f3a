"""Check arrays of samples and of their labels, whether a file or a caller gave them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array, Arrays, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.listing import IGNORED, NOT_FINITE, ZERO, digest, new_listing, skipping
from faceveil.data.names import as_text

MAX_LENGTH = 4096
# Arrays and columns with these names label the samples. Each goes into this column of the listing.
LABEL_NAMES = {"role": "role", "roles": "role", "group": "group", "groups": "group"}
LABEL_NAMES |= dict.fromkeys(("file", "files", "filename", "filenames", "file_name", "path", "paths"), "filename")


class Embeddings(NamedTuple):
    listing: Arrays
    vectors: Array  # There is one for each entry of the listing that is not skipped.


def vector_length(shape: tuple[int, ...]) -> int | None:
    """Return n for a shape of N x n, or of N x 1 x n as from a model that embeds one photo at a time. Else None."""
    sides = [side for side in shape[1:] if side != 1]
    return int(np.prod(sides)) if len(shape) > 1 and len(sides) <= 1 else None


def check_shape(origin: str, shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not that of embeddings."""
    length = vector_length(shape)
    if length is None or not shape[0]:
        raise FaceveilError(f"{origin}: the embeddings have the shape {shape}, but need one row for each sample")
    if not 2 <= length <= MAX_LENGTH:
        raise FaceveilError(
            f"{origin}: the shape {shape} has {length:,} values in a vector; the limits are 2 to {MAX_LENGTH}"
        )


def checked_labels(origin: str, shape: tuple[int, ...], labels: Mapping[str, ArrayLike]) -> dict[str, list[str]]:
    """Return the listing's columns `subject`, `role`, `group` and `filename`, as text, for samples of this shape."""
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


def checked_embeddings(
    origin: str,
    values: Array,
    labels: Mapping[str, ArrayLike],
    *,
    sources: Sequence[str] = (),
    reasons: ArrayLike = "",
    ignored: Sequence[str] = (),
) -> Embeddings:
    """Return embeddings with their listing, in which the rows that cannot be used are skipped.

    Args:
        origin: what a message calls the data.
        values: N x n numbers.
        labels: N labels for the listing's `subject`, and for any of `role`, `group` and `filename`.
        sources: where each row is to be found, if not at "row 0", "row 1" and so on.
        reasons: for each row, why it is to be skipped, or "".
        ignored: the arrays or columns that were not used. The listing gets an entry for each.
    """
    check_shape(origin, values.shape)
    if values.dtype.kind not in "fiub":
        raise FaceveilError(f"{origin}: the embeddings hold {values.dtype}; give one array of numbers")
    with np.errstate(over="ignore"):  # A value that is too large becomes infinite, and its row is skipped.
        vectors = np.array(values.reshape(len(values), -1), np.float32, order="C")
    listing = new_listing(
        sources or [f"row {row}" for row in range(len(vectors))],
        digest=[digest(vector.tobytes()) for vector in vectors],
        reason=reasons,
        **checked_labels(origin, values.shape, labels),
    )
    listing = skipping(listing, ~np.isfinite(vectors).all(axis=1), NOT_FINITE)
    listing = skipping(listing, ~vectors.any(axis=1), ZERO)
    usable = listing["reason"] == ""
    if not usable.all():
        vectors = vectors[usable]
    return Embeddings(concatenate([listing, new_listing(ignored, reason=IGNORED)]), vectors)
