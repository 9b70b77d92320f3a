"""The matcher as an attacker meets it: vectors go in, and distances come out."""

from collections.abc import Callable, Mapping

import numpy as np

from faceveil.core.arrays import Array, seeded, take
from faceveil.schemes.base import Records, Scheme, Simulated

type Scored = Mapping[str, Matcher]  # This is what the threat `scores_only` sees in place of records.


class Matcher:
    """The matcher of a batch of victims. If the scheme has a token, each probe comes with that victim's own.

    Args:
        scheme: the fitted scheme.
        samples: victims x samples x features, from which they enrolled.
        records: a function that enrolls them. It is not called if the scheme can simulate its answers.
    """

    def __init__(self, scheme: Scheme, samples: Array, records: Callable[[], Records]) -> None:
        self._scheme = scheme
        self._samples = samples
        self._records = {} if isinstance(scheme, Simulated) else records()

    def __len__(self) -> int:
        return len(self._samples)

    def __call__(self, probes: Array) -> Array:
        """Return victims x probes of distances, for probes x features."""
        return self._distances(slice(None), probes)

    def of(self, victim: int) -> Callable[[Array], Array]:
        """Return the matcher of one victim, which gives one distance for each probe."""
        return lambda probes: self._distances(slice(victim, victim + 1), probes)[0]

    def _distances(self, victims: slice, probes: Array) -> Array:
        if isinstance(self._scheme, Simulated):
            return self._scheme.simulate(self._samples[victims], probes, seeded("matcher"))
        return np.asarray(self._scheme.distance(take(self._records, victims), probes), float)
