"""What to expect of a store, as it was measured on people who had no part in fitting it."""

from typing import NamedTuple

GPU_HASHES_PER_SECOND = 1e10  # in order of magnitude


class Rate(NamedTuple):
    """With a 95% interval for another group of the same size."""

    value: float
    low: float
    high: float


class Measured(NamedTuple):
    where: str
    enroll_samples: int
    fnmr: Rate
    fmr: Rate


class OpeningCosts(NamedTuple):
    """Log2 of the hashes that a thief of the store and its key spends on one lock."""

    median: float
    tenth_percentile: float
    weakest: float
    known_faces: int  # by that thief
