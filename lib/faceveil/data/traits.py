"""Join the samples of several traits, such as faces and voices, so that each joined sample has one of every trait."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate, seeded, take
from faceveil.core.errors import FaceveilError
from faceveil.core.params import Params, check_trait_names
from faceveil.data.listing import JOINED, LACKS_TRAIT, NEVER_SAMPLES, UNPAIRED, skipping
from faceveil.data.loading import samples_from_arrays, samples_of
from faceveil.data.names import name_key
from faceveil.data.samples import Samples

LABELS = ("subject", "role", "group", "filename")  # A joined sample has these from the first trait that gives them.

type Key = tuple[str, str, str, int]  # A sample's person, its role, its file, and its number among such samples.


def read_traits(sources: Mapping[str, Any], params: Params, labels: Mapping[str, Any] = {}) -> Samples:
    """Read several traits, and join their samples.

    Args:
        sources: for each trait's name, a path, loaded samples, or a pair `(values, subjects)`.
        params: says how people are told apart and paired.
        labels: `subjects` and any further labels, as `samples_from_arrays` takes them. If they are given, the sources
            are arrays, and row i of each is one sample.
    """
    check_trait_names(sources)
    if not sources:
        raise FaceveilError("the data names no trait: give some, as in {'face': faces, 'voice': voices}")
    has_own_labels = any(isinstance(source, str | Path | Samples) for source in sources.values())
    if labels and (has_own_labels or labels["subjects"] is None):
        raise FaceveilError(
            "traits are either arrays with one `subjects` for them all, or paths, loaded samples and pairs, which "
            "bring their own subjects, files and roles"
        )
    traits = {}
    for name, source in sources.items():
        try:
            traits[name] = (
                samples_from_arrays(source, **labels) if labels else samples_of(source, params.subject_pattern)
            )
        except FaceveilError as error:
            raise FaceveilError(f"the trait {name} cannot be used: {error}") from None
    return join_traits(traits, by_row=bool(labels), pair_people=params.pair_people, seed=params.seed)


def join_traits(
    traits: Mapping[str, Samples], *, by_row: bool = False, pair_people: bool = False, seed: int = 0
) -> Samples:
    """Return the samples that have every trait, in the order of the first trait. The listing accounts for the rest.

    A person's samples are joined by the names of their files if most of those agree, and otherwise in their order.

    Args:
        traits: each trait's samples, by its name.
        by_row: whether the traits came as arrays whose row i is one sample.
        pair_people: whether the traits are of different people, who are to be paired at random.
        seed: the seed of that pairing.
    """
    listings = [samples.listing for samples in traits.values()]
    if pair_people:
        listings = _paired_at_random(dict(zip(traits, listings, strict=True)), seed)
    used = [take(listing, listing["reason"] == "") for listing in listings]
    keys = _keys(listings, by_row=by_row and not pair_people)
    shared = sorted(set.intersection(*map(set, keys)), key=keys[0].__getitem__)
    if not shared:
        examples = ", ".join(f"{name} has {str(samples.subjects[0])!r}" for name, samples in traits.items())
        raise FaceveilError(
            f"no person has a sample of every trait ({examples}): give each person one name throughout or, if the "
            "sets are of different people, set pair_people to true"
        )

    rows = [np.array([of_trait[key] for key in shared]) for of_trait in keys]
    aligned = [take(entries, of_trait) for entries, of_trait in zip(used, rows, strict=True)]
    labels = {column: _first_given([entries[column] for entries in aligned]) for column in LABELS}
    joined = {}
    for (name, samples), entries, of_trait in zip(traits.items(), aligned, rows, strict=True):
        joined[name] = Samples(samples.values[of_trait], entries | labels)
    first = next(iter(joined.values()))
    return Samples(first.values, _one_listing(dict(zip(traits, listings, strict=True)), rows, labels), joined)


def _paired_at_random(listings: Mapping[str, Arrays], seed: int) -> list[Arrays]:
    """Return the listings with one person of each renamed to a joint name, such as "Ann + 17".

    A set with more people than the others gives those who have the most samples, so that many pairs can enroll.
    """
    counts = [Counter(listing["subject"][listing["reason"] == ""].tolist()) for listing in listings.values()]
    couples = min(map(len, counts))
    chosen = []
    for trait, of_trait in zip(listings, counts, strict=True):
        people = sorted(name for name, _ in of_trait.most_common(couples))
        chosen.append(seeded(seed, "pair people", trait).permutation(people).tolist())
    joint_names = [" + ".join(names) for names in zip(*chosen, strict=True)]

    renamed = []
    for listing, people in zip(listings.values(), chosen, strict=True):
        new_names = dict(zip(people, joint_names, strict=True))
        subjects = np.array([new_names.get(name, name) for name in listing["subject"].tolist()])
        renamed.append(listing | {"subject": subjects})
    return renamed


def _keys(listings: list[Arrays], *, by_row: bool) -> list[dict[Key, int]]:
    """Return for each trait the row of each usable sample, under a key that is equal for samples to be joined."""
    has_roles = all(any(listing["role"]) for listing in listings)
    if by_row:
        return [_numbered(listing, listing["source"].tolist(), has_roles) for listing in listings]
    in_order = []
    by_file = []
    for listing in listings:
        # A Windows path may have either kind of slash, so this class finds the name in both.
        stems = [PureWindowsPath(file).stem for file in listing["filename"].tolist()]
        by_file.append(_numbered(listing, stems, has_roles))
        in_order.append(_numbered(listing, [""] * len(stems), has_roles))

    def joined_of_each_person(keys: list[dict[Key, int]]) -> Counter[str]:
        return Counter(person for person, *_ in set.intersection(*map(set, keys)))

    joinable = joined_of_each_person(in_order)
    same_files = {person for person, count in joined_of_each_person(by_file).items() if 2 * count > joinable[person]}
    keys = []
    for named, numbered in zip(by_file, in_order, strict=True):
        rows = {key: row for key, row in named.items() if key[0] in same_files}
        keys.append(rows | {key: row for key, row in numbered.items() if key[0] not in same_files})
    return keys


def _numbered(listing: Arrays, files: list[str], has_roles: bool) -> dict[Key, int]:
    """Return the row of each usable sample by its key. A skipped sample keeps its number, so no later one shifts."""
    counts: Counter[tuple[str, str, str]] = Counter()
    rows: dict[Key, int] = {}
    for subject, role, reason, file in zip(listing["subject"], listing["role"], listing["reason"], files, strict=True):
        if reason not in NEVER_SAMPLES:
            kind = (name_key(subject), role if has_roles else "", file)
            counts[kind] += 1
            if not reason:
                rows[*kind, counts[kind]] = len(rows)
    return rows


def _first_given(columns: list[Array]) -> Array:
    """Return the column of the first trait that has any entries in it."""
    return next((column for column in columns if any(column)), columns[0])


def _one_listing(listings: Mapping[str, Arrays], rows: list[Array], labels: Arrays) -> Arrays:
    """Return the entries of all traits. Those of the first trait stand for the joined samples.

    Args:
        listings: each trait's listing, by its name.
        rows: for each trait, the row among its usable samples that went into each joined sample.
        labels: columns for the joined samples.
    """
    joined_people = set(map(name_key, labels["subject"].tolist()))
    parts: list[Arrays] = []
    for (name, listing), of_trait in zip(listings.items(), rows, strict=True):
        entries = np.flatnonzero(listing["reason"] == "")[of_trait]
        is_left = ~np.isin(np.arange(len(listing["reason"])), entries)
        is_known = np.array([name_key(subject) in joined_people for subject in listing["subject"].tolist()])
        listing = skipping(skipping(listing, is_left & ~is_known, LACKS_TRAIT), is_left, UNPAIRED)

        offset = sum(len(part["source"]) for part in parts)
        same_as = np.where(listing["same_as"] < 0, -1, listing["same_as"] + offset)
        listing = listing | {"source": f"{name}: " + listing["source"], "same_as": same_as}
        for column, values in labels.items():
            listing[column] = listing[column].astype(np.result_type(listing[column], values))
            listing[column][entries] = values
        if parts:
            listing = skipping(listing, entries, JOINED)
            same_as[entries] = np.flatnonzero(parts[0]["reason"] == "")
        parts.append(listing)
    return concatenate(parts)
