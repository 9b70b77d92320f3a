"""Divide a data set: who is background, who is enrolled, and which samples are probes."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from faceveil.core.arrays import Array, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.optional import call_offering
from faceveil.core.space import Trait

USUAL_ENROLL_SAMPLES = 5
MIN_PEOPLE = 2
MAX_REHEARSED_PEOPLE = 500
MAX_REHEARSED_PROBES = 20  # This limit is for each person, so that nobody's many photos set the threshold.
FEW_COMPARISONS = 20_000
NO_VECTORS = np.empty((0, 0))


@dataclass(frozen=True)
class Split:
    """The rows to fit on, and the people to evaluate on. Nothing is ever fitted on an evaluation probe.

    Fitted samples lie further apart than new ones, so a threshold set on them is far too lenient. Each of the
    `rehearsals` is therefore a smaller split within `fit_rows`, with features and schemes fitted anew. Sizes and
    thresholds are set on their probes.
    """

    repeat: int
    fit_rows: Array
    evaluation: Cohort
    rehearsals: tuple[Split, ...] = ()
    traits: tuple[Trait, ...] = ()  # where each trait lies in the vectors, if they fuse several

    @property
    def key(self) -> str:
        """The name under which whatever is fitted on this split is kept."""
        return f"{self.repeat}-{hashlib.sha256(self.fit_rows.tobytes()).hexdigest()[:16]}"

    @property
    def fitting_vectors(self) -> Array:
        """The vectors that schemes are fitted on, as samples x features."""
        return self.evaluation.vectors[self.fit_rows].astype(float)

    def fit(self, scheme: Any) -> Any:
        """Return the scheme fitted on `fitting_vectors`. Its `fit` may ask for their `subjects`, and for `traits`."""
        subjects = self.evaluation.owners[self.fit_rows]
        return call_offering(scheme.fit, self.fitting_vectors, subjects=subjects, traits=self.traits)

    def victims_and_attackers_rows(self) -> tuple[Cohort, Array]:
        """Return the people who may be attacked, and the rows of other people, from which an attacker may learn.

        The attacker learns from the background. If the split has none, the evaluated people are cut into two halves.
        """
        cohort = self.evaluation
        if not np.isin(cohort.people, cohort.owners[self.fit_rows]).any():
            return cohort, self.fit_rows
        order = seeded(*cohort.seed, "victims").permutation(len(cohort))
        victims, others = (cohort.only(np.sort(half)) for half in np.array_split(order, 2))
        rows = np.append(others.enroll_rows, others.probe_rows)
        return victims, rows[np.argsort(cohort.owners[rows], kind="stable")]


@dataclass(frozen=True)
class Protocol:
    """The rule that draws each split from the seed.

    Attributes:
        owners: the number of the person in each sample.
        roles: for each sample, "enroll" or "probe" where the data fixes the split, and otherwise "".
        in_background: for each sample, whether it comes from a separate background set.
        name: "paper" fits on everyone's enrollment samples, and "disjoint" on people who are not evaluated.
        enroll_samples: from how many samples each person enrolls.
        repeats: how many splits the study has.
        seed: the root of all randomness.
    """

    owners: Array
    roles: Array
    in_background: Array
    name: Literal["paper", "disjoint"]
    enroll_samples: int
    repeats: int
    seed: int

    @property
    def has_roles(self) -> bool:
        return bool((self.roles != "").any())

    @cached_property
    def can_enroll(self) -> Array:
        """For each person, whether they have enough samples both to enroll and to probe."""
        return np.array([len(self._divide(rows)[0]) > 0 for rows in self._rows_of])

    @property
    def surplus_rows(self) -> Array:
        """The rows with the role `enroll` that go unused, since everyone enrolls from `enroll_samples` samples."""
        return np.concatenate([rows[self.roles[rows] == "enroll"][self.enroll_samples :] for rows in self._rows_of])

    def split(self, repeat: int) -> Split:
        """Return the split of this number. It has no vectors yet, since each feature type fills in its own."""
        self._check_enough_people()
        seed = (self.seed, repeat)
        if self.name == "paper":
            everyone = self._cohort(np.arange(len(self._rows_of)), repeat)
            return Split(repeat, everyone.enroll_rows.ravel(), everyone, _rehearsals_within(everyone, repeat))
        is_background = self._choose_background(repeat)
        fit_rows = np.concatenate([self._rows_of[person] for person in np.flatnonzero(is_background)])
        rehearsals = rehearsals_by_halves(self.owners, fit_rows, self.enroll_samples, seed, repeat)
        return Split(repeat, fit_rows, self._cohort(np.flatnonzero(~is_background), repeat), rehearsals)

    @cached_property
    def _rows_of(self) -> list[Array]:
        return rows_by_person(self.owners)

    @cached_property
    def _is_in_background_set(self) -> Array:
        """For each person, whether they come from the separate background set."""
        return self.in_background[[rows[0] for rows in self._rows_of]]

    def _cohort(self, people: Array, repeat: int) -> Cohort:
        """Return the cohort of these people, with each one's samples divided at random into enrollment and probes."""
        enroll_rows = []
        probe_rows = []
        for person in people:
            rows = self._rows_of[person]
            if len(rows) > 1:  # Seeding takes time, and many people may have a single sample.
                rows = seeded(self.seed, "samples", repeat, person).permutation(rows)
            enrolled, probes = self._divide(rows)
            if len(enrolled):
                enroll_rows.append(enrolled)
            probe_rows.append(probes)
        return Cohort(NO_VECTORS, self.owners, np.array(enroll_rows), np.concatenate(probe_rows), (self.seed, repeat))

    def _choose_background(self, repeat: int) -> Array:
        """Return whether each person is background.

        Without a separate background set, half of those who can enroll are chosen, and half of those who cannot.
        """
        is_background = self._is_in_background_set.copy()
        if not is_background.any():
            for is_candidate in (self.can_enroll, ~self.can_enroll):
                shuffled = seeded(self.seed, "people", repeat).permutation(np.flatnonzero(is_candidate))
                is_background[shuffled[: len(shuffled) // 2]] = True
        return is_background

    def _divide(self, rows: Array) -> tuple[Array, Array]:
        """Return one person's enrollment rows and probe rows. Whoever has too few only probes, as an impostor."""
        size = self.enroll_samples
        roles = self.roles[rows]
        if roles[0]:
            enrolled = np.sort(rows[roles == "enroll"])[:size]
            probes = np.sort(rows[roles == "probe"])
            return (enrolled if len(enrolled) == size and len(probes) else rows[:0]), probes
        return (rows[:size], rows[size:]) if len(rows) > size else (rows[:0], rows)

    def _check_enough_people(self) -> None:
        in_background = self._is_in_background_set
        if in_background.any():
            self._require("data", self.can_enroll[~in_background], MIN_PEOPLE)
            self._require("background", self.can_enroll[in_background], MIN_PEOPLE)
        else:
            self._require("data", self.can_enroll, 2 * MIN_PEOPLE)

    def _require(self, parameter: str, can_enroll: Array, needed: int) -> None:
        """Refuse the people that a parameter names if fewer than `needed` of them can enroll."""
        if can_enroll.sum() < needed:
            raise FaceveilError(
                f"{parameter} needs at least {needed} people with more than enroll_samples = {self.enroll_samples} "
                f"samples each, and has {can_enroll.sum()} of {len(can_enroll)}: add samples, or lower enroll_samples"
            )


def usual_enroll_samples(owners: Array, roles: Array) -> int:
    """Return from how many samples people enroll if the user does not say.

    Args:
        owners: the number of the person in each sample.
        roles: for each sample, "enroll", "probe" or "".

    Returns:
        With roles, the commonest number of samples that a person has in the role `enroll`. Without them, half of the
        median person's samples, up to five. People who have a single sample do not count towards that median.
    """
    if (roles != "").any():
        counts = np.unique_counts(owners[roles == "enroll"]).counts
        if not len(counts):
            raise FaceveilError("no row has the role 'enroll': mark some, or remove the role column")
        return int(np.bincount(counts).argmax())
    counts = np.bincount(owners)
    counts = counts[counts > 1]
    return min(int(np.median(counts) // 2), USUAL_ENROLL_SAMPLES) if len(counts) else 1


def rows_by_person(owners: Array) -> list[Array]:
    """Return a list that holds, at each person's number, the rows of `owners` that have this number."""
    return np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])


def rehearsals_by_halves(
    owners: Array, rows: Array, enroll_samples: int, seed: tuple[Hashable, ...], repeat: int = 0
) -> tuple[Split, ...]:
    """Return two rehearsals, each of which fits on one half of some people and tries the other half.

    Args:
        owners: the number of the person in each sample of the data set.
        rows: the samples that the rehearsals may use.
        enroll_samples: from how many samples each person enrolls.
        seed: the labels that seed the halves and the cohorts.
        repeat: the number of the split that is rehearsed.

    Returns:
        The two rehearsals, or none if either half has fewer than two people who can enroll.
    """
    rng = seeded(*seed, "rehearsals")
    people = [rng.permutation(rows[places]) for places in rows_by_person(owners[rows]) if len(places)]
    rng.shuffle(people)
    # The halves take people in turn, so this order shares out evenly those who have a sample left to probe with.
    people.sort(key=lambda samples: min(len(samples), enroll_samples + 1), reverse=True)
    rehearsals = []
    for tried, fitted in ((people[0::2], people[1::2]), (people[1::2], people[0::2])):
        enrolling = [samples for samples in tried if len(samples) >= enroll_samples][: MAX_REHEARSED_PEOPLE // 2]
        if len(enrolling) < MIN_PEOPLE:
            return ()
        enroll_rows = np.array([samples[:enroll_samples] for samples in enrolling])
        probe_rows = np.concatenate([samples[enroll_samples:][:MAX_REHEARSED_PROBES] for samples in enrolling])
        if len(enrolling) * len(probe_rows) < FEW_COMPARISONS:
            probe_rows = np.append(probe_rows, enroll_rows)  # An enrollment sample is an impostor to everyone else.
        cohort = Cohort(NO_VECTORS, owners, enroll_rows, probe_rows, seed)
        rehearsals.append(Split(repeat, np.concatenate(fitted), cohort))
    return tuple(rehearsals)


def _rehearsals_within(everyone: Cohort, repeat: int) -> tuple[Split, ...]:
    """Return the rehearsals of the paper's protocol, which has no other people to rehearse on.

    Each person's last enrollment sample is left out of the fit, and serves as a probe.
    """
    rows = everyone.enroll_rows
    if rows.shape[1] == 1:
        return rehearsals_by_halves(everyone.owners, rows.ravel(), 1, everyone.seed, repeat)
    cohort = replace(everyone, enroll_rows=rows[:, :-1], probe_rows=rows[:, -1])
    return (Split(repeat, cohort.enroll_rows.ravel(), cohort.at_most(MAX_REHEARSED_PEOPLE)),)
