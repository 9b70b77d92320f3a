"""The records of one split that attacks are aimed at, and the judge of what they achieve."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.matcher import Matcher
from faceveil.attacks.outcome import ESTIMATES, OperatingPoint, Outcome
from faceveil.core.arrays import Array, concatenate, seeded, take, unit
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.scores import Scores
from faceveil.schemes.base import KEY, SCORES_ONLY, THREATS, Keyed, Records, Scheme, Simulated, Threat
from faceveil.schemes.scoring import enroll

TARGETS = ("stolen", "renewed", "unprotected")


@dataclass(frozen=True)
class Trial:
    scheme: Scheme
    victims: Cohort
    knowledge: Knowledge
    scores: Scores  # of the whole evaluation, to set thresholds by
    unprotected: Scores
    fmrs: tuple[float, ...]
    repeat: int = 0

    def records(self, cohort: Cohort) -> Records:
        """Each cohort is enrolled once, however many attacks look at it."""
        key = (cohort.seed, cohort.enroll_rows.tobytes(), id(cohort.vectors))
        if key not in self._enrolled:
            self._enrolled[key] = enroll(self.scheme, cohort)
        return self._enrolled[key]

    @property
    def stolen(self) -> Records:
        return self.records(self.victims)

    @cached_property
    def renewed_victims(self) -> Cohort:
        return self.victims.renewed()

    @cached_property
    def renewable(self) -> Array:
        """Which victims have the photos for a second record."""
        return np.flatnonzero(np.isin(self.victims.people, self.renewed_victims.people))

    @property
    def renewed(self) -> Records:
        return self.records(self.renewed_victims)

    @property
    def matcher_threat(self) -> Threat:
        return matcher_threat(self.scheme)

    def rng(self, *purpose: object) -> Generator:
        return seeded(*self.victims.seed, "attack", *purpose)

    def exposed(self, threat: Threat, cohort: Cohort | None = None) -> dict[str, Any]:
        """Only what this attacker sees, of the stolen records or of those of another cohort."""
        people = self.victims if cohort is None else cohort
        if threat == SCORES_ONLY:
            return {"matcher": Matcher(self.scheme, people.enrolled, lambda: self.records(people))}
        names = self.scheme.exposes[threat]
        seen = {name: field.copy() for name, field in self.records(people).items() if name in names}
        if KEY in names and KEY not in seen and isinstance(self.scheme, Keyed):
            seen[KEY] = self.scheme.keys(people.enrolled, people.rngs())
        return seen

    def estimates(self, attack: Attack, *cohorts: Cohort) -> Array:
        """Records x features: what an attack makes of the stolen records, or of those of other cohorts in a row."""
        if attack.threat == SCORES_ONLY and len(cohorts) > 1:
            return np.vstack([self.estimates(attack, cohort) for cohort in cohorts])
        views = [self.exposed(attack.threat, cohort) for cohort in cohorts or [self.victims]]
        rng = self.rng(attack.name)  # the same under each threat, so that keys which it draws are drawn once
        seen = concatenate(views) if len(views) > 1 else views[0]
        try:
            found = np.asarray(attack.run(self.scheme, seen, self.knowledge, rng), float)
        except KeyError as error:
            if error.args[0] not in self.scheme.exposes[THREATS[-1]]:
                raise
            raise FaceveilError(
                f"attack {attack.name!r} reads {error}, which {attack.threat} does not see: give it a stronger threat"
            ) from None
        wanted = (sum(map(len, cohorts or [self.victims])), self.victims.vectors.shape[1])
        if not np.isfinite(found).all():
            raise FaceveilError(f"attack {attack.name!r} returned NaN or infinity: return any face where it fails")
        if found.shape != wanted:
            raise FaceveilError(
                f"attack {attack.name!r} returned the shape {found.shape}: it must return one feature vector "
                f"for each record, here {wanted}"
            )
        return found

    def judge(
        self,
        threat: str,
        attack: str,
        estimates: Array,
        *,
        targets: tuple[str, ...] = TARGETS,
        reached: Array | None = None,
        basis: str = "executed",
    ) -> Iterator[Outcome]:
        """How near estimates lie to the faces, and where they pass as forgeries. Only those `reached` count."""
        counts = np.ones(len(estimates), bool) if reached is None else reached
        cosines, of_strangers = self.cosines(estimates) * counts, self.cosines(np.roll(estimates, 1, axis=0)) * counts
        yield Outcome(threat, attack, "stolen", ESTIMATES, np.where(counts[:, None], estimates, self.knowledge.mean))
        yield Outcome(threat, attack, "unprotected", "inversion_cosine", cosines, basis=basis)
        yield Outcome(
            threat, attack, "unprotected", "unsigned_cosine", abs(cosines), basis=basis, control=abs(of_strangers)
        )
        for target in targets:
            among = self.renewable if target == "renewed" else np.arange(len(estimates))
            if not len(among):
                continue
            is_simulated = basis == "executed" and target != "unprotected" and isinstance(self.scheme, Simulated)
            distances, left_out = self.distances(target, estimates), len(estimates) - len(among)
            for point in self.operating_points(target):
                accepted = (distances <= point.threshold) & counts[among]
                how = "simulated" if is_simulated else basis
                yield Outcome(threat, attack, target, "attack_success", accepted, point, left_out, how)

    def cosines(self, estimates: Array) -> Array:
        """Between each estimate and the victim's mean enrollment vector, both centred on the attacker's mean face."""
        centre = self.knowledge.mean
        return np.vecdot(unit(estimates - centre), unit(self.victims.enrolled.mean(1) - centre))

    def distances(self, target: str, estimates: Array) -> Array:
        """Of each estimate, made a valid feature vector, from its own victim's record."""
        forgeries = self.knowledge.space.nearest(estimates)
        if target == "unprotected":
            return np.linalg.norm(forgeries - self.victims.enrolled.mean(1), axis=-1)
        cohort = self.victims
        if target == "renewed":
            cohort, forgeries = self.renewed_victims, forgeries[self.renewable]
        if isinstance(self.scheme, Simulated):
            return self.scheme.simulate(cohort.enrolled, forgeries, self.rng("judge", target)).diagonal()
        records = self.records(cohort)
        distances = [self.scheme.distance(take(records, slice(i, i + 1)), own[None]) for i, own in enumerate(forgeries)]
        return np.ravel(distances)

    def operating_points(self, target: str = "stolen") -> list[OperatingPoint]:
        """One for each FMR that was asked for, or the only one of a scheme that just accepts or rejects."""
        return self._points[target == "unprotected"]

    @cached_property
    def _points(self) -> dict[bool, list[OperatingPoint]]:
        def points(scores: Scores, fixed: float | None) -> list[OperatingPoint]:
            # Where distances tie, the threshold for a low FMR can reject everyone, which would pass for security.
            wanted = [(max(scores.threshold(fmr), scores.distance.min()), fmr) for fmr in self.fmrs]
            wanted = wanted if fixed is None else [(fixed, np.nan)]
            return [OperatingPoint(threshold, fmr, *scores.rates(threshold)) for threshold, fmr in wanted]

        return {False: points(self.scores, self.scheme.fixed_threshold), True: points(self.unprotected, None)}

    @cached_property
    def _enrolled(self) -> dict[tuple[Any, ...], Records]:
        return {}


def matcher_threat(scheme: Scheme) -> Threat:
    """The weakest thief who has the whole record, and so can run the matcher at home."""
    discarded = {KEY} if isinstance(scheme, Keyed) else set()
    needed = set(scheme.exposes[THREATS[-1]]) - discarded
    return next(threat for threat in THREATS if needed <= set(scheme.exposes[threat]))
