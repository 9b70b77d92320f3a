"""Accuracy against what attacks achieve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from faceveil.benchmark.comparison import Entry
from faceveil.display.plots import in_percent, panels
from faceveil.schemes import THREATS


def trade_off(shapes: pd.DataFrame) -> Figure:
    """One row of `shapes` for each o x p, with its EER and the worst cases of two threats."""
    figure, axes = panels(shapes.features.nunique(), height=3.8, sharey=True)
    for ax, (features, rows) in zip(axes, shapes.groupby("features", sort=False), strict=True):
        rows = rows.sort_values("p")
        sizes = [f"{p}x{p}" for p in rows.p]
        for column, marker in zip(rows.columns[3:], "osD^v", strict=False):
            ax.plot(sizes, rows[column], marker=marker, markersize=4, label=column)
        ax.set(title=features, xlabel="template size", ylabel="rate, or cosine", ylim=(-0.05, 1.05))
        ax.tick_params("x", rotation=45)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(axes))
    return figure


def lock_strength(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = panels(len(curves), 5)
    for ax, (features, curve) in zip(axes, curves.items(), strict=True):
        for column, label in (("median", "median victim"), ("p10", "10th percentile"), ("weakest", "weakest")):
            ax.plot(curve[column], curve.accepted, "o-", markersize=4, label=label)
        for level in curve.accepted[curve.chosen]:
            ax.axhline(level, color="0.2", linestyle=":", label="the chosen lock")
        ax.set(title=features, xlabel="log2 of the hashes to open (estimated)", ylabel="genuine accepted")
        in_percent(ax.yaxis)
        ax.legend()
    return figure


def comparison(entries: Sequence[Entry]) -> Figure:
    labels = [f"{one.recognition.configuration.label} ({one.recognition.configuration.features})" for one in entries]
    figure, (left, *others) = panels(4, 2.6, 1.3 + 0.3 * len(entries), sharey=True, width_ratios=[1.3, 1, 1, 1])
    for ax, threat in zip(others, THREATS, strict=True):
        worst = pd.DataFrame([entry.worst_cases(threat) for entry in entries]).rename(
            columns={"attack success": "success"}
        )
        sns.heatmap(worst, vmin=0, vmax=1, cmap="Reds", annot=True, fmt=".2f", cbar=False, linewidths=1, ax=ax)
        for row, column in np.argwhere(worst.isna()):
            ax.text(column + 0.5, row + 0.5, "untested", ha="center", va="center", fontsize=8, color="0.4")
        ax.set_title(threat.replace("_", " "))
        ax.tick_params("x", labelsize=8, rotation=0)
        ax.grid(visible=False)
    _error_bars(left, entries)
    left.set(yticks=np.arange(len(entries)) + 0.5, yticklabels=labels, title="error with the face alone")
    left.tick_params("y", rotation=0)
    return figure


def _error_bars(ax: Any, entries: Sequence[Entry]) -> None:
    for row, result in enumerate(entry.recognition for entry in entries):
        rate, color = ("eer", "C0") if pd.notna(result.mean("eer")) else ("fnmr", "C1")
        error = np.abs(np.array(result.interval(rate))[:, None] - result.mean(rate))
        ax.barh(
            row + 0.5, result.mean(rate), 0.6, xerr=error, color=color, label=rate.upper(), error_kw={"linewidth": 1}
        )
    handles, names = ax.get_legend_handles_labels()
    unique = dict(zip(names, handles, strict=True))
    ax.figure.legend(unique.values(), unique.keys(), loc="outside lower left", ncols=2)
    ax.locator_params("x", nbins=4)
    in_percent(ax.xaxis)
