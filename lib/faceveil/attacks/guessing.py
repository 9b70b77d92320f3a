"""One budget for every attack that has to guess, so that no scheme looks safer for having been tried less."""

from collections.abc import Iterator

import numpy as np

from faceveil.attacks.outcome import OPENED, Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array

LOG2_BUDGET = 32  # A thief of the database is granted 2 to the power of this many guesses for each record.


def guessing_outcomes(trial: Trial, attack: str, log2_costs: Array, faces: Array) -> Iterator[Outcome]:
    """Yield what a thief achieves who opens every record whose cost is within the budget.

    Args:
        trial: the trial that is judged.
        attack: the name that the outcomes are listed under.
        log2_costs: for each victim, log2 of the guesses that their record is estimated to cost.
        faces: victims x features, the face that each record gives away once it is open.
    """
    opened = log2_costs <= LOG2_BUDGET
    yield Outcome("database", attack, "stolen", "log2_hashes", log2_costs, basis="estimated")
    yield Outcome("database", attack, "unprotected", "opened_inversion_cosine", trial.cosines(faces), basis="estimated")
    yield Outcome("database", attack, "stolen", OPENED, faces, basis="estimated")
    yield from trial.judge("database", attack, faces, reached=opened, basis="estimated")
    if trial.can_renew:  # One opened record gives a face to try on every other.
        distances = trial.cross_match(faces[trial.renewable])
        distances = np.where(opened[trial.renewable, None], distances, distances.max())
        yield Outcome("database", attack, "renewed", "opened_linkability", distances, basis="estimated")
