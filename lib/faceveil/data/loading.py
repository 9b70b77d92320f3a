"""Make `Samples` from files or from arrays."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import Embeddings, checked_embeddings, checked_labels, vector_length
from faceveil.data.embeddings import read_embeddings
from faceveil.data.samples import Samples
from faceveil.data.screening import screened
from faceveil.data.sources import is_embedding_file, locate

if TYPE_CHECKING:  # The image decoders are loaded only for photos.
    from faceveil.data.photos import Photos

ARRAYS = "the data"
CHANNELS = ((), (3,), (4,))  # These follow N x H x W in the shape of grey, RGB and RGBA pictures.


def load_samples(data: str | Path, background: str | Path | None = None, subject_pattern: str | None = None) -> Samples:
    """Read a data set, and screen it for samples that a study must not use.

    Args:
        data: "orl", a folder or an archive of photos, or an embeddings file.
        background: a second source of the same kind, with other people to fit on. Its samples follow the data's.
        subject_pattern: a regular expression with one (group) around the person's name in a photo's path.
    """
    return _joined(str(data), _read(data, subject_pattern), background, subject_pattern)


def samples_from_arrays(
    values: ArrayLike,
    subjects: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    files: ArrayLike | None = None,
    roles: ArrayLike | None = None,
    background: str | Path | None = None,
    subject_pattern: str | None = None,
) -> Samples:
    """Check and screen arrays as `load_samples` does files.

    Args:
        values: embeddings (N x n), grey pictures (N x H x W) or colour pictures (N x H x W x 3).
        subjects: the person in each of the N samples.
        groups: the group of the person in each sample.
        files: the photo that each sample was made from.
        roles: "enroll" or "probe" for each sample.
        background: a source with other people to fit on, as in `load_samples`.
        subject_pattern: how to find the person in the path of a background photo, as in `load_samples`.
    """
    given = {"subject": subjects, "group": groups, "filename": files, "role": roles}
    labels = {name: column for name, column in given.items() if column is not None}
    return _joined(ARRAYS, _from_array(values, labels), background, subject_pattern)


def _read(source: str | Path, subject_pattern: str | None) -> Embeddings | Photos:
    if is_embedding_file(source):
        return read_embeddings(locate(source))

    from faceveil.data.photos import read_photos

    return read_photos(locate(source), subject_pattern)


def _from_array(values: ArrayLike, labels: dict[str, ArrayLike]) -> Embeddings | Photos:
    try:
        array = np.asarray(values)
    except ValueError:
        raise FaceveilError("the samples differ in shape: bring them to one size, or load them from files") from None
    if array.dtype.kind not in "fiub":
        raise FaceveilError(f"the samples hold {array.dtype} of shape {array.shape}: give one array of numbers")
    if vector_length(array.shape) is not None:
        return checked_embeddings(ARRAYS, array, labels)

    pictures = array.reshape(array.shape[:1] + tuple(side for side in array.shape[1:] if side != 1))
    if not pictures.size or pictures.ndim < 3 or pictures.shape[3:] not in CHANNELS:
        raise FaceveilError(
            f"the samples have the shape {array.shape}: give embeddings as N x n, grey pictures as N x H x W, "
            "or colour pictures as N x H x W x 3"
        )

    from faceveil.data.photos import photos_from_array

    return photos_from_array(pictures, checked_labels(ARRAYS, array.shape, labels))


def _joined(origin: str, data: Embeddings | Photos, background: str | Path | None, pattern: str | None) -> Samples:
    """Return the data and any background as one set of screened samples."""
    origins = [origin]
    parts: list[Any] = [data]
    if background:
        origins.append(str(background))
        parts.append(_read(background, pattern))
    if type(parts[-1]) is not type(data):
        raise FaceveilError("data and background must both be photos, or both be embeddings")
    if isinstance(data, Embeddings):
        if len({part.vectors.shape[1] for part in parts}) > 1:
            raise FaceveilError("data and background hold vectors of different lengths: use one model for both")
        values = np.concatenate([part.vectors for part in parts]) if background else data.vectors
    else:
        from faceveil.data.photos import at_one_size

        values = at_one_size(parts)
    return screened(origins, [part.listing for part in parts], values)
