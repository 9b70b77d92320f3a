"""Who is background, who is enrolled, and which samples are probes."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, at_most, seeded, take
from faceveil.core.errors import FaceveilError
from faceveil.data import Samples
from faceveil.workbook.params import EMBEDDED, Params

USUAL_ENROLL_SAMPLES = 5
MIN_PEOPLE = 2
MAX_BACKGROUND_ENROLLED = 500


@dataclass(frozen=True)
class Cohort:
    """People who enroll, and the probes that are compared with them. Rows index `vectors` and `owners`."""

    vectors: Array
    owners: Array
    enroll_rows: Array  # people x samples
    probe_rows: Array
    seed: tuple[Hashable, ...] = ()
    generators: Arrays = field(default_factory=dict)  # the trained GANs, where the workbook has saved them

    def __len__(self) -> int:
        return len(self.enroll_rows)

    @property
    def people(self) -> Array:
        return self.owners[self.enroll_rows[:, 0]]

    @property
    def enrolled(self) -> Array:
        return self.vectors[self.enroll_rows].astype(float)

    @property
    def probes(self) -> Array:
        return self.vectors[self.probe_rows].astype(float)

    @property
    def probe_owners(self) -> Array:
        return self.owners[self.probe_rows]

    @property
    def samples(self) -> Array:
        rows = np.r_[self.enroll_rows.ravel(), self.probe_rows]
        return self.vectors[rows[np.argsort(self.owners[rows], kind="stable")]].astype(float)

    def rngs(self, purpose: str = "enroll") -> list[Generator]:
        return [seeded(*self.seed, purpose, person) for person in self.people]

    def only(self, index: slice | Array) -> Self:
        """Some of the people, with their own probes."""
        own = np.isin(self.probe_owners, self.people[index])
        return replace(
            self,
            enroll_rows=self.enroll_rows[index],
            probe_rows=self.probe_rows[own],
            generators=take(self.generators, index),
        )

    def at_most(self, limit: int) -> Self:
        return self if len(self) <= limit else self.only(at_most(limit, len(self), seeded(*self.seed, "sample")))

    def renewed(self) -> Self:
        """Those who have enough probes to enroll a second time, from different photos."""
        size = self.enroll_rows.shape[1]
        photos = [self.probe_rows[self.probe_owners == person][:size] for person in self.people]
        rows = np.array([rows for rows in photos if len(rows) == size], dtype=int).reshape(-1, size)
        return replace(self, enroll_rows=rows, seed=(*self.seed, "renewed"), generators={})


@dataclass(frozen=True)
class Split:
    """One random split. Nothing is ever fitted on an evaluation probe."""

    repeat: int
    fit_rows: Array  # all that features and schemes are fitted on
    background: Cohort  # those same samples as people, to choose sizes and thresholds on
    evaluation: Cohort

    @property
    def fitting_vectors(self) -> Array:
        return self.evaluation.vectors[self.fit_rows].astype(float)

    def with_vectors(self, features: str, vectors: Array) -> Self:
        def filled(cohort: Cohort) -> Cohort:
            return replace(cohort, vectors=vectors, seed=(*cohort.seed, features))

        return replace(self, background=filled(self.background), evaluation=filled(self.evaluation))

    def victims_and_attackers_faces(self, max_victims: int) -> tuple[Cohort, Array]:
        """Whom to attack, and the faces of other people, from which an attacker may learn."""
        people = self.evaluation
        if not np.isin(people.people, people.owners[self.fit_rows]).any():
            return people.at_most(max_victims), self.fitting_vectors
        order = seeded(*people.seed, "victims").permutation(len(people))
        victims, others = (np.sort(half) for half in np.array_split(order, 2))
        return people.only(victims).at_most(max_victims), people.only(others).samples


def choose_protocol(samples: Samples, params: Params) -> Params:
    """Settle `protocol`, `enroll_samples` and `repeats` for these samples."""
    evaluated = ~samples.used["background"]
    roles, people = samples.used["role"][evaluated], samples.people[evaluated]
    if params.background and params.protocol == "paper":
        raise FaceveilError("protocol 'paper' fits on the evaluated people: leave out either it or background")
    protocol, has_roles = params.protocol, (roles != "").any()
    if protocol == "auto":
        protocol = "paper" if (params.data == EMBEDDED or has_roles) and not params.background else "disjoint"
    if has_roles:
        counts = np.unique(people[roles == "enroll"], return_counts=True)[1]
        if not len(counts):
            raise FaceveilError("no row has the role 'enroll': mark some, or remove the role column")
        size = int(np.bincount(counts).argmax())
        # With roles, only the choice of background people is left to chance.
        repeats = params.repeats if protocol == "disjoint" and not params.background else 1
    else:
        counts = np.bincount(people)
        size = int(np.median(counts[counts > 1]) // 2) if (counts > 1).any() else 1
        size, repeats = min(size, USUAL_ENROLL_SAMPLES), params.repeats
    return params.updated(protocol=protocol, enroll_samples=params.enroll_samples or size, repeats=repeats)


def can_enroll(samples: Samples, params: Params) -> Array:
    """For each person, whether there are enough samples to enroll and to probe."""
    return np.array([len(_divide(rows, samples, params)[0]) > 0 for rows in _rows_by_person(samples)])


def surplus_rows(samples: Samples, params: Params) -> Array:
    """Rows with the role `enroll` beyond `enroll_samples`: everyone enrolls from the same number."""
    marked = (rows[samples.used["role"][rows] == "enroll"] for rows in _rows_by_person(samples))
    return np.concatenate([rows[params.enroll_samples :] for rows in marked])


def make_split(samples: Samples, params: Params, repeat: int) -> Split:
    by_person = _rows_by_person(samples)
    divided = [
        _divide(seeded(params.seed, "samples", repeat, person).permutation(rows), samples, params)
        for person, rows in enumerate(by_person)
    ]
    able = np.array([len(enroll) > 0 for enroll, _ in divided])
    apart = np.array([samples.used["background"][rows[0]] for rows in by_person])
    _check_people(able, apart, params)

    def cohort(people: Array) -> Cohort:
        enroll = np.array([divided[person][0] for person in people if able[person]])
        probes = np.concatenate([divided[person][1] for person in people])
        return Cohort(samples.values, samples.people, enroll, probes, (params.seed, repeat))

    if params.protocol == "paper":
        everyone = cohort(np.arange(len(able)))
        rows = everyone.enroll_rows
        # There are no other people, so one enrollment sample stands in for a probe.
        held_out = (rows[:, :-1], rows[:, -1]) if rows.shape[1] > 1 else (rows, rows[:, 0])
        background = replace(everyone, enroll_rows=held_out[0], probe_rows=held_out[1])
        return Split(repeat, rows.ravel(), background.at_most(MAX_BACKGROUND_ENROLLED), everyone)

    if not params.background:
        for kind in (able, ~able):
            shuffled = seeded(params.seed, "people", repeat).permutation(np.flatnonzero(kind))
            apart[shuffled[: len(shuffled) // 2]] = True
    background = cohort(np.flatnonzero(apart)).at_most(MAX_BACKGROUND_ENROLLED)
    fit_rows = np.concatenate([by_person[person] for person in np.flatnonzero(apart)])
    return Split(repeat, fit_rows, background, cohort(np.flatnonzero(~apart)))


def _rows_by_person(samples: Samples) -> list[Array]:
    order = np.argsort(samples.people, kind="stable")
    return np.split(order, np.cumsum(np.bincount(samples.people))[:-1])


def _divide(rows: Array, samples: Samples, params: Params) -> tuple[Array, Array]:
    """A person's rows for enrollment and as probes. Whoever has too few only probes, as an impostor."""
    size, roles = params.enroll_samples or 0, samples.used["role"][rows]
    if roles[0]:
        enroll, probes = np.sort(rows[roles == "enroll"])[:size], np.sort(rows[roles == "probe"])
        return (enroll if len(enroll) == size and len(probes) else rows[:0]), probes
    return (rows[:size], rows[size:]) if len(rows) > size else (rows[:0], rows)


def _check_people(able: Array, apart: Array, params: Params) -> None:
    sets = {"data": able[~apart], "background": able[apart]} if params.background else {"data": able}
    needed = MIN_PEOPLE * (1 if params.background else 2)
    for name, enough in sets.items():
        if enough.sum() < needed:
            raise FaceveilError(
                f"{name} needs at least {needed} people with more than enroll_samples = {params.enroll_samples} "
                f"samples each, and has {enough.sum()} (of {len(enough)} people): add samples, or lower enroll_samples"
            )


def describe_protocol(samples: Samples, params: Params) -> str:
    split = make_split(samples, params, 0)
    fitted_on = (
        "everyone's enrollment samples, so the extractor has seen both the victims and the attacker's background"
        if params.protocol == "paper"
        else f"{len(np.unique(samples.people[split.fit_rows]))} background people, who are never evaluated"
    )
    chosen = "as the roles in the file say" if samples.used["role"][0] else "at random"
    if surplus := len(surplus_rows(samples, params)):
        chosen += f" ({surplus} further enroll rows are left out)"
    return (
        f"The protocol is '{params.protocol}', over {params.repeats} split{'s' * (params.repeats > 1)}. In the first, "
        f"{len(split.evaluation)} people enroll from {params.enroll_samples} samples, chosen {chosen}, and "
        f"{len(split.evaluation.probe_rows):,} other samples are probes. Everything is fitted on {fitted_on}."
    )
