"""A group of people who enroll, with the probes that are compared with them."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, at_most, seeded, take


@dataclass(frozen=True)
class Cohort:
    """Rows index `vectors` and `owners`. A probe whose owner does not enroll is only an impostor."""

    vectors: Array  # all samples x features
    owners: Array  # the person in each sample
    enroll_rows: Array  # people x samples
    probe_rows: Array
    seed: tuple[Hashable, ...] = ()
    pretrained: Arrays = field(default_factory=dict)  # for each person, what `Pretrainable.pretrain` gave
    distinct_keys: int | None = None  # people share this many, where drawing keys is dear and only distances matter

    def __len__(self) -> int:
        return len(self.enroll_rows)

    @property
    def people(self) -> Array:
        return self.owners[self.enroll_rows[:, 0]]

    @property
    def enrolled(self) -> Array:
        """People x samples x features."""
        return self.vectors[self.enroll_rows].astype(float)

    @property
    def probes(self) -> Array:
        """Probes x features."""
        return self.vectors[self.probe_rows].astype(float)

    @property
    def probe_owners(self) -> Array:
        return self.owners[self.probe_rows]

    @property
    def samples(self) -> Array:
        """Enrollment samples and probes x features, with each person's in adjacent rows."""
        rows = np.r_[self.enroll_rows.ravel(), self.probe_rows]
        return self.vectors[rows[np.argsort(self.owners[rows], kind="stable")]].astype(float)

    def rngs(self, purpose: str = "enroll") -> list[Generator]:
        """One for each person, the same whoever else is in the cohort."""
        numbers = self.people % self.distinct_keys if self.distinct_keys else self.people
        return [seeded(*self.seed, purpose, number) for number in numbers]

    def only(self, index: slice | Array) -> Self:
        """Some of the people, with their own probes."""
        own = np.isin(self.probe_owners, self.people[index])
        return replace(
            self,
            enroll_rows=self.enroll_rows[index],
            probe_rows=self.probe_rows[own],
            pretrained=take(self.pretrained, index),
        )

    def at_most(self, limit: int) -> Self:
        return self if len(self) <= limit else self.only(at_most(limit, len(self), seeded(*self.seed, "sample")))

    def in_system(self, number: int) -> Self:
        """The same people and photos in another system, which draws its own keys."""
        return replace(self, seed=(*self.seed, "system", number), pretrained={})

    def renewed(self) -> Self:
        """Those who have enough probes to enroll a second time, from different photos."""
        size, owners = self.enroll_rows.shape[1], self.probe_owners
        photos = [self.probe_rows[owners == person][:size] for person in self.people]
        rows = np.array([rows for rows in photos if len(rows) == size], dtype=int).reshape(-1, size)
        return replace(self, enroll_rows=rows, seed=(*self.seed, "renewed"), pretrained={})
