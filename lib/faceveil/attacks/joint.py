"""Attacks that can solve for one face from its records in several systems at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.random import Generator

from faceveil.attacks.base import Attack, Experiment
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array
from faceveil.schemes import Records


def inversions(solve: Callable[[Any, Sequence[Records], Knowledge, Generator], Array]) -> tuple[Attack, Experiment]:
    """Return `inversion`, which has one system's records, and `joint_inversion`, which has three systems'.

    `solve` is like an attack's function, but gets a list with each system's records and tokens. All the systems have
    enrolled the same photos.
    """

    def invert(scheme: Any, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
        return solve(scheme, [records], knowledge, rng)

    def invert_jointly(trial: Trial) -> Iterator[Outcome]:
        systems = [trial.exposed("full_disclosure", cohort) for cohort in (trial.victims, *trial.other_systems)]
        faces = solve(trial.scheme, systems, trial.knowledge, trial.rng("joint inversion"))
        return trial.judge("full_disclosure", "joint_inversion", faces)

    return Attack("inversion", "full_disclosure", invert), Experiment(invert_jointly)
