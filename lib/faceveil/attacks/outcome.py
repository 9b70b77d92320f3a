"""What an attack achieved on the victims of one split."""

from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array

CHANCE = "random_face"  # the attack that stands for luck
ESTIMATES = "estimates"  # in place of a metric: the estimates themselves, for pictures and for reading groups
WORST_CASE = "worst_case"  # all attacks of a threat together, with the best of them for each victim


class OperatingPoint(NamedTuple):
    """A threshold, the FMR that it was set for, and the rates that it gives."""

    threshold: float = np.nan
    fmr: float = np.nan
    achieved_fmr: float = np.nan
    fnmr: float = np.nan


class Outcome(NamedTuple):
    """`values` has one entry for each victim or, for linkability, victims x victims with mated pairs diagonal.

    Over the splits, a metric that ends in `cosine` is pooled by its median; `log2_hashes` and `seconds` by their
    median, 10th percentile and least; one that ends in `linkability` by D-sys; and any other by its mean.
    """

    threat: str
    attack: str
    target: str  # the `stolen` record, the `renewed` one, or the `unprotected` features
    metric: str
    values: Array
    at: OperatingPoint = OperatingPoint()
    left_out: int = 0
    basis: str = "executed"
    control: Array | None = None  # the same measured where nothing should be found; by default `CHANCE`'s values
