"""A listing is the account of a data set. It has one entry for every file or row that went in, used or not.

| Column | Holds |
|---|---|
| `source` | Where to find it: a photo's path, "row 3" or "line 5" |
| `subject`, `group`, `role` | As the data gave them, or "" |
| `filename` | A photo's path, or the file that an embedding was made from, or "" |
| `digest` | A hash of its pixels or values |
| `resized` | Whether the picture was brought to the common size |
| `background` | Whether it is from the background set |
| `reason` | Why it was skipped, or "" if it was used |
| `same_as` | For a copy, the entry that is used in its place. For a further trait, the entry that it joins. Else -1. |
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core import files
from faceveil.core.arrays import Arrays

NOT_AN_IMAGE = "not an image"
IGNORED = "an array or column that is not used"
NOT_A_SAMPLE = "a repeated header or a summary row"
UNREADABLE = "unreadable image"
LOST_FOLDER = "a broken link, perhaps to a person's folder"
NO_FACE = "no face found"
NOT_FINITE = "missing or non-finite value"
ZERO = "zero vector"
NOBODY = "no person is named"
DUPLICATE = "duplicate"
NEAR_COPY = "near-copy"
CONFLICT = "the same sample is given for two people"
ALSO_EVALUATED = "a background person whose name is also in data"
ONLY_IN_GROUPS = "a name in the groups that matches nobody in the data"
LACKS_TRAIT = "the person lacks another trait"
UNPAIRED = "no sample of another trait goes with it"
JOINED = "part of the sample in same_as"

NEVER_SAMPLES = (NOT_AN_IMAGE, IGNORED, NOT_A_SAMPLE, ONLY_IN_GROUPS, LACKS_TRAIT)
FAILURES_TO_ACQUIRE = (UNREADABLE, LOST_FOLDER, NO_FACE, NOT_FINITE, ZERO)

DEFAULTS = {
    "subject": "",
    "group": "",
    "role": "",
    "filename": "",  # numpy.savez would take a column called "file" for its own argument.
    "digest": "",
    "resized": False,
    "background": False,
    "reason": "",
    "same_as": -1,
}


def new_listing(sources: Sequence[str], **columns: ArrayLike) -> Arrays:
    """Return a listing of these sources. A column that is not given takes its default, and one value fills a column."""
    listing = {"source": np.array(sources, dtype=str)}
    for name, default in DEFAULTS.items():
        listing[name] = np.broadcast_to(np.asarray(columns.get(name, default), type(default)), len(sources)).copy()
    return listing


def skipping(listing: Arrays, entries: ArrayLike, reason: str) -> Arrays:
    """Return the listing with these entries (indices or a mask) skipped, unless they are skipped already."""
    chosen = np.zeros(len(listing["reason"]), bool)
    chosen[np.asarray(entries)] = True
    if not chosen.any():
        return listing
    return listing | {"reason": np.where(chosen & (listing["reason"] == ""), reason, listing["reason"])}


def digest(content: bytes) -> str:
    """Return the first 32 digits of the usual digest. The ids in the score files are seeded from just these."""
    return files.digest(content)[:32]
