"""A data set as one array of samples, with an account of every file or row that went in."""

import hashlib
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate, take
from faceveil.core.errors import FaceveilError
from faceveil.data.embeddings import SUFFIXES, read_embeddings
from faceveil.data.files import read_files
from faceveil.data.subjects import subjects_of
from faceveil.workbook.params import EMBEDDED, DataParams

if TYPE_CHECKING:
    from PIL.Image import Image

NOT_AN_IMAGE = "not an image"
UNREADABLE = "unreadable image"
NO_FACE = "no face found"
NOT_FINITE = "missing or non-finite value"
ZERO = "zero vector"
NOBODY = "the path names no person"
DUPLICATE = "duplicate"
ALSO_EVALUATED = "a background person whose name is also in data"
FAILURES_TO_ACQUIRE = (UNREADABLE, NO_FACE, NOT_FINITE, ZERO)


@dataclass(frozen=True)
class Samples:
    """`values` holds the usable samples, as small grey images or as embeddings.

    `listing` has an entry for every input, used or not: its `source`, `subject`, `role`, `digest`, whether it is from
    the `background` set, whether it was `resized`, and the `reason` it was skipped ("" if it was used).
    """

    values: Array
    listing: Arrays

    @property
    def are_photos(self) -> bool:
        return self.values.ndim == 3

    @cached_property
    def used(self) -> Arrays:
        return take(self.listing, self.listing["reason"] == "")

    @cached_property
    def people(self) -> Array:
        """A number for the person in each usable sample."""
        return np.unique(self.used["subject"], return_inverse=True)[1]

    def without(self, failed: Array, reason: str) -> Self:
        reasons = self.listing["reason"].astype(object)
        reasons[np.flatnonzero(reasons == "")[failed]] = reason
        return replace(self, values=self.values[~failed], listing=self.listing | {"reason": reasons.astype(str)})


def locate(source: str) -> Path:
    path = Path(__file__).with_name("orl.tar.gz") if source == EMBEDDED else Path(source)
    if not path.exists():
        raise FaceveilError(f"{source} does not exist: give 'orl', a folder, an archive or an embeddings file")
    return path


def is_embedding_file(source: str) -> bool:
    return Path(source).suffix.lower() in SUFFIXES and locate(source).is_file()


def fingerprint(source: str) -> str:
    """A hash of everything in the source, which changes when any file does."""
    if is_embedding_file(source):
        with locate(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted((name, hashlib.sha256(content or b"").hexdigest()) for name, content in read_files(locate(source)))
    return hashlib.sha256(repr(files).encode()).hexdigest()


def load_samples(params: DataParams) -> Samples:
    """Read `data`, and after it `background` if there is one."""
    sources = params.sources
    if len({is_embedding_file(source) for source in sources}) > 1:
        raise FaceveilError("data and background must both be photos, or both be embeddings")
    if is_embedding_file(params.data):
        listings, vectors = zip(*(_embedding_listing(source) for source in sources), strict=True)
        if len({part.shape[1] for part in vectors}) > 1:
            raise FaceveilError("data and background hold vectors of different lengths: use one model for both")
        listing = _joined(listings)
        return Samples(np.concatenate(vectors)[listing["reason"] == ""], listing)

    from faceveil.data.images import fitted

    listings, pictures = zip(*(_photo_listing(source, params.subject_pattern) for source in sources), strict=True)
    listing = _joined(listings)
    used = listing["reason"] == ""
    greys = list(compress(chain(*pictures), used))
    size = Counter(grey.size for grey in greys).most_common(1)[0][0]
    listing["resized"][used] |= [grey.size != size for grey in greys]
    return Samples(np.stack([fitted(grey, size) for grey in greys]), listing)


def _listing(origin: str, **columns: object) -> Arrays:
    listing = {name: np.array(column) for name, column in columns.items()}
    listing["subject"] = np.array([unicodedata.normalize("NFC", name).strip() for name in listing["subject"]])
    if not (listing["reason"] == "").any():
        reasons = ", ".join(sorted(set(listing["reason"])))
        raise FaceveilError(f"{origin} holds no usable sample, for these reasons: {reasons}")
    return listing


def _embedding_listing(source: str) -> tuple[Arrays, Array]:
    found = read_embeddings(locate(source))
    return _listing(
        source,
        source=found.sources,
        subject=found.subjects,
        role=found.roles,
        digest=[hashlib.sha256(vector.tobytes()).hexdigest()[:32] for vector in found.vectors],
        resized=np.zeros(len(found.vectors), bool),
        reason=np.select([~np.isfinite(found.vectors).all(1), ~found.vectors.any(1)], [NOT_FINITE, ZERO], ""),
    ), found.vectors


def _photo_listing(origin: str, pattern: str | None) -> tuple[Arrays, list["Image | None"]]:
    from faceveil.data.images import UnreadableImage, decode, is_named_as_image, small_grey

    found: dict[str, tuple[Image | None, str, bool, str]] = {}
    for name, content in read_files(locate(origin)):
        try:
            image = decode(name, content or b"")
            grey = small_grey(image)
            found[name] = grey, hashlib.sha256(image.tobytes()).hexdigest()[:32], grey.size != image.size, ""
        except UnreadableImage as error:
            was_photo = content is not None and (error.recognised or is_named_as_image(name))
            found[name] = None, "", False, UNREADABLE if was_photo else NOT_AN_IMAGE
    names = sorted(found)
    photos = [name for name in names if found[name][3] != NOT_AN_IMAGE]
    if not photos:
        raise FaceveilError(f"{origin} holds no images: it needs a folder of photos for each person")
    subjects = dict(zip(photos, subjects_of(photos, pattern), strict=True))
    greys, digests, resized, reasons = zip(*(found[name] for name in names), strict=True)
    return _listing(
        origin,
        source=names,
        subject=[subjects.get(name, "") for name in names],
        role=[""] * len(names),
        digest=digests,
        resized=resized,
        reason=[reason or ("" if subjects[name] else NOBODY) for name, reason in zip(names, reasons, strict=True)],
    ), list(greys)


def _joined(listings: tuple[Arrays, ...]) -> Arrays:
    """Mark the background set, keep its people apart from the evaluated ones, and use each sample once."""
    listing = concatenate(listings)
    listing["background"] = np.arange(len(listing["source"])) >= len(listings[0]["source"])
    candidates = listing["background"] & (listing["reason"] == "")
    shared = candidates & np.isin(listing["subject"], listings[0]["subject"])
    if shared.any() and shared.sum() == candidates.sum():
        raise FaceveilError(
            "every person in background has a namesake in data: use other people or, if they are others, other names"
        )
    listing["reason"] = np.where(shared, ALSO_EVALUATED, listing["reason"])
    usable = np.flatnonzero(listing["reason"] == "")
    repeated = np.delete(usable, np.unique(listing["digest"][usable], return_index=True)[1])
    listing["reason"] = np.where(np.isin(np.arange(len(shared)), repeated), DUPLICATE, listing["reason"])
    return listing
