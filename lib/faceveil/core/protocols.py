"""Who is background, who is enrolled, and which samples are probes."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from faceveil.core.arrays import Array, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError

__all__ = ["Cohort", "Protocol", "Split", "rehearsals_by_halves", "rows_by_person", "usual_enroll_samples"]

USUAL_ENROLL_SAMPLES = 5
MIN_PEOPLE = 2
MAX_REHEARSED_PEOPLE = 500
MAX_REHEARSED_PROBES = 20  # of one person, so that nobody's many photos set the threshold
FEW_COMPARISONS = 20_000
NO_VECTORS = np.empty((0, 0))


@dataclass(frozen=True)
class Split:
    """Rows to fit on, and people to evaluate on. Nothing is ever fitted on an evaluation probe.

    Fitted samples lie further apart than new ones, so a threshold set on them is far too lenient. Each of the
    `rehearsals` is therefore a smaller split within `fit_rows`, with features and schemes fitted anew. Sizes and
    thresholds are set on their probes.
    """

    repeat: int
    fit_rows: Array
    evaluation: Cohort
    rehearsals: tuple[Split, ...] = ()

    @property
    def key(self) -> str:
        """Names what is fitted on this split."""
        return f"{self.repeat}-{hashlib.sha256(self.fit_rows.tobytes()).hexdigest()[:16]}"

    @property
    def fitting_vectors(self) -> Array:
        """Fitted samples x features."""
        return self.evaluation.vectors[self.fit_rows].astype(float)

    def victims_and_attackers_rows(self) -> tuple[Cohort, Array]:
        """Who may be attacked, and the rows of other people, from which an attacker may learn."""
        people = self.evaluation
        if not np.isin(people.people, people.owners[self.fit_rows]).any():
            return people, self.fit_rows
        order = seeded(*people.seed, "victims").permutation(len(people))
        victims, others = (people.only(np.sort(half)) for half in np.array_split(order, 2))
        rows = np.r_[others.enroll_rows.ravel(), others.probe_rows]
        return victims, rows[np.argsort(people.owners[rows], kind="stable")]


@dataclass(frozen=True)
class Protocol:
    """The rule that draws each split from the seed. The three arrays have one entry for each sample."""

    owners: Array
    roles: Array  # "enroll" or "probe" where the data fixes the split, else ""
    in_background: Array  # whether the sample is from a separate background set
    name: Literal["paper", "disjoint"]
    enroll_samples: int
    repeats: int
    seed: int

    @property
    def has_roles(self) -> bool:
        return bool((self.roles != "").any())

    @cached_property
    def can_enroll(self) -> Array:
        """For each person, whether there are enough samples to enroll and to probe."""
        return np.array([len(self._divide(rows)[0]) > 0 for rows in self._rows])

    @property
    def surplus_rows(self) -> Array:
        """Rows with the role `enroll` beyond `enroll_samples`: everyone enrolls from the same number."""
        return np.concatenate([rows[self.roles[rows] == "enroll"][self.enroll_samples :] for rows in self._rows])

    def split(self, repeat: int) -> Split:
        """Without vectors, which each feature type fills in."""
        self._check_people()
        divided = [self._divide(self._shuffled(person, repeat)) for person in range(len(self._rows))]
        seed = (self.seed, repeat)

        def cohort(people: Array) -> Cohort:
            enroll_rows = np.array([divided[person][0] for person in people if self.can_enroll[person]])
            probe_rows = np.concatenate([divided[person][1] for person in people])
            return Cohort(NO_VECTORS, self.owners, enroll_rows, probe_rows, seed)

        if self.name == "paper":
            everyone = cohort(np.arange(len(divided)))
            return Split(repeat, everyone.enroll_rows.ravel(), everyone, _rehearsals_within(everyone, repeat))
        is_background = self._background_people(repeat)
        fit_rows = np.concatenate([self._rows[person] for person in np.flatnonzero(is_background)])
        rehearsals = rehearsals_by_halves(self.owners, fit_rows, self.enroll_samples, seed, repeat)
        return Split(repeat, fit_rows, cohort(np.flatnonzero(~is_background)), rehearsals)

    @cached_property
    def _rows(self) -> list[Array]:
        return rows_by_person(self.owners)

    @cached_property
    def _named_as_background(self) -> Array:
        return self.in_background[[rows[0] for rows in self._rows]]

    def _shuffled(self, person: int, repeat: int) -> Array:
        rows = self._rows[person]
        return seeded(self.seed, "samples", repeat, person).permutation(rows) if len(rows) > 1 else rows

    def _background_people(self, repeat: int) -> Array:
        """The background set or, without one, half of those who can enroll and half of the others."""
        chosen = self._named_as_background.copy()
        if not chosen.any():
            for kind in (self.can_enroll, ~self.can_enroll):
                shuffled = seeded(self.seed, "people", repeat).permutation(np.flatnonzero(kind))
                chosen[shuffled[: len(shuffled) // 2]] = True
        return chosen

    def _divide(self, rows: Array) -> tuple[Array, Array]:
        """A person's rows for enrollment and as probes. Whoever has too few only probes, as an impostor."""
        size, roles = self.enroll_samples, self.roles[rows]
        if roles[0]:
            enroll, probes = np.sort(rows[roles == "enroll"])[:size], np.sort(rows[roles == "probe"])
            return (enroll if len(enroll) == size and len(probes) else rows[:0]), probes
        return (rows[:size], rows[size:]) if len(rows) > size else (rows[:0], rows)

    def _check_people(self) -> None:
        apart = self._named_as_background
        if apart.any():
            sets, needed = {"data": self.can_enroll[~apart], "background": self.can_enroll[apart]}, MIN_PEOPLE
        else:
            sets, needed = {"data": self.can_enroll}, 2 * MIN_PEOPLE
        for name, able in sets.items():
            if able.sum() < needed:
                raise FaceveilError(
                    f"{name} needs at least {needed} people with more than enroll_samples = {self.enroll_samples} "
                    f"samples each, and has {able.sum()} of {len(able)}: add samples, or lower enroll_samples"
                )


def usual_enroll_samples(owners: Array, roles: Array) -> int:
    """The commonest count of the role `enroll` or, without roles, half of the median person's samples."""
    if (roles != "").any():
        counts = np.unique(owners[roles == "enroll"], return_counts=True)[1]
        if not len(counts):
            raise FaceveilError("no row has the role 'enroll': mark some, or remove the role column")
        return int(np.bincount(counts).argmax())
    counts = np.bincount(owners)
    return min(int(np.median(counts[counts > 1]) // 2), USUAL_ENROLL_SAMPLES) if (counts > 1).any() else 1


def rows_by_person(owners: Array) -> list[Array]:
    """For each person's number, the rows of their samples."""
    return np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])


def rehearsals_by_halves(
    owners: Array, rows: Array, enroll_samples: int, seed: tuple[Hashable, ...], repeat: int = 0
) -> tuple[Split, ...]:
    """Fit on half of the people in `rows` and try the other half, both ways round. Empty if they are too few."""
    rng = seeded(*seed, "rehearsals")
    people = [rng.permutation(rows[own]) for own in rows_by_person(owners[rows]) if len(own)]
    people = [people[index] for index in rng.permutation(len(people))]
    people.sort(key=lambda own: min(len(own), enroll_samples + 1), reverse=True)  # halves share those with probes
    rehearsals = []
    for tried, fitted in ((people[0::2], people[1::2]), (people[1::2], people[0::2])):
        able = [own for own in tried if len(own) >= enroll_samples][: MAX_REHEARSED_PEOPLE // 2]
        if len(able) < MIN_PEOPLE:
            return ()
        enroll_rows = np.array([own[:enroll_samples] for own in able])
        probe_rows = np.concatenate([own[enroll_samples:][:MAX_REHEARSED_PROBES] for own in able])
        if len(able) * len(probe_rows) < FEW_COMPARISONS:  # enrollment samples are impostors to everyone else
            probe_rows = np.r_[probe_rows, enroll_rows.ravel()]
        cohort = Cohort(NO_VECTORS, owners, enroll_rows, probe_rows, seed)
        rehearsals.append(Split(repeat, np.concatenate(fitted), cohort))
    return tuple(rehearsals)


def _rehearsals_within(everyone: Cohort, repeat: int) -> tuple[Split, ...]:
    """There are no other people, so each person's last enrollment sample is left out of the fit, as a probe."""
    rows = everyone.enroll_rows
    if rows.shape[1] == 1:
        return rehearsals_by_halves(everyone.owners, rows.ravel(), 1, everyone.seed, repeat)
    cohort = replace(everyone, enroll_rows=rows[:, :-1], probe_rows=rows[:, -1])
    return (Split(repeat, rows[:, :-1].ravel(), cohort.at_most(MAX_REHEARSED_PEOPLE)),)
