"""A linker for the schemes that convolve."""

import numpy as np

from faceveil.core.arrays import Array, euclidean, unit
from faceveil.schemes import Records, Scheme


def log_spectra(scheme: Scheme, first: Records, second: Records) -> Array:
    """Convolving multiplies spectra, so in their logarithms the face's share is merely added to the key's."""
    spectra = [np.log(np.abs(np.fft.rfft(side["template"])) + 1e-6) for side in (first, second)]
    usual = np.vstack(spectra).mean(0)
    departures = [side - usual for side in spectra]
    return euclidean(*(unit(side - side.mean(1, keepdims=True)) for side in departures))
