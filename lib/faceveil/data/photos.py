"""Read photos from a folder, an archive or an array, as small grey pictures of one size."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array, Arrays
from faceveil.core.errors import FaceveilError
from faceveil.data.files import UNREACHABLE, read_files
from faceveil.data.images import UnreadableImage, decode, eight_bit, fitted, is_named_as_image, small_grey
from faceveil.data.listing import LOST_FOLDER, NOT_AN_IMAGE, NOT_FINITE, UNREADABLE, digest, new_listing
from faceveil.data.subjects import subjects_of

LONGEST_SIDE = 1000  # A JPEG is decoded at about this size, which is ample for a small grey picture.


class Photo(NamedTuple):
    grey: Image.Image | None = None
    digest: str = ""
    reduced: bool = False
    reason: str = ""  # Why there is no picture, if there is none.


class Photos(NamedTuple):
    listing: Arrays
    greys: list[Image.Image]  # There is one for each entry of the listing that is not skipped.


def read_photos(path: Path, subject_pattern: str | None) -> Photos:
    """Return the photos in a folder or an archive, in the order of their paths."""
    photos = {name: _read(name, content) for name, content in read_files(path)}
    names = sorted(photos)
    images = [name for name in names if photos[name].reason not in (NOT_AN_IMAGE, LOST_FOLDER)]
    if not images:
        raise FaceveilError(f"{path} holds no images: it needs a folder of photos for each person")
    subjects = dict(zip(images, subjects_of(images, subject_pattern), strict=True))
    subjects |= {name: PurePosixPath(name).name for name in names if photos[name].reason == LOST_FOLDER}
    labels = {"filename": names, "subject": [subjects.get(name, "") for name in names]}
    return _listed(names, [photos[name] for name in names], labels)


def photos_from_array(pictures: Array, labels: dict[str, list[str]]) -> Photos:
    """Return N x H x W grey or N x H x W x 3 colour pictures as photos. `labels` holds columns for their listing."""
    photos = [
        _photo(Image.fromarray(pixels).convert("RGB")) if np.isfinite(picture).all() else Photo(reason=NOT_FINITE)
        for picture, pixels in zip(pictures, eight_bit(pictures), strict=True)
    ]
    return _listed([f"row {row}" for row in range(len(photos))], photos, labels)


def at_one_size(sets: Sequence[Photos]) -> Array:
    """Return all pictures (N x H x W) at the commonest size, and mark in the listings those that had another."""
    sizes = Counter(grey.size for photos in sets for grey in photos.greys)
    if not sizes:
        return np.empty((0, 0, 0), np.uint8)
    size = sizes.most_common(1)[0][0]
    for listing, greys in sets:
        listing["resized"][listing["reason"] == ""] |= np.array([grey.size != size for grey in greys], bool)
    return np.stack([fitted(grey, size) for photos in sets for grey in photos.greys])


def _read(name: str, content: bytes | None) -> Photo:
    """Decode one file, or return the reason why it is skipped."""
    if content is None:
        return Photo(reason=NOT_AN_IMAGE)
    if content is UNREACHABLE and not PurePosixPath(name).suffix:
        return Photo(reason=LOST_FOLDER)
    try:
        return _photo(decode(name, content, LONGEST_SIDE))
    except UnreadableImage as error:
        return Photo(reason=UNREADABLE if error.recognised or is_named_as_image(name) else NOT_AN_IMAGE)


def _photo(image: Image.Image) -> Photo:
    grey = small_grey(image)
    return Photo(grey, digest(image.tobytes()), grey.size != image.size)


def _listed(sources: list[str], photos: list[Photo], labels: dict[str, list[str]]) -> Photos:
    greys, digests, reduced, reasons = zip(*photos, strict=True)
    listing = new_listing(sources, digest=digests, resized=reduced, reason=reasons, **labels)
    return Photos(listing, [grey for grey in greys if grey is not None])
