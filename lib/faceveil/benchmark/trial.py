"""The records of one split that an attack is aimed at, and the judge of what it achieves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from faceveil.attacks import Knowledge
from faceveil.benchmark.outcomes import Operating
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.scores import enroll, score
from faceveil.core.arrays import Array, seeded, take, unit
from faceveil.core.protocols import Cohort, Split
from faceveil.core.scores import Scores
from faceveil.core.space import Space
from faceveil.schemes import Records, Scheme, Threat
from faceveil.schemes.unprotected import Unprotected
from faceveil.workbook.params import Params

VICTIM_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Trial:
    scheme: Scheme
    victims: Cohort
    knowledge: Knowledge
    scores: Scores  # of the whole evaluation, to set thresholds by
    unprotected: Scores
    fmrs: tuple[float, ...]

    @cached_property
    def renewed_victims(self) -> Cohort:
        return self.victims.renewed()

    @cached_property
    def renewable(self) -> Array:
        """Which victims have the photos for a second record."""
        return np.flatnonzero(np.isin(self.victims.people, self.renewed_victims.people))

    @cached_property
    def stolen(self) -> Records:
        return enroll(self.scheme, self.victims)

    @cached_property
    def renewed(self) -> Records:
        return enroll(self.scheme, self.renewed_victims)

    def again(self, number: int) -> Cohort:
        """The victims in another system, with the same photos and fresh keys."""
        return replace(self.victims, seed=(*self.victims.seed, "system", number), generators={})

    def exposed(self, threat: Threat, records: Records, cohort: Cohort) -> Records:
        """Only what this attacker sees. Keys that enrollment discards are drawn again for full disclosure."""
        names: Any = self.scheme.exposes.get(threat, set())
        seen = {name: field for name, field in records.items() if name in names}
        if "key" in names and "key" not in seen and hasattr(self.scheme, "keys"):
            seen["key"] = self.scheme.keys(cohort.enrolled, cohort.rngs())
        return seen

    def rng(self, *purpose: object) -> Generator:
        return seeded(*self.victims.seed, "attack", *purpose)

    def operating_points(self, target: str = "stolen") -> list[Operating]:
        scores = self.unprotected if target == "unprotected" else self.scores
        fixed = None if target == "unprotected" else self.scheme.fixed_threshold
        targets = [(scores.threshold(fmr), fmr) for fmr in self.fmrs] if fixed is None else [(fixed, np.nan)]
        return [Operating(threshold, fmr, *scores.rates(threshold)) for threshold, fmr in targets]

    def cosines(self, estimates: Array) -> Array:
        """Between each estimate and the victim's mean enrollment vector, both centred on the background mean."""
        return np.vecdot(*(unit(side - self.knowledge.mean) for side in (estimates, self.victims.enrolled.mean(1))))

    def distances(self, target: str, estimates: Array) -> Array:
        """Victims x attacks: each estimate, made a valid feature vector, against its own victim's record."""
        forgeries = self.knowledge.space.nearest(estimates)
        if target == "unprotected":
            return np.linalg.norm(forgeries - self.victims.enrolled.mean(1, keepdims=True), axis=-1)
        records, forgeries = (
            (self.stolen, forgeries) if target == "stolen" else (self.renewed, forgeries[self.renewable])
        )
        return np.vstack([self.scheme.distance(take(records, slice(i, i + 1)), own) for i, own in enumerate(forgeries)])


def make_trial(recognition: Recognition, split: Split, space: Space, params: Params) -> Trial:
    fitting = max(2, VICTIM_BYTES // int(recognition.mean("record_bytes")))
    victims, faces = split.victims_and_attackers_faces(min(params.max_victims, fitting))
    return Trial(
        recognition.scheme(split, params),
        victims,
        Knowledge(faces, space, params.device),
        recognition.scores(split.repeat),
        score(Unprotected(), split.evaluation, max_comparisons=params.max_comparisons),
        tuple(params.attack_fmrs),
    )
