"""Check a scheme's `simulate`, from which its error rates come, against records that use the real cryptography."""

from collections.abc import Iterator

import numpy as np

from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import take

CONFIRMED_VICTIMS = 4


def confirm_simulation(trial: Trial) -> Iterator[Outcome]:
    """Yield, for a few victims, whether their own probe and a stranger's score exactly as they do in the simulation."""
    victims = trial.victims
    agreements = []
    for index, person in enumerate(victims.people[:CONFIRMED_VICTIMS]):
        victim = np.array([index])
        is_genuine = victims.probe_owners == person
        probes = np.vstack([victims.probes[is_genuine][:1], victims.probes[~is_genuine][:1]])
        real = trial.scheme.distance(take(trial.stolen, victim), probes)
        simulated = trial.scheme.simulate(victims.enrolled[victim], probes, trial.rng("confirm"))
        agreements.append(np.array_equal(real, simulated))
    yield Outcome("database", "real_records", "stolen", "equal_to_simulation", np.array(agreements))
