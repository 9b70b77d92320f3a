"""DET curves, and the histograms of the distances behind them."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from faceveil.core.arrays import Array
from faceveil.core.linkability import Histograms
from faceveil.display.plots import GREY, Sheet, in_percent, legend_below
from faceveil.display.plots.charts import Panels, line_chart

DET_TICKS = (1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8)
BINS = 40


def det(panels: Panels) -> Sheet:
    """Draw lines of FMR and FNMR on the scales that make normal distributions straight."""
    sheet = line_chart(panels, xlabel="FMR: impostors accepted (%)", ylabel="FNMR: genuine rejected (%)")
    for ax in sheet.axes:
        fmrs, fnmrs = np.hstack([np.array(line.get_data()) for line in ax.lines])
        lowest_fmr = fmrs.min(where=(fmrs > 0) & (fnmrs >= 0), initial=0.01)
        left = 10 ** np.floor(np.log10(lowest_fmr))
        for line in ax.lines:  # these scales have no 0 or 1, so such rates are drawn at the edge
            line.set_data(np.clip(line.get_xdata(), left, 0.999), np.clip(line.get_ydata(), 0.001, 0.999))
        ax.set_xscale("function", functions=(ndtri, ndtr))
        ax.set_yscale("function", functions=(ndtri, ndtr))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(DET_TICKS, [f"{100 * tick:g}" for tick in DET_TICKS])
        ax.set(xlim=(0.8 * left, 0.55), ylim=(0.0008, 0.9))
        if not np.nanmax(fnmrs):
            ax.text(0.5, 0.5, "no errors at any FMR shown", transform=ax.transAxes, ha="center", color=GREY)
    return sheet


def histograms(panels: Mapping[str, Mapping[str, Array]]) -> Sheet:
    """Draw overlapping histograms of distances.

    Args:
        panels: for each title, the "genuine" and then the "impostor" distances, as flat arrays of any length.
    """
    sheet = Sheet(panels, (3.6, 2.1), columns=2 if len(panels) == 4 else 3, legend_lines=1)
    for ax, sides in zip(sheet.axes, panels.values(), strict=True):
        edges = _bin_edges(np.concatenate(list(sides.values())))
        for name, distances in sides.items():
            ax.stairs(np.histogram(distances, edges)[0] / len(distances), edges, label=name, fill=True, alpha=0.6)
        ax.set(xlabel="distance", ylabel="share")
        ax.locator_params(nbins=4)
        ax.yaxis.set_major_formatter(in_percent)
        legend_below(ax)
    return sheet


def unlinkability(panels: Mapping[str, Histograms]) -> Sheet:
    """Draw each linker's mated and non-mated distances, and the linkability D(s) at each distance."""
    sheet = Sheet(panels, (3.6, 2.3), (0.75, 0.6, 0.22, 0.5), columns=3, legend_lines=1)
    for ax, shares in zip(sheet.axes, panels.values(), strict=True):
        edges, mated, non_mated = shares
        ax.stairs(mated, edges, label="one person", fill=True, alpha=0.6)
        ax.stairs(non_mated, edges, label="two people", fill=True, alpha=0.6)
        local = np.where(mated + non_mated > 0, shares.local, np.nan)
        ax.plot((edges[:-1] + edges[1:]) / 2, local, "k.-", linewidth=1, label="D(s)", clip_on=False)
        ax.set(xlabel="the linker's distance s", ylabel="share, and D(s)", ylim=(0, 1))
        ax.locator_params(nbins=4)
        legend_below(ax, 3)
    return sheet


def _bin_edges(distances: Array) -> Array:
    """Return the edges of about `BINS` bins.

    Distances on a coarse grid, such as counts of bits, get a whole number of the grid's steps in each bin. Otherwise
    some bins would hold one step more than their neighbours, and the histogram would look like a comb.
    """
    levels = np.unique(distances.round(9))
    step = np.diff(levels).min(initial=1)
    steps = np.ptp(levels) / step
    if not 0 < steps < 2000:
        return np.histogram_bin_edges(distances, BINS)
    width = step * np.ceil(steps / BINS)
    return np.arange(levels[0] - step / 2, levels[-1] + width, width)
