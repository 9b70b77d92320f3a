"""The line with which a notebook shows that its plain code and the library agree."""

import numpy as np
from numpy.typing import ArrayLike

TOLERANCE = 1e-4  # of the largest value: the library trains and stores in single precision


def agreement(plain: ArrayLike, library: ArrayLike) -> None:
    """It never raises, since a reader who changes the plain code means it to differ."""
    plain, library = np.asarray(plain, dtype=float), np.asarray(library, dtype=float)
    if plain.shape != library.shape:
        print(f"The plain code and the library DIFFER: their shapes are {plain.shape} and {library.shape}.")
        return
    difference = np.abs(plain - library).max()
    verdict = "agree" if difference <= TOLERANCE * np.abs(library).max() else "DIFFER"
    print(f"The plain code and the library {verdict}: the largest difference is {difference:.1g}.")
