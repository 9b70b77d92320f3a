"""`Samples` holds a data set as one array, with an account of every file or row that went in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from faceveil.core.arrays import Array, Arrays, concatenate, take
from faceveil.core.errors import FaceveilError
from faceveil.data.listing import ONLY_IN_GROUPS, digest, new_listing, skipping
from faceveil.data.names import as_text, name_key, one_spelling

ORL_SHAPE = (400, 112, 92)
ORL_DIGEST = "7a24b8197414ca92deee89cb9b9380bb"


@dataclass(frozen=True, repr=False)
class Samples:
    """The N usable samples, and what became of every input.

    Attributes:
        values: small grey pictures (N x H x W) or embeddings (N x n).
        listing: an entry for every file or row, used or not. `faceveil.data.listing` explains its columns.
        traits: if the data names its traits, the N samples of each, row by row. `values` are then those of the first.
    """

    values: Array
    listing: Arrays
    traits: dict[str, Samples] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Samples(values: {self.values.shape}, people: {len(set(self.subjects))})"

    @property
    def are_photos(self) -> bool:
        return self.values.ndim == 3

    @cached_property
    def are_bits(self) -> bool:
        """Whether the samples are embeddings in which every value is 0 or 1."""
        return not self.are_photos and bool(((self.values == 0) | (self.values == 1)).all())

    @property
    def is_embedded_orl(self) -> bool:
        """Whether these are exactly the ORL faces that come with faceveil."""
        return not self.traits and self.values.shape == ORL_SHAPE and digest(self.values.tobytes()) == ORL_DIGEST

    @cached_property
    def used(self) -> Arrays:
        """The N entries of the listing that belong to `values`."""
        return take(self.listing, self.listing["reason"] == "")

    @cached_property
    def people(self) -> Array:
        """A number for the person in each sample, from 0 and in the order of their names."""
        return np.unique(self.subjects, return_inverse=True)[1]

    @property
    def subjects(self) -> Array:
        """The name of the person in each sample."""
        return self.used["subject"]

    @property
    def files(self) -> Array:
        """The photo that each sample was made from, or "" where that is unknown."""
        return self.used["filename"]

    @property
    def groups(self) -> Array:
        """The group of the person in each sample, or "" where they have none."""
        return self.used["group"]

    @property
    def of_each_trait(self) -> list[Samples]:
        """The samples of each trait. Data that names no traits has one."""
        return list(self.traits.values()) or [self]

    def behind(self, features: str) -> Samples:
        """Return the samples that a feature type is made from: those of the trait of that name, or else these."""
        return self.traits.get(features, self)

    def without(self, failed: Array, reason: str) -> Self:
        """Return the samples without those for which `failed` (N booleans) is true. The listing gives them `reason`."""
        entries = np.flatnonzero(self.listing["reason"] == "")[failed]
        listing = skipping(self.listing, entries, reason)
        traits = {name: trait.without(failed, reason) for name, trait in self.traits.items()}
        return replace(self, values=self.values[~failed], listing=listing, traits=traits)

    def with_groups(self, groups: Mapping[str, str]) -> Self:
        """Return the samples with new groups, in place of any that came with the data.

        Args:
            groups: each person's group, by the person's name. Whoever is not named is in no group. A name that matches
                nobody gets an entry in the listing, so that the user hears of it.
        """
        listing = take(self.listing, self.listing["reason"] != ONLY_IN_GROUPS)
        keys = [name_key(subject) for subject in listing["subject"].tolist()]
        by_key = dict(zip(map(name_key, as_text(list(groups))), as_text(list(groups.values())), strict=True))
        column = one_spelling(by_key.get(key, "") for key in keys)
        if not (column != "").any():
            raise FaceveilError(
                f"the groups name nobody in the data, whose people have names like {str(self.subjects[0])!r}: "
                "use those names"
            )
        strangers = sorted(by_key.keys() - keys)
        unmatched = new_listing(["groups"] * len(strangers), subject=strangers, reason=ONLY_IN_GROUPS)
        return replace(self, listing=concatenate([listing | {"group": column}, unmatched]))
