"""The matcher as an attacker meets it: vectors go in, and distances come out."""

from collections.abc import Callable

import numpy as np

from faceveil.core.arrays import Array, seeded, take
from faceveil.schemes.base import Records, Scheme, Simulated


class Matcher:
    """Answers for a batch of victims. Where the scheme has a token, each answer is with that victim's own."""

    def __init__(self, scheme: Scheme, samples: Array, records: Callable[[], Records]) -> None:
        self._scheme, self._samples = scheme, samples
        self._records = {} if isinstance(scheme, Simulated) else records()

    def __len__(self) -> int:
        return len(self._samples)

    def __call__(self, probes: Array) -> Array:
        """Victims x probes, for probes x features."""
        return self._distances(slice(None), probes)

    def of(self, victim: int) -> Callable[[Array], Array]:
        """The matcher of one victim, which gives one distance for each probe."""
        return lambda probes: self._distances(slice(victim, victim + 1), probes)[0]

    def _distances(self, victims: slice, probes: Array) -> Array:
        if isinstance(self._scheme, Simulated):
            return self._scheme.simulate(self._samples[victims], probes, seeded("matcher"))
        return np.asarray(self._scheme.distance(take(self._records, victims), probes), float)
