"""Histograms of distances."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from faceveil.core.arrays import Array
from faceveil.display.plots import panels


def histogram(groups: Mapping[str, Array], title: str = "", *, ax: Any = None) -> Figure:
    ax = ax or panels(1)[1][0]
    edges = np.histogram_bin_edges(np.concatenate(list(groups.values())), 50)
    for index, (name, distances) in enumerate(groups.items()):
        shares = np.histogram(distances, edges)[0] / len(distances)
        ax.stairs(
            shares, edges, label=name, fill=index < 2, alpha=0.55 if index < 2 else 1, linewidth=1.4, color=f"C{index}"
        )
    ax.set(title=title, xlabel="distance", ylabel="share of comparisons")
    ax.set_ylim(top=ax.get_ylim()[1] * 1.25)
    ax.legend(loc="upper center", ncols=2)
    return ax.figure


def histograms(titled: Mapping[str, Mapping[str, Array]]) -> Figure:
    figure, axes = panels(len(titled))
    for ax, (title, groups) in zip(axes, titled.items(), strict=True):
        histogram(groups, title, ax=ax)
    return figure
