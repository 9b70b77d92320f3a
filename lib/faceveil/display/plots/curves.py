"""Error rates against each other, and the distances behind them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from faceveil.core.arrays import Array
from faceveil.core.linkability import Histograms
from faceveil.display.plots import GENUINE, GREY, IMPOSTOR, Sheet, in_percent, plain, rate_axis

DET_TICKS = (1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8)


class Line(NamedTuple):
    """A line of one point is drawn as a marker."""

    label: str
    x: Array
    y: Array
    colour: Any = GENUINE
    style: str = "-"


type Panels = Mapping[str, Sequence[Line]]  # by title


def det(panels: Panels) -> Sheet:
    """Lines of FMR and FNMR, on the scales that make normal distributions straight. No errors is drawn at the edge."""
    sheet = _sheet(panels)
    for ax, lines in zip(sheet, panels.values(), strict=True):
        fmrs, fnmrs = (np.concatenate([line[side] for line in lines]) for side in (1, 2))
        left = max([1e-6, *(tick for tick in DET_TICKS[:4] if tick <= np.nanmin(fmrs[~np.isnan(fnmrs)]))])
        floor = 1e-3 if np.nanmin(fnmrs[fmrs < 0.1], initial=1) < 0.02 else 0.01
        top = 0.9 if np.nanmax(fnmrs) > 0.5 else 0.55
        _draw(sheet, ax, [line._replace(x=line.x.clip(left, 0.999), y=line.y.clip(floor, 0.999)) for line in lines])
        for name, low, high in (("x", left, 0.55), ("y", floor, top)):
            ticks = [tick for tick in DET_TICKS if low <= tick <= high]
            getattr(ax, f"set_{name}scale")("function", functions=(ndtri, ndtr))
            getattr(ax, f"set_{name}ticks")(ticks, [f"{100 * tick:g}" for tick in ticks])
            getattr(ax, f"set_{name}lim")(ndtr(ndtri(low) - 0.06), high)
        ax.set(xlabel="FMR: impostors accepted (%)", ylabel="FNMR: genuine rejected (%)")
        if not np.nanmax(fnmrs):
            ax.text(0.5, 0.5, "no errors at any FMR shown", transform=ax.transAxes, ha="center", color=GREY)
    return sheet


def roc(panels: Panels) -> Sheet:
    """Lines of FMR and FNMR."""
    sheet = _sheet(panels, legend_columns=4)
    for ax, lines in zip(sheet, panels.values(), strict=True):
        _draw(sheet, ax, [line._replace(y=1 - line.y) for line in lines], legend_columns=4)
        ax.set(xscale="log", xlabel="FMR: impostors accepted", ylabel="genuine accepted", xlim=(None, 1))
        ax.minorticks_off()
        in_percent(ax.xaxis)
        rate_axis(ax, "y")
    return sheet


def cmc(panels: Panels) -> Sheet:
    """Lines of ranks, and the share of probes whose owner is within them."""
    sheet = _sheet(panels)
    for ax, lines in zip(sheet, panels.values(), strict=True):
        _draw(sheet, ax, lines)
        lowest = min(0.99, *(line.y.min() for line in lines))
        ax.set(xlabel="rank", ylabel="owner found", xticks=[1, 5, 10, 15, 20], ylim=(max(0, 1.05 * lowest - 0.05), 1))
        in_percent(ax.yaxis)
    return sheet


def histograms(panels: Mapping[str, Mapping[str, Array]]) -> Sheet:
    """For each title, the genuine and the impostor distances."""
    sheet = Sheet(list(panels), size=(3.6, 2.1), columns=2 if len(panels) == 4 else 3, legend_lines=1)
    for ax, sides in zip(sheet, panels.values(), strict=True):
        values = np.concatenate(list(sides.values()))
        edges, only_decides = np.histogram_bin_edges(values, _bins(values)), np.isin(values, (0, 1)).all()
        ax.set(xlabel="distance", ylabel="share")
        ax.locator_params(nbins=4)
        for (name, distances), colour, side in zip(sides.items(), (GENUINE, IMPOSTOR), (-1, 1), strict=True):
            look = {"label": name, "alpha": 0.6, "color": colour}
            if only_decides:
                ax.bar(np.arange(2) + 0.17 * side, [1 - distances.mean(), distances.mean()], 0.34, **look)
                ax.set(xticks=[0, 1], xticklabels=["accepted", "rejected"], xlabel="", ylim=(0, 1))
            else:
                ax.stairs(np.histogram(distances, edges)[0] / len(distances), edges, fill=True, **look)
        in_percent(ax.yaxis)
        sheet.legend_below(ax)
    return sheet


def unlinkability(panels: Mapping[str, Histograms]) -> Sheet:
    """The usual figure: a linker's mated and non-mated distances, and the linkability D(s) at each."""
    sheet = Sheet(list(panels), size=(3.6, 2.3), margins=(0.75, 0.55, 0.22, 0.5), columns=3, legend_lines=1)
    for ax, found in zip(sheet, panels.values(), strict=True):
        ax.stairs(found.mated, found.edges, label="one person", fill=True, alpha=0.6, color=GENUINE)
        ax.stairs(found.non_mated, found.edges, label="two people", fill=True, alpha=0.6, color=IMPOSTOR)
        seen = found.mated + found.non_mated > 0
        middles = (found.edges[:-1] + found.edges[1:]) / 2
        ax.plot(
            middles, np.where(seen, found.local, np.nan), ".-", color="black", linewidth=1, label="D(s)", clip_on=False
        )
        ax.set(xlabel="the linker's distance s", ylabel="share, and D(s)", ylim=(0, 1), yticks=[0, 0.5, 1])
        ax.locator_params("x", nbins=4)
        sheet.legend_below(ax, 3, handlelength=1.2)
    return sheet


def _bins(values: Array) -> Array | int:
    """Distances on a coarse grid, such as counts of bits, get whole numbers of steps in each bin."""
    levels = np.unique(values[:: max(1, len(values) // 20_000)].round(9))
    if not 1 < len(levels) < 400 or (step := np.diff(levels).min()) < np.ptp(levels) / 2000:
        return 40
    width = step * np.ceil(np.ptp(values) / step / 40)
    return np.arange(values.min() - step / 2, values.max() + width, width)


def _sheet(panels: Panels, legend_columns: int = 2) -> Sheet:
    return Sheet(list(panels), legend_lines=-(-max(map(len, panels.values())) // legend_columns))


def _draw(sheet: Sheet, ax: Any, lines: Sequence[Line], legend_columns: int = 2) -> None:
    handles = []
    for line in lines:
        look = {"marker": "o", "linestyle": ""} if len(line.x) == 1 else {"linestyle": line.style}
        on_top = line.style == "--" or len(line.x) == 1  # what lies under those still shows
        handles += ax.plot(line.x, line.y, color=line.colour, linewidth=1.4, zorder=2 + on_top, **look)
    labels = [plain(line.label) for line in lines]
    sheet.legend_below(ax, legend_columns, handles=handles, labels=labels, handlelength=1.5)
