"""One budget for every attack that has to guess, so that no scheme looks safer for having been tried less."""

from collections.abc import Iterator

import numpy as np

from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array

LOG2_BUDGET = 32  # the guesses that a thief of the database is granted for each record


def guessing_outcomes(trial: Trial, attack: str, log2_costs: Array, faces: Array) -> Iterator[Outcome]:
    """From each victim's estimated cost, and the face that their record gives once it is open (victims x features)."""
    opened = log2_costs <= LOG2_BUDGET
    yield Outcome("database", attack, "stolen", "log2_hashes", log2_costs, basis="estimated")
    yield Outcome("database", attack, "unprotected", "opened_inversion_cosine", trial.cosines(faces), basis="estimated")
    yield from trial.judge("database", attack, faces, reached=opened, basis="estimated")
    if len(trial.renewable) > 1:  # one opened record gives a face to try on every other
        matcher = trial.exposed("scores_only", trial.renewed_victims)["matcher"]
        distances = matcher(trial.knowledge.space.nearest(faces[trial.renewable])).T
        distances = np.where(opened[trial.renewable, None], distances, distances.max())
        yield Outcome("database", attack, "renewed", "opened_linkability", distances, basis="estimated")
