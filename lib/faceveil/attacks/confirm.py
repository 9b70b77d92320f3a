"""Rates in bulk come from `simulate`. This checks them against records that use the real cryptography."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import take

CONFIRMED_VICTIMS = 4


def confirm_simulation(trial: Trial) -> Iterator[Outcome]:
    """For a few victims, a probe of their own and a stranger's: whether the real score is exactly the simulated one."""
    scheme: Any = trial.scheme
    victims, agreements = trial.victims, []
    for index, person in enumerate(victims.people[:CONFIRMED_VICTIMS]):
        own, victim = victims.probe_owners == person, slice(index, index + 1)
        probes = np.vstack([victims.probes[own][:1], victims.probes[~own][:1]])
        real = scheme.distance(take(trial.stolen, victim), probes)
        agreements.append(np.array_equal(real, scheme.simulate(victims.enrolled[victim], probes, trial.rng("confirm"))))
    yield Outcome("database", "real_records", "stolen", "equal_to_simulation", np.array(agreements))
