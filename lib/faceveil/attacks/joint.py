"""Attacks that solve for one face from its records in several systems at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.random import Generator

from faceveil.attacks.base import Experiment
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array
from faceveil.schemes import Records

SYSTEMS = 3


def jointly(solve: Callable[[Any, Sequence[Records], Knowledge, Generator], Array]) -> Experiment:
    """`solve` gets each system's records with their tokens. All systems enrolled the same photos."""

    def run(trial: Trial) -> Iterator[Outcome]:
        cohorts = [trial.victims, *(trial.victims.in_system(number) for number in range(1, SYSTEMS))]
        systems = [trial.exposed("full_disclosure", cohort) for cohort in cohorts]
        faces = solve(trial.scheme, systems, trial.knowledge, trial.rng("joint inversion"))
        return trial.judge("full_disclosure", "joint_inversion", faces)

    return Experiment(run)
