"""A group of people who enroll, with the probes that are compared with their records."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, at_most, seeded, take


@dataclass(frozen=True)
class Cohort:
    """The people who enroll and the samples that probe, as row numbers into the whole data set.

    A probe whose owner does not enroll serves only as an impostor.

    Attributes:
        vectors: samples x features, for the whole data set.
        owners: the number of the person in each of those samples.
        enroll_rows: people x samples, the rows from which each person enrolls.
        probe_rows: the rows of all probes.
        seed: the labels from which every random stream of this cohort is seeded.
        pretrained: what `Pretrainable.pretrain` gave for each person, if that was done in advance.
        distinct_keys: if it is set, all people share this many keys. That saves time where drawing keys is dear and
            only the distances matter.
    """

    vectors: Array
    owners: Array
    enroll_rows: Array
    probe_rows: Array
    seed: tuple[Hashable, ...] = ()
    pretrained: Arrays = field(default_factory=dict)
    distinct_keys: int | None = None

    def __len__(self) -> int:
        return len(self.enroll_rows)

    @property
    def people(self) -> Array:
        """The number of each person who enrolls."""
        return self.owners[self.enroll_rows[:, 0]]

    @property
    def enrolled(self) -> Array:
        """The enrollment samples, as people x samples x features."""
        return self.vectors[self.enroll_rows].astype(float)

    @property
    def probes(self) -> Array:
        """The probes, as probes x features."""
        return self.vectors[self.probe_rows].astype(float)

    @property
    def probe_owners(self) -> Array:
        """The number of the person in each probe."""
        return self.owners[self.probe_rows]

    @property
    def first_probe_rows(self) -> Array:
        """The row of one probe of each person who enrolls. Everyone who is evaluated has one."""
        return self.probe_rows[(self.probe_owners == self.people[:, None]).argmax(1)]

    def rngs(self) -> list[Generator]:
        """Return a random generator for each person's enrollment. It is the same whoever else is in the cohort."""
        numbers = self.people % self.distinct_keys if self.distinct_keys else self.people
        return [seeded(*self.seed, "enroll", number) for number in numbers]

    def only(self, index: slice | Array) -> Self:
        """Return the cohort of the people at these positions, with only their own probes."""
        return replace(
            self,
            enroll_rows=self.enroll_rows[index],
            probe_rows=self.probe_rows[np.isin(self.probe_owners, self.people[index])],
            pretrained=take(self.pretrained, index),
        )

    def at_most(self, limit: int) -> Self:
        """Return this cohort or, if it has more than `limit` people, that many of them at random."""
        return self if len(self) <= limit else self.only(at_most(limit, len(self), seeded(*self.seed, "sample")))

    def in_system(self, number: int) -> Self:
        """Return the same people and photos as another system enrolls them, with keys of its own."""
        return replace(self, seed=(*self.seed, "system", number), pretrained={})

    def renewed(self) -> Self:
        """Return the people who have enough probes to enroll a second time, from those photos and with new keys."""
        size = self.enroll_rows.shape[1]
        probe_owners = self.probe_owners
        photos = [self.probe_rows[probe_owners == person][:size] for person in self.people]
        enroll_rows = np.array([rows for rows in photos if len(rows) == size], dtype=int).reshape(-1, size)
        return replace(self, enroll_rows=enroll_rows, seed=(*self.seed, "renewed"), pretrained={})
