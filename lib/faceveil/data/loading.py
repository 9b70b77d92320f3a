"""Make `Samples` from files or from arrays."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import Embeddings, checked_embeddings, checked_labels, vector_length
from faceveil.data.cells import SUBJECT_COLUMNS, column_names
from faceveil.data.embedding_tables import frame_embeddings
from faceveil.data.embeddings import read_embeddings
from faceveil.data.samples import Samples
from faceveil.data.screening import screened
from faceveil.data.sources import is_embedding_file, locate

if TYPE_CHECKING:  # The image decoders are loaded only for photos.
    from faceveil.data.photos import Photos

type Background = str | Path | Samples | tuple[ArrayLike, ArrayLike] | None

CHANNELS = ((), (3,), (4,))  # These follow N x H x W in the shape of grey, RGB and RGBA pictures.


def load_samples(data: str | Path, background: Background = None, subject_pattern: str | None = None) -> Samples:
    """Read a data set, and screen it for samples that a study must not use.

    Args:
        data: "orl", a folder or an archive of photos, or an embeddings file.
        background: other people to fit on, as a second source of the same kind, as `Samples`, or as a pair of
            `(values, subjects)`. Its samples follow the data's.
        subject_pattern: a regular expression with one (group) around the person's name in a photo's path.
    """
    return _joined(str(data), _read(data, subject_pattern), background, subject_pattern)


def samples_from_arrays(
    values: ArrayLike,
    subjects: ArrayLike | None,
    *,
    groups: ArrayLike | None = None,
    files: ArrayLike | None = None,
    roles: ArrayLike | None = None,
    background: Background = None,
    subject_pattern: str | None = None,
) -> Samples:
    """Check and screen arrays as `load_samples` does files.

    Args:
        values: embeddings (N x n), grey pictures (N x H x W) or colour pictures (N x H x W x 3). They may be an
            array, a tensor, or a list or Series of N of them. A DataFrame is read as the same table in a file is.
        subjects: the person in each of the N samples, or None if `values` is a DataFrame with a column for that.
        groups: the group of the person in each sample.
        files: the photo that each sample was made from.
        roles: "enroll" or "probe" for each sample.
        background: other people to fit on, as in `load_samples`.
        subject_pattern: how to find the person in the path of a background photo, as in `load_samples`.
    """
    given = {"subject": subjects, "group": groups, "filename": files, "role": roles}
    labels = {name: column for name, column in given.items() if column is not None}
    return _joined("the data", _from_array("the data", values, labels), background, subject_pattern)


def samples_of(source: Background, subject_pattern: str | None = None) -> Samples:
    """Return the samples of a path, of what `faceveil.load` gives, or of a pair `(values, subjects)`."""
    match source:
        case str() | Path():
            return load_samples(source, subject_pattern=subject_pattern)
        case Samples():
            return source
        case (values, subjects):
            return samples_from_arrays(values, subjects)
    raise FaceveilError("it must be a path, what faceveil.load gives, or a pair (values, subjects)")


def vectors_of(embeddings: Any) -> Array:
    """Return N x n embeddings that need no labels, or a single one as 1 x n. Refuse them unless every row is usable."""
    values = _as_array("rebuild", embeddings.values if isinstance(embeddings, Samples) else embeddings)
    listing, vectors = checked_embeddings("rebuild", np.atleast_2d(values), {})
    for source, reason in zip(listing["source"], listing["reason"], strict=True):
        if reason:
            raise FaceveilError(f"the embeddings cannot be used, because of {source} ({reason}): leave such rows out")
    return vectors


def _read(source: str | Path, subject_pattern: str | None) -> Embeddings | Photos:
    """Read a source as embeddings or as photos, according to its kind."""
    if is_embedding_file(source):
        return read_embeddings(locate(source))

    from faceveil.data.photos import read_photos

    return read_photos(locate(source), subject_pattern)


def _read_background(background: Background, subject_pattern: str | None) -> Embeddings | Photos:
    match background:
        case str() | Path():
            return _read(background, subject_pattern)
        case Samples():
            return _from_array("the background", background.values, {"subject": background.subjects})
        case (values, subjects):
            return _from_array("the background", values, {"subject": subjects})
    raise FaceveilError("background must be a path, what faceveil.load gives, or a pair (values, subjects)")


def _from_array(origin: str, values: Any, labels: dict[str, ArrayLike]) -> Embeddings | Photos:
    """Return the embeddings or photos in an array, a list or a data frame."""
    if hasattr(values, "to_pandas"):  # Arrow and Polars have tables of their own.
        values = values.to_pandas()
    is_frame = hasattr(values, "iterrows")
    if "subject" not in labels and not (is_frame and set(column_names(values.columns)) & set(SUBJECT_COLUMNS)):
        raise FaceveilError("evaluate needs the person in each sample: evaluate(values, subjects)")
    if is_frame:
        return frame_embeddings(origin, values, labels)
    array = _as_array(origin, values)
    if vector_length(array.shape) is not None:
        return checked_embeddings(origin, array, labels)

    pictures = array.reshape(array.shape[:1] + tuple(side for side in array.shape[1:] if side != 1))
    if not pictures.size or pictures.ndim < 3 or pictures.shape[3:] not in CHANNELS:
        raise FaceveilError(
            f"{origin}: the samples have the shape {array.shape}; give embeddings as N x n, grey pictures as "
            "N x H x W, or colour pictures as N x H x W x 3"
        )

    from faceveil.data.photos import photos_from_array

    return photos_from_array(pictures, checked_labels(origin, array.shape, labels))


def _as_array(origin: str, values: Any) -> Array:
    """Return an array, a tensor, or a list or Series of those, as one array of numbers."""
    try:
        is_sequence = isinstance(values, list | tuple) or (hasattr(values, "iloc") and values.ndim == 1)
        array = np.asarray([_detached(sample) for sample in values] if is_sequence else _detached(values))
    except ValueError:
        raise FaceveilError(f"{origin}: the samples differ in shape; bring them to one size, or give files") from None
    if array.dtype.kind not in "fiub":
        raise FaceveilError(
            f"{origin}: the samples are {array.dtype} of shape {array.shape}; give one array of numbers"
        )
    return array


def _detached(values: Any) -> Any:
    """Return a torch tensor in a form that NumPy takes: without its gradient, on the CPU, and not as bfloat16."""
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    return tensor.float() if tensor.is_floating_point() else tensor


def _joined(origin: str, data: Embeddings | Photos, background: Background, pattern: str | None) -> Samples:
    """Return the data and any background as one set of screened samples."""
    origins = [origin]
    parts: list[Any] = [data]
    if background is not None:
        origins.append("the background")
        parts.append(_read_background(background, pattern))
    if type(parts[-1]) is not type(data):
        raise FaceveilError("data and background must both be photos, or both be embeddings")
    if isinstance(data, Embeddings):
        if len({part.vectors.shape[1] for part in parts}) > 1:
            raise FaceveilError("data and background hold vectors of different lengths: use one model for both")
        values = np.concatenate([part.vectors for part in parts]) if len(parts) > 1 else data.vectors
    else:
        from faceveil.data.photos import at_one_size

        values = at_one_size(parts)
    return screened(origins, [part.listing for part in parts], values)
