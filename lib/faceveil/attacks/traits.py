"""What a fused record gives away of each trait, and what a thief achieves who already has one of the traits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faceveil.attacks import generic
from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.attacks.matcher import Matcher
from faceveil.attacks.outcome import CHANCE, ESTIMATES, OPENED, SEVERAL_RECORDS, Outcome
from faceveil.attacks.trial import Trial, matcher_threat
from faceveil.core.arrays import Array, unit
from faceveil.core.space import Trait
from faceveil.schemes.base import SCORES_ONLY, Simulated

HOLDER = "one_trait"  # The thief who holds one true trait is listed as the attack of this name.
TRIES = 10  # With so many strangers' samples does that thief try each record.


def trait_leaks(trial: Trial, outcomes: Sequence[Outcome], truths: Mapping[str, Array]) -> Iterator[Outcome]:
    """Yield how well each attack's estimates recover each trait. The outcomes' `target` is that trait's name.

    Args:
        trial: the victims and their fused records.
        outcomes: what the attacks achieved, among which are their estimates.
        truths: for each trait, victims x its features: the mean of the enrollment samples, less the trait's centre.
            Unlike the fused vectors, these hold a trait even if it has no weight.
    """
    for outcome in outcomes:
        if outcome.metric == ESTIMATES:
            for trait in trial.knowledge.space.traits:
                estimates = (outcome.values - trial.knowledge.mean)[:, trait.columns]
                cosines, of_strangers = _cosines(estimates, truths[trait.name])
                yield outcome._replace(
                    target=trait.name, metric="unsigned_cosine", values=cosines, control=of_strangers
                )


def hold_one_trait(trial: Trial, outcomes: Sequence[Outcome], truths: Mapping[str, Array]) -> Iterator[Outcome]:
    """Yield how often a thief who has one true trait gets in, and how much of the others they then get from the record.

    The thief has another sample of that trait than the enrolled ones, such as a public photo, and takes the other
    traits from strangers. The outcomes' `target` is the trait that is held. The arguments are those of `trait_leaks`.
    """
    matcher = trial.exposed(SCORES_ONLY)["matcher"]
    point = trial.operating_points()[0]
    basis = "simulated" if isinstance(trial.scheme, Simulated) else "executed"
    own_samples = trial.victims.vectors[trial.victims.first_probe_rows].astype(float)
    tries = trial.knowledge.some_faces(TRIES, trial.rng("strangers"))
    by_luck = (matcher(tries) <= point.threshold).mean(1)

    for held in trial.knowledge.space.traits:
        holding = Holding(matcher, held, own_samples)
        accepted = holding(tries) <= point.threshold
        rates = accepted.mean(1)
        yield Outcome(SCORES_ONLY, HOLDER, held.name, "one_trait_success", rates, point, basis=basis, control=by_luck)
        yield _without_protection(trial, holding, tries)
        yield _recovery_of_others(trial, held, _estimates_of_holder(trial, outcomes, holding, accepted.any(1)), truths)


@dataclass(frozen=True)
class Holding:
    """A `Matcher` in whose every probe the trait `held` is the victim's own, from victims x features of `samples`."""

    matcher: Matcher
    held: Trait
    samples: Array

    def probes(self, victim: int, others: Array) -> Array:
        """Return probes x features, with the held trait from one victim and all else from `others`."""
        probes = others.copy()
        probes[:, self.held.columns] = self.samples[victim, self.held.columns]
        return probes

    def of(self, victim: int) -> Callable[[Array], Array]:
        return lambda others: self.matcher.of(victim)(self.probes(victim, others))

    def __call__(self, others: Array) -> Array:
        return np.array([self.of(victim)(others) for victim in range(len(self.matcher))])


def _without_protection(trial: Trial, holding: Holding, tries: Array) -> Outcome:
    """Return the share of the thief's tries x features that each victim's unprotected fused vector accepts."""
    point = trial.operating_points("unprotected")[0]
    rates = []
    for victim, face in enumerate(trial.faces):
        distances = np.linalg.norm(holding.probes(victim, tries) - face, axis=1)
        rates.append(np.mean(distances <= point.threshold))
    return Outcome(SCORES_ONLY, HOLDER, holding.held.name, "unprotected_one_trait_success", np.array(rates), point)


def _recovery_of_others(trial: Trial, held: Trait, candidates: list[Array], truths: Mapping[str, Array]) -> Outcome:
    """Return how near the best of the `candidates`, each victims x features, comes to the traits that are not held."""
    others = [trait for trait in trial.knowledge.space.traits if trait != held]
    truth = np.hstack([unit(truths[trait.name]) for trait in others])
    judged = []
    for estimates in candidates:
        centred = estimates - trial.knowledge.mean
        judged.append(_cosines(np.hstack([unit(centred[:, trait.columns]) for trait in others]), truth))
    best, of_strangers = np.max(judged, axis=0)
    return Outcome(matcher_threat(trial.scheme), HOLDER, held.name, "other_traits_cosine", best, control=of_strangers)


def _estimates_of_holder(trial: Trial, outcomes: Sequence[Outcome], holding: Holding, got_in: Array) -> list[Array]:
    """Return the estimates of all attacks on one record, and those that the held trait allows besides.

    `got_in` says for each victim whether one of the thief's tries was accepted.
    """
    estimates = [
        outcome.values
        for outcome in outcomes
        if outcome.metric == ESTIMATES and outcome.attack not in (CHANCE, *SEVERAL_RECORDS)
    ]
    if trial.scheme.fixed_threshold is None:
        seen: Any = {"matcher": holding}
        return [*estimates, generic.climb(trial.scheme, seen, trial.knowledge, trial.rng(HOLDER))]

    # A thief who runs the matcher at home may also leave the other traits blank, which misleads it less.
    is_open = got_in | (holding(trial.knowledge.mean[None])[:, 0] <= trial.scheme.fixed_threshold)
    for outcome in outcomes:
        if (outcome.attack, outcome.target, outcome.metric) == (HOLDER, holding.held.name, "log2_hashes"):
            is_open |= outcome.values <= LOG2_BUDGET
    opened = [outcome.values for outcome in outcomes if outcome.metric == OPENED]
    return estimates + [np.where(is_open[:, None], faces, trial.knowledge.mean) for faces in opened]


def _cosines(estimates: Array, truths: Array) -> tuple[Array, Array]:
    """Return each estimate's unsigned cosine with its own victim's vector, and then with another victim's."""
    estimates = unit(estimates)
    truths = unit(truths)
    return abs(np.vecdot(estimates, truths)), abs(np.vecdot(np.roll(estimates, 1, axis=0), truths))
