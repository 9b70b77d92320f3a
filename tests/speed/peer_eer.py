"""Runs in the peers' own environment, since bob.measure needs a NumPy below 2. Prints one peer's time and EER."""

import sys
from statistics import median
from timeit import repeat

import numpy as np

peer, path = sys.argv[1:]
genuine, impostor = (-side for side in np.load(path).values())


def bob():
    from bob.measure import eer

    return eer(impostor, genuine)


def pyeer():
    from pyeer.eer_stats import calculate_roc, get_eer_values

    return get_eer_values(*calculate_roc(genuine, impostor)[1:])[-1]


work = {"bob.measure": bob, "pyeer": pyeer}[peer]
value = work()
print(median(repeat(work, number=1, repeat=3)), value)
