"""The two ways to samples: from files, and from arrays."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import check_roles, checked_embeddings, checked_labels, vector_length
from faceveil.data.embeddings import read_embeddings
from faceveil.data.samples import Samples
from faceveil.data.screening import screened
from faceveil.data.sources import is_embedding_file, locate

ARRAYS = "the data"
CHANNELS = ((), (3,), (4,))  # what follows N x H x W for grey, RGB and RGBA


def load_samples(data: str | Path, background: str | Path | None = None, subject_pattern: str | None = None) -> Samples:
    """Read "orl", a folder or an archive of photos, or an embeddings file, and after it `background` if there is one.

    `subject_pattern` is a regular expression with one (group) around the person's name in a photo's path.
    """
    sources = [data, background] if background else [data]
    origins = [str(source) for source in sources]
    if len({is_embedding_file(source) for source in sources}) > 1:
        raise FaceveilError("data and background must both be photos, or both be embeddings")
    if is_embedding_file(data):
        listings, vectors = zip(*(read_embeddings(locate(source)) for source in sources), strict=True)
        if len({part.shape[1] for part in vectors}) > 1:
            raise FaceveilError("data and background hold vectors of different lengths: use one model for both")
        return screened(origins, listings, np.concatenate(vectors) if background else vectors[0])

    from faceveil.data.photos import at_one_size, read_photos

    sets = [read_photos(locate(source), subject_pattern) for source in sources]
    pictures = at_one_size(sets)
    return screened(origins, [photos.listing for photos in sets], pictures)


def samples_from_arrays(
    values: ArrayLike,
    subjects: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    files: ArrayLike | None = None,
    roles: ArrayLike | None = None,
) -> Samples:
    """Check and screen arrays as `load_samples` does files.

    `values` holds embeddings (N x n), grey pictures (N x H x W) or colour pictures (N x H x W x 3). Each of the other
    arguments has N labels.
    """
    given = {"subject": subjects, "group": groups, "filename": files, "role": roles}
    labels = {name: column for name, column in given.items() if column is not None}
    try:
        array = np.asarray(values)
    except ValueError:
        raise FaceveilError("the samples differ in shape: bring them to one size, or load them from files") from None
    if array.dtype.kind not in "fiub":
        raise FaceveilError(f"the samples hold {array.dtype} of shape {array.shape}: give one array of numbers")
    if vector_length(array.shape) is not None:
        listing, vectors = checked_embeddings(ARRAYS, array, labels)
        return screened([ARRAYS], [listing], vectors)

    pictures = array.reshape(array.shape[:1] + tuple(side for side in array.shape[1:] if side != 1))
    if not pictures.size or pictures.ndim < 3 or pictures.shape[3:] not in CHANNELS:
        raise FaceveilError(
            f"the samples have the shape {array.shape}: give embeddings as N x n, grey pictures as N x H x W, "
            "or colour pictures as N x H x W x 3"
        )

    from faceveil.data.photos import at_one_size, photos_from_array

    photos = photos_from_array(pictures, checked_labels(ARRAYS, array.shape, labels))
    check_roles(ARRAYS, photos.listing)
    greys = at_one_size([photos])
    return screened([ARRAYS], [photos.listing], greys)
