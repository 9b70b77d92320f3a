"""What an attack achieved on the victims of one split."""

from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array

CHANCE = "random_face"  # The attack of this name stands for luck.
ESTIMATES = "estimates"  # An outcome with this metric holds the estimates themselves, for pictures and for groups.
OPENED = "opened"  # One with this metric holds the face that each record gives away once a guess has opened it.
PSEUDO_IMPOSTORS = "pseudo_impostors"  # One with this metric holds a person's distances under two different keys.
SEVERAL_RECORDS = ("several_records", "joint_inversion")  # These attacks need more than one record of a victim.
WORST_CASE = "worst_case"  # This stands for all attacks of a threat together, with the best of them for each victim.


class OperatingPoint(NamedTuple):
    """A threshold, the FMR that it was set for, and the rates that it gives."""

    threshold: float = np.nan
    fmr: float = np.nan
    achieved_fmr: float = np.nan
    fnmr: float = np.nan


class Outcome(NamedTuple):
    """One measurement of one attack in one split.

    Attributes:
        threat: what the attacker sees.
        attack: the name of the attack, linker or experiment.
        target: what it was tried on, such as the `stolen` record, the `renewed` one or the `unprotected` features.
        metric: what was measured. Its name decides how the splits are pooled. One that ends in `cosine` is pooled by
            its median, and one that ends in `linkability` by D-sys. `log2_hashes` and `seconds` are pooled by their
            median, their 10th percentile and their least value. Any other is pooled by its mean.
        values: one entry for each victim. For linkability it is victims x victims, with mated pairs on the diagonal.
            A third axis may hold the same under further pairs of keys, which only the figures use.
        at: the threshold at which the values were taken, if they depend on one.
        left_out: how many victims have no value, because they have too few photos to enroll again.
        basis: "executed" if the attack ran on real records, and otherwise "simulated" or "estimated".
        control: the same measurement where nothing should be found. By default, it is the values of `CHANCE`.
    """

    threat: str
    attack: str
    target: str
    metric: str
    values: Array
    at: OperatingPoint = OperatingPoint()
    left_out: int = 0
    basis: str = "executed"
    control: Array | None = None
