"""Decide which inputs a study may use: each sample once, for one person, and nobody on both sides."""

from collections.abc import Sequence

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.copies import near_copies
from faceveil.data.listing import ALSO_EVALUATED, CONFLICT, DUPLICATE, NEAR_COPY, NOBODY, skipping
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
    listing = _without_copies(listing, values, np.cumsum(has_values) - 1)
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


def _without_copies(listing: Arrays, values: Array, row_of_entry: Array) -> Arrays:
    """Use the first of each set of copies, or none if they are given for different people."""
    entries = np.flatnonzero(listing["reason"] == "")
    entries = entries[np.argsort(listing["role"][entries] == "probe", kind="stable")]  # keep the one that enrolls
    people = np.unique(listing["subject"][entries], return_inverse=True)[1]
    _, firsts, kinds = np.unique(listing["digest"][entries], return_index=True, return_inverse=True)
    twins = firsts[kinds]
    distinct = np.sort(firsts)
    near = near_copies(values[row_of_entry[entries[distinct]]], people[distinct])
    originals = np.arange(len(entries))
    originals[distinct] = np.where(near < 0, distinct, distinct[near])
    originals = originals[twins]

    disputed = np.isin(originals, originals[people[originals] != people])
    copies = (originals != np.arange(len(entries))) & ~disputed
    listing["same_as"][entries[copies]] = entries[originals[copies]]
    listing = skipping(listing, entries[disputed], CONFLICT)
    listing = skipping(listing, entries[copies & (twins == originals)], DUPLICATE)
    return skipping(listing, entries[copies], NEAR_COPY)
