"""Decide which inputs a study may use: each sample once, for one person, and nobody on both sides."""

from collections.abc import Sequence

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.listing import ALSO_EVALUATED, CONFLICT, DUPLICATE, NOBODY, skipping
from faceveil.data.names import one_spelling
from faceveil.data.samples import Samples


def screened(origins: Sequence[str], listings: Sequence[Arrays], values: Array) -> Samples:
    """Join the data and, if there is one, the background. `values` has a row for each entry not yet skipped."""
    listing = concatenate(listings)
    has_values = listing["reason"] == ""
    listing["background"] = np.arange(len(has_values)) >= len(listings[0]["reason"])
    for column in ("subject", "group"):
        listing[column] = one_spelling(listing[column].tolist())
    listing = skipping(listing, listing["subject"] == "", NOBODY)
    listing = _without_namesakes(listing)
    listing = _without_copies(listing)
    for is_background, origin in enumerate(origins):
        reasons = set(listing["reason"][listing["background"] == is_background].tolist())
        if "" not in reasons:
            raise FaceveilError(f"{origin} holds no usable sample, for these reasons: {', '.join(sorted(reasons))}")
    kept = listing["reason"][has_values] == ""
    return Samples(values if kept.all() else values[kept], listing)


def _without_namesakes(listing: Arrays) -> Arrays:
    candidates = listing["background"] & (listing["reason"] == "")
    shared = candidates & np.isin(listing["subject"], listing["subject"][~listing["background"]])
    if shared.any() and shared.sum() == candidates.sum():
        raise FaceveilError(
            "every person in background has a namesake in data: use other people or, if they are others, other names"
        )
    return skipping(listing, shared, ALSO_EVALUATED)


def _without_copies(listing: Arrays) -> Arrays:
    entries = np.flatnonzero(listing["reason"] == "")
    _, firsts, kinds = np.unique(listing["digest"][entries], return_index=True, return_inverse=True)
    originals = entries[firsts[kinds]]
    disputed = np.isin(originals, originals[listing["subject"][originals] != listing["subject"][entries]])
    copies = (originals != entries) & ~disputed
    listing["same_as"][entries[copies]] = originals[copies]
    return skipping(skipping(listing, entries[disputed], CONFLICT), entries[copies], DUPLICATE)
