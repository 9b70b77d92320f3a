"""EER by shape, ROC and DET curves, and the spread over splits. Each feature type has a panel."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

from faceveil.benchmark.recognition import Recognition
from faceveil.core import metrics
from faceveil.core.arrays import Array
from faceveil.display.plots import in_percent, panels
from faceveil.schemes import UNPROTECTED

TICKS = np.array([0.0001, 0.001, 0.01, 0.05, 0.2, 0.5])


def eer_by_shape(results: Sequence[Recognition]) -> Figure:
    """The counterpart of the paper's Figures 3 and 4."""
    for ax, own in _panels(results):
        shaped = sorted((one for one in own if one.configuration.p), key=lambda one: one.configuration.p or 0)
        sizes = [one.configuration.label.split()[1] for one in shaped]
        eers, intervals = (
            np.array([one.mean("eer") for one in shaped]),
            np.array([one.interval("eer") for one in shaped]),
        )
        ax.errorbar(sizes, eers, np.abs(intervals.T - eers), fmt="o-", markersize=4, capsize=2, label="gan_rp")
        for one in own:
            if one.configuration.scheme == UNPROTECTED:
                ax.axhline(one.mean("eer"), color="0.2", linestyle="--", label=UNPROTECTED)
        ax.set(xlabel="template size", ylabel="EER", ylim=(0, None))
        ax.tick_params("x", rotation=45)
        in_percent(ax.yaxis)
        ax.legend()
    return ax.figure


def roc(results: Sequence[Recognition]) -> Figure:
    """The counterpart of the paper's Figures 5 and 6."""
    for ax, own in _panels(results, width=5.4):
        for fmr, fnmr, style in _curves(own):
            ax.plot(fmr, 1 - fnmr, **style)
        ax.set(xscale="log", xlabel="FMR", ylabel="genuine accepted (1 - FNMR)")
        in_percent(ax.xaxis)
        ax.minorticks_off()
        in_percent(ax.yaxis)
        ax.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax.figure


def det(results: Sequence[Recognition]) -> Figure:
    for ax, own in _panels(results, width=5.4):
        for fmr, fnmr, style in _curves(own):
            ax.plot(fmr.clip(1e-6, 1 - 1e-6), fnmr.clip(1e-6, 1 - 1e-6), **style)
        for name in "xy":
            getattr(ax, f"set_{name}scale")("function", functions=(ndtri, ndtr))
            getattr(ax, f"set_{name}ticks")(TICKS, [f"{100 * tick:g}%" for tick in TICKS])
        ax.set(xlabel="FMR", ylabel="FNMR", xlim=(TICKS[0], 0.6), ylim=(TICKS[0], 0.6))
        ax.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax.figure


def spread(results: Sequence[Recognition]) -> Figure:
    graded = [one for one in results if pd.notna(one.mean("eer"))]
    for ax, own in _panels(graded, height=1.1 + 0.35 * len({one.configuration.scheme for one in graded})):
        table = pd.concat(
            one.table.assign(label=one.configuration.label).query("scenario == @one.hardest") for one in own
        )
        sns.stripplot(table, x="eer", y="label", jitter=False, alpha=0.6, ax=ax)
        ax.set(xlabel="EER of each split", ylabel="")
        ax.locator_params("x", nbins=5)
        in_percent(ax.xaxis)
    return ax.figure


def _panels(
    results: Sequence[Recognition], width: float = 4.4, height: float = 3.4
) -> Iterator[tuple[Any, list[Recognition]]]:
    names = list(dict.fromkeys(one.configuration.features for one in results))
    for ax, name in zip(panels(len(names), width, height)[1], names, strict=True):
        ax.set_title(name)
        yield ax, [one for one in results if one.configuration.features == name]


def _curves(results: Sequence[Recognition]) -> Iterator[tuple[Array, Array, dict[str, Any]]]:
    """The FNMR at each FMR, averaged over splits. A scheme that only accepts or rejects is one point."""
    only_shapes = len(results) > 2 and all(one.configuration.o for one in results[1:])
    colors = sns.color_palette(
        "viridis" if only_shapes else "Paired" if len(results) > 11 else "colorblind", len(results)
    )
    for one, color in zip(results, ["0.2", *colors], strict=False):
        style = {"label": one.configuration.label, "color": color}
        floor = 1 / one.mean("impostors")
        if pd.isna(one.mean("eer")):
            point = {"marker": "o", "linestyle": ""}
            yield np.array([max(one.mean("fmr"), floor)]), np.array([one.mean("fnmr")]), style | point
            continue
        grid, fnmrs = np.geomspace(floor, 1, 200), []
        for repeat in one.table.repeat.unique():
            scores = one.scores(repeat)
            curve = metrics.curve(genuine=scores.genuine, impostor=scores.impostor)
            fnmrs.append(curve.fnmr[curve.fmr.searchsorted(grid, "right") - 1])
        yield (
            grid,
            np.mean(fnmrs, axis=0),
            style | {"linestyle": "--" if one.configuration.scheme == UNPROTECTED else "-"},
        )
