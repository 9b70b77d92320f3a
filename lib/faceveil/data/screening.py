"""Decide which inputs a study may use: each sample once and for one person, and nobody in both data and background."""

from collections.abc import Sequence

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate, take
from faceveil.core.errors import FaceveilError
from faceveil.data.copies import find_originals
from faceveil.data.listing import ALSO_EVALUATED, CONFLICT, DUPLICATE, NEAR_COPY, NOBODY, skipping
from faceveil.data.names import one_spelling
from faceveil.data.samples import Samples

ROLES = ("enroll", "probe")


def screened(origins: Sequence[str], listings: Sequence[Arrays], values: Array) -> Samples:
    """Return the usable samples of the data and of any background, as one set.

    Args:
        origins: what a message calls the data, and then the background if there is one.
        listings: the listing of each.
        values: a picture or a vector for each entry of the listings that is not yet skipped.
    """
    for origin, listing in zip(origins, listings, strict=True):
        _check_roles(origin, listing)
    listing = concatenate(listings)
    has_values = listing["reason"] == ""
    listing["background"] = np.arange(len(has_values)) >= len(listings[0]["reason"])
    for column in ("subject", "group"):
        listing[column] = one_spelling(listing[column].tolist())
    listing = skipping(listing, np.isin(listing["subject"], ("", "None")), NOBODY)
    listing = _without_namesakes(listing)
    listing["group"] = _groups_of_people(listing)
    listing = _without_copies(listing, values, np.cumsum(has_values) - 1)
    for is_background, origin in enumerate(origins):
        reasons = set(listing["reason"][listing["background"] == is_background].tolist())
        if "" not in reasons:
            raise FaceveilError(f"{origin} holds no usable sample, for these reasons: {', '.join(sorted(reasons))}")
    kept = listing["reason"][has_values] == ""
    return Samples(values if kept.all() else values[kept], listing)


def _check_roles(origin: str, listing: Arrays) -> None:
    """Refuse roles that are given, unless every usable sample has a right one."""
    usable = take(listing, listing["reason"] == "")
    if any(usable["role"]):
        for source, role in zip(usable["source"], usable["role"].tolist(), strict=True):
            if role not in ROLES:
                raise FaceveilError(f"{origin}, {source}: the role is {role!r}; it must be 'enroll' or 'probe'")


def _groups_of_people(listing: Arrays) -> Array:
    """Return each entry's group. A person has one group, which need not be given for all of their samples."""
    group_of: dict[str, str] = {}
    for entry in np.flatnonzero((listing["reason"] == "") & (listing["group"] != "")):
        group = listing["group"][entry]
        if group_of.setdefault(listing["subject"][entry], group) != group:
            raise FaceveilError(
                f"{listing['source'][entry]} puts its person in a second group, '{group}': groups are of people and "
                "not of samples, so give each person one"
            )
    return np.array([group_of.get(subject, "") for subject in listing["subject"].tolist()], dtype=str)


def _without_namesakes(listing: Arrays) -> Arrays:
    """Skip the background's people whose names are also in the data."""
    candidates = listing["background"] & (listing["reason"] == "")
    shared = candidates & np.isin(listing["subject"], listing["subject"][~listing["background"]])
    if shared.any() and shared.sum() == candidates.sum():
        raise FaceveilError(
            "every person in background has a namesake in data: use other people or, if they are others, other names"
        )
    return skipping(listing, shared, ALSO_EVALUATED)


def _without_copies(listing: Arrays, values: Array, row_of_entry: Array) -> Arrays:
    """Skip all but the first of each set of copies, and the first too if they are given for different people."""
    entries = np.flatnonzero(listing["reason"] == "")
    entries = entries[np.argsort(listing["role"][entries] == "probe", kind="stable")]  # An enrolling copy is kept.
    people = np.unique(listing["subject"][entries], return_inverse=True)[1]
    digests = listing["digest"][entries]
    originals = find_originals(values[row_of_entry[entries]], people, contents=digests)
    disputed = np.isin(originals, originals[people[originals] != people])
    copies = (originals != np.arange(len(entries))) & ~disputed
    listing["same_as"][entries[copies]] = entries[originals[copies]]
    listing = skipping(listing, entries[disputed], CONFLICT)
    listing = skipping(listing, entries[copies & (digests == digests[originals])], DUPLICATE)
    return skipping(listing, entries[copies], NEAR_COPY)
