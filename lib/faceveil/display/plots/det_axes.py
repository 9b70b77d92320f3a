"""The axes of a DET figure, on which normally distributed scores give a straight line."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from faceveil.core.arrays import Array

TICKS = np.array([1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5])


def draw_det(ax: Any, fmr: Array, fnmr: Array, **style: Any) -> None:
    """A rate of 0 or 1 lies at infinity on these axes, so it is drawn just outside them."""
    ax.plot(fmr.clip(1e-7, 1 - 1e-7), fnmr.clip(1e-7, 1 - 1e-7), **style)


def set_det_axes(ax: Any, lowest_fmr: float = 1e-4, lowest_fnmr: float = 1e-4) -> None:
    for name, lowest in (("x", lowest_fmr), ("y", lowest_fnmr)):
        ticks = TICKS[max(0, int(TICKS.searchsorted(min(lowest, 0.01), "right")) - 1) :]
        getattr(ax, f"set_{name}scale")("function", functions=(ndtri, ndtr))
        getattr(ax, f"set_{name}ticks")(ticks, [f"{100 * tick:g}%" for tick in ticks])
        getattr(ax, f"set_{name}lim")(ticks[0], 0.6)
    ax.set(xlabel="FMR", ylabel="FNMR")
