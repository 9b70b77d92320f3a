"""What to expect of a store, as it was measured on people who had no part in fitting it."""

from typing import NamedTuple

from faceveil.core.metrics import Estimate

GPU_HASHES_PER_SECOND = 1e10  # in order of magnitude


class Measured(NamedTuple):
    """A store's error rates on one group of people. The intervals are for another group of the same size."""

    where: str
    enroll_samples: int
    fnmr: Estimate
    fmr: Estimate


class OpeningCosts(NamedTuple):
    """Log2 of the hashes that a thief of the store and its key spends on one lock."""

    median: float
    tenth_percentile: float
    weakest: float
    known_faces: int  # by that thief
