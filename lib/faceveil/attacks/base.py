"""The three things that can be aimed at a scheme. Anyone can write one and pass it in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError, unknown
from faceveil.schemes.base import SCORES_ONLY, THREATS, Records, Threat

if TYPE_CHECKING:
    from faceveil.attacks.outcome import Outcome
    from faceveil.attacks.trial import Trial


@dataclass(frozen=True)
class Attack:
    """`run(scheme, records, knowledge, rng)` returns records x features: an estimate of each enrolled face.

    `records` holds only the fields that `threat` exposes. Under `scores_only` it is `{"matcher": matcher}`.
    """

    name: str
    threat: Threat
    run: Callable[[Any, Any, Knowledge, Generator], Array]

    def __post_init__(self) -> None:
        _check(self, (*THREATS, SCORES_ONLY))


@dataclass(frozen=True)
class Linker:
    """`run(scheme, first, second)` returns first x second: distances that are small for records of one person."""

    name: str
    threat: Threat
    run: Callable[[Any, Records, Records], Array]

    def __post_init__(self) -> None:
        _check(self, THREATS)


@dataclass(frozen=True)
class Experiment:
    """`run(trial)` yields outcomes. It knows what the judge knows, so it suits estimates and checks, not attacks."""

    run: Callable[[Trial], Iterable[Outcome]]


def _check(attack: Attack | Linker, threats: tuple[Threat, ...]) -> None:
    if not isinstance(attack.name, str) or not callable(attack.run):
        raise FaceveilError(f"{type(attack).__name__} takes a name, a threat and a function, in that order")
    if attack.threat not in threats:
        raise unknown("threat", str(attack.threat), threats)
