"""Measure what it costs to open the lock on every trait, for a thief who has none of the traits or one of them."""

from collections.abc import Iterator

from faceveil.attacks import lock
from faceveil.attacks.base import Experiment
from faceveil.attacks.guessing import guessing_outcomes
from faceveil.attacks.lock_costs import Thief
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.traits import HOLDER
from faceveil.attacks.trial import Trial
from faceveil.schemes.trait_lock import TraitLock

STRANGERS = 200


def guess(trial: Trial[TraitLock]) -> Iterator[Outcome]:
    """Yield what it costs a thief who has no trait to open each victim's lock, and what they get from that."""
    thief = Thief(trial.scheme, trial.victims, trial.outsiders)
    costs = thief.enumeration_costs(trial.scheme, trial.rng("enumeration"))
    yield from guessing_outcomes(trial, "enumeration", costs, lock.opened_faces(trial))


def guess_with_one_trait(trial: Trial[TraitLock]) -> Iterator[Outcome]:
    """Yield what is left of the lock for a thief who has one trait: its cost, and the strangers whom it accepts.

    The thief is granted the very samples that were enrolled, and so knows all the codes of that trait.
    """
    strangers = trial.knowledge.some_faces(STRANGERS, trial.rng("strangers"))
    for held, remainder in trial.scheme.remainders().items():
        costs = Thief(remainder, trial.victims).enumeration_costs(remainder, trial.rng("enumeration", held))
        yield Outcome("database", HOLDER, held, "log2_hashes", costs, basis="estimated")
        rejected = remainder.simulate(trial.victims.enrolled, strangers, trial.rng("remainder", held))
        yield Outcome("scores_only", HOLDER, held, "remainder_fmr", 1 - rejected.mean(1), basis="simulated")


ATTACKS = [Experiment(guess, guesses=True), Experiment(guess_with_one_trait), Experiment(lock.confirm_rates)]
