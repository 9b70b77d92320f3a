"""What a group's scores show about a store's error rates, and how strict it therefore has to be."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceveil.core.forecast import Measured
from faceveil.core.intervals import intervals
from faceveil.core.metrics import Estimate
from faceveil.core.scores import Scores

MARGIN = 2  # how far below the target a measured FMR must lie, where the people are too few to bound it


@dataclass(frozen=True)
class Evidence:
    scores: Scores

    def fmr_bound(self, threshold: float) -> float:
        """Return the FMR that the true one at this threshold lies below, with 95% confidence."""
        return intervals(self.scores, threshold, tail=0.05)["fmr"].high

    @cached_property
    def lowest_bound(self) -> float:
        """The bound that these people would give if there were no false match at all."""
        return self.fmr_bound(self.scores.distance.min() - 1)

    def keeps_to(self, fmr: float, threshold: float) -> bool:
        """Return whether the threshold keeps to the target FMR.

        Usually the bound must lie below the target. Among few people that would allow hardly any false match, and so
        reject most owners. There the measured FMR must lie below the target by `MARGIN` instead.
        """
        measured = self.scores.rates(threshold).fmr
        if measured > fmr:
            return False
        if self.lowest_bound * MARGIN > fmr:
            return measured * MARGIN <= fmr
        return self.fmr_bound(threshold) <= fmr

    def highest_threshold(self, fmr: float) -> float:
        """Return the most lenient threshold that keeps to the target FMR."""
        impostor = np.sort(self.scores.impostor)
        candidates = np.nextafter(impostor[: int(fmr * len(impostor)) + 1], -np.inf)
        first_too_high = bisect_left(candidates, True, key=lambda threshold: not self.keeps_to(fmr, threshold))
        return float(candidates[max(first_too_high - 1, 0)])

    def measured(self, where: str, enroll_samples: int, threshold: float) -> Measured:
        """Return the error rates at this threshold, with intervals for another group of the same size."""
        rates = self.scores.rates(threshold)
        limits = intervals(self.scores, threshold, variance_factor=2)  # that group varies as much as this one does
        return Measured(
            where, enroll_samples, Estimate(rates.fnmr, *limits["fnmr"]), Estimate(rates.fmr, *limits["fmr"])
        )
