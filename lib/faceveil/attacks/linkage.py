"""Linkers that suit any scheme. Each returns first x second distances between two batches of records."""

from collections.abc import Callable
from typing import Any

import numpy as np

from faceveil.core.arrays import Array, euclidean, flat, unit
from faceveil.schemes import Records, Scheme
from faceveil.schemes.base import templates_of


def field_distance(scheme: Scheme, first: Records, second: Records) -> Array:
    """Return the angle between whole records, with each field weighing the same."""
    angles = []
    for name in first:
        left, right = (unit(flat(side[name]).astype(float)) for side in (first, second))
        angles.append(euclidean(left, right))
    return np.mean(angles, axis=0)


def matcher_distance(scheme: Any, first: Records, second: Records) -> Array:
    """Return the scheme's own distance between the records' templates."""
    return scheme.compare(templates_of(scheme, first), templates_of(scheme, second))


def sorted_values(scheme: Scheme, first: Records, second: Records) -> Array:
    """Compare the templates' sorted absolute values, which a key that only shuffles and flips signs leaves alone."""
    return _compare_by(lambda templates: np.sort(np.abs(templates)), scheme, first, second)


def whole_length(scheme: Scheme, first: Records, second: Records) -> Array:
    """Compare the templates' lengths, which a key that only rotates leaves alone."""
    return _compare_by(lambda templates: np.linalg.norm(templates, axis=1), scheme, first, second)


def spectra(scheme: Scheme, first: Records, second: Records) -> Array:
    """Compare the magnitudes of the templates' spectra, which a key that only shifts or turns phases leaves alone."""
    return _compare_by(lambda templates: np.abs(np.fft.rfft(templates)), scheme, first, second)


def _compare_by(describe: Callable[[Array], Array], scheme: Scheme, first: Records, second: Records) -> Array:
    """Return the distances between what `describe` makes of each batch's records x template values."""
    return euclidean(*(describe(flat(templates_of(scheme, side)).astype(float)) for side in (first, second)))
