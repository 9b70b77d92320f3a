"""The line with which a notebook shows that its plain code and the library agree."""

import numpy as np
from numpy.typing import ArrayLike

TOLERANCE = 1e-4  # as a share of the largest value, since the library trains and stores in single precision


def agreement(plain: ArrayLike, library: ArrayLike) -> None:
    """Print whether two results agree. It never raises, since a reader who edits the plain code means it to differ.

    Args:
        plain: what the notebook's own code gave, as a number or an array of any shape.
        library: what the library gave for the same input.
    """
    plain = np.asarray(plain, dtype=float)
    library = np.asarray(library, dtype=float)
    if plain.shape != library.shape:
        print(f"The plain code and the library DIFFER: their shapes are {plain.shape} and {library.shape}.")
        return
    difference = np.abs(plain - library).max()
    verdict = "agree" if difference <= TOLERANCE * np.abs(library).max() else "DIFFER"
    print(f"The plain code and the library {verdict}: the largest difference is {difference:.1g}.")
