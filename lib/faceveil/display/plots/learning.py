"""How the genetic algorithm and the GANs progress."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from faceveil.core.arrays import Array
from faceveil.display.plots import in_percent, panels


def evolution(fitness: Array, *, ax: Any = None) -> Figure:
    ax = ax or panels(1)[1][0]
    ax.plot(fitness.max(1), label="best code")
    ax.plot(fitness.mean(1), label="population mean")
    ax.set(xlabel="generation", ylabel="fitness (decidability d')")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax.figure


def losses(by_features: Mapping[str, Array]) -> Figure:
    figure, axes = panels(len(by_features))
    for ax, (features, values) in zip(axes, by_features.items(), strict=True):
        epochs = np.arange(1, values.shape[1] + 1)
        for index, network in enumerate(("discriminator", "generator")):
            ax.plot(epochs, values[..., index].mean(0), label=network)
            ax.fill_between(epochs, values[..., index].min(0), values[..., index].max(0), alpha=0.2)
        ax.set(title=features, xlabel="epoch", ylabel="loss")
        ax.legend()
    return figure


def ablation(table: pd.DataFrame) -> Figure:
    figure, axes = panels(table.setting.nunique(), 3.1, sharey=True)
    for ax, (setting, rows) in zip(axes, table.groupby("setting", sort=False), strict=True):
        rows = rows.assign(value=rows.value.map("{:g}".format))
        sns.pointplot(
            rows,
            x="value",
            y="EER",
            hue="features",
            errorbar=("pi", 100),
            dodge=False,
            markersize=4,
            linewidth=1.3,
            legend=ax is axes[0],
            ax=ax,
        )
        ax.set(xlabel=setting.replace("_", " "))
        in_percent(ax.yaxis)
    axes[0].set_ylim(bottom=0)
    return figure
