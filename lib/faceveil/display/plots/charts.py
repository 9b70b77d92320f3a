"""Rates with intervals, and what changes with a size or a setting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.core.arrays import Array
from faceveil.display.plots import GENUINE, GREY, IMPOSTOR, MARKER, Sheet, in_percent, label_sizes, plain, rate_axis

ROW_INCHES, LETTER_INCHES, LONGEST_LABEL = 0.215, 0.071, 26
SAFE, BROKEN = "#1a6b3c", "#b3261e"


class Bar(NamedTuple):
    """A rate with its interval. One with no value is a heading."""

    label: str
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    colour: Any = GENUINE
    shares: Sequence[float] = ()  # written in columns beside it, and shaded where high


def bars(panels: Mapping[str, Sequence[Bar]], quantity: str, columns: Sequence[str] = (), over: str = "") -> Sheet:
    """`columns` names the bars' `shares`, and `over` stands above those names."""
    rows = max(map(len, panels.values()))
    longest = min(max(len(bar.label) for own in panels.values() for bar in own), LONGEST_LABEL)
    left, right, top = 0.25 + longest * LETTER_INCHES, 0.25 + 0.56 * len(columns), 0.62 if columns else 0.32
    width = max(4.4, left + right + 1.25)
    sheet = Sheet(list(panels), size=(width, rows * ROW_INCHES + 0.55 + top), margins=(left, 0.55, right, top))
    for ax, own in zip(sheet, panels.values(), strict=True):
        for row, bar in enumerate(own):
            ax.barh(row, bar.value, 0.62, color=bar.colour)
            ax.plot([bar.low, bar.high], [row, row], color="black", linewidth=0.9)
        labels = [
            bar.label if len(bar.label) <= longest else f"{bar.label[:12]}…{bar.label[13 - longest :]}" for bar in own
        ]
        ax.set_yticks(range(len(own)), map(plain, labels))
        for label, bar in zip(ax.get_yticklabels(), own, strict=True):
            label.set_fontweight("bold" if np.isnan(bar.value) and not bar.shares else "normal")
        ax.set(ylim=(rows - 0.5, -0.5), xlabel=quantity)
        ax.tick_params("y", length=0)
        ax.grid(axis="y", visible=False)
        rate_axis(
            ax, "x", np.nanmax([0, *(np.fmax(bar.value, bar.high) for panel in panels.values() for bar in panel)])
        )
        ax.locator_params("x", nbins=2 if columns else 4)
        _write_shares(ax, own, columns, over, 0.56 / (width - left - right))
    return sheet


def _write_shares(ax: Any, own: Sequence[Bar], columns: Sequence[str], over: str, step: float) -> None:
    text = {"transform": ax.get_yaxis_transform(), "ha": "center", "fontsize": 8.5}
    for number, name in enumerate(columns):
        across = 1 + step * (number + 0.85)
        ax.text(across, -0.6, name.replace(" ", "\n", 1), va="bottom", **text | {"fontsize": 8})
        for row, bar in enumerate(own):
            if bar.shares:
                share = bar.shares[number]
                shade = {"facecolor": "#f8d7d4", "edgecolor": "none", "pad": 1.5} if share > 0.1 else None
                colour = GREY if np.isnan(share) else BROKEN if shade else SAFE
                ax.text(
                    across,
                    row,
                    "-" if np.isnan(share) else f"{share:.0%}",
                    va="center",
                    color=colour,
                    bbox=shade,
                    **text,
                )
    if columns:
        ax.text(1 + step * (len(columns) / 2 + 0.35), -2.25, over, va="bottom", fontweight="bold", **text)


def eer_by_size(panels: Mapping[str, pd.DataFrame], colour: str) -> Sheet:
    """Each table has `p`, `EER`, `EER low`, `EER high` and `unprotected EER`, with one row for each shape."""
    sheet = Sheet(list(panels), legend_lines=1)
    for ax, table in zip(sheet, panels.values(), strict=True):
        places = np.arange(len(table))
        ax.vlines(places, table["EER low"], table["EER high"], color=colour, linewidth=1)
        ax.plot(places, table["EER"], "o-", color=colour, markersize=4, label="protected", clip_on=False)
        ax.axhline(table["unprotected EER"].iloc[0], color=GREY, linestyle="--", label="unprotected")
        ax.set_ylabel("EER")
        label_sizes(ax, table.p)
        rate_axis(ax, "y", table["EER high"].max())
        sheet.legend_below(ax)
    return sheet


def trade_off(panels: Mapping[str, pd.DataFrame], axis: str = "") -> Sheet:
    """Each table's index is a size or, with the name of the `axis`, any setting, and each of its columns a rate."""
    sheet = Sheet(list(panels), legend_lines=max(len(table.columns) for table in panels.values()))
    for ax, table in zip(sheet, panels.values(), strict=True):
        for name, colour, marker in zip(table, ("black", MARKER, GENUINE, IMPOSTOR), "osD^", strict=False):
            ax.plot(
                range(len(table)), table[name], marker=marker, markersize=4, color=colour, label=name, clip_on=False
            )
        label_sizes(ax, [plain(str(name)) for name in table.index])  # type: ignore[misc]
        ax.set_xlabel(plain(axis) or ax.get_xlabel())
        rate_axis(ax, "y")
        sheet.legend_below(ax, 1)
    return sheet


def lock_strength(panels: Mapping[str, pd.DataFrame]) -> Sheet:
    """Each table has a row for each strength: `accepted`, `median`, `p10`, and whether it was `chosen`."""
    sheet = Sheet(list(panels), legend_lines=2)
    for ax, table in zip(sheet, panels.values(), strict=True):
        ax.plot(table["median"], table.accepted, "o-", markersize=4, color=GENUINE, label="median person")
        ax.plot(table["p10"], table.accepted, "s-", markersize=4, color=MARKER, label="weakest tenth")
        for level in table.accepted[table.chosen]:
            ax.axhline(level, color=GREY, linestyle=":", label="the chosen size")
        ax.set(xlabel="guesses to open a record (estimated)", ylabel="genuine accepted")
        ax.set_ylim(max(0, ax.get_ylim()[0]), min(1, ax.get_ylim()[1]))
        ax.locator_params("x", integer=True, nbins=6)
        ax.xaxis.set_major_formatter(lambda power, _: f"$2^{{{power:.0f}}}$")
        in_percent(ax.yaxis)
        sheet.legend_below(ax)
    return sheet


def strips(panels: Mapping[str, pd.DataFrame], colours: Mapping[str, str]) -> Sheet:
    """Each table has a `scheme` and an `EER` for each split."""
    import seaborn as sns

    rows = max(table.scheme.nunique() for table in panels.values())
    sheet = Sheet(list(panels), size=(4.4, 0.95 + ROW_INCHES * rows), margins=(1.9, 0.55, 0.25, 0.32))
    for ax, table in zip(sheet, panels.values(), strict=True):
        table = table.assign(scheme=table.scheme.map(plain))
        palette = {plain(name): colour for name, colour in colours.items()}
        sns.stripplot(
            table, x="EER", y="scheme", hue="scheme", palette=palette, jitter=False, alpha=0.6, ax=ax, clip_on=False
        )
        ax.set(xlabel="EER of each split", ylabel="")
        rate_axis(ax, "x", table.EER.max())
        ax.locator_params("x", nbins=3)
    return sheet


def ablation(table: pd.DataFrame) -> Sheet:
    """The table has `features`, `setting`, `value` and an `EER` for each split."""
    settings, kinds = table.setting.unique(), table.features.unique()
    sheet = Sheet([""] * len(settings), size=(3.6, 2.2), legend_lines=-(-len(kinds) // 2))
    for ax, setting in zip(sheet, settings, strict=True):
        for number, features in enumerate(kinds):
            eers = table[(table.setting == setting) & (table.features == features)].groupby("value", sort=False).EER
            places = np.arange(eers.ngroups) + 0.06 * number
            ax.vlines(places, eers.min(), eers.max(), color=f"C{number}", linewidth=1)
            ax.plot(places, eers.mean(), "o-", markersize=4, color=f"C{number}", label=plain(features), clip_on=False)
        ax.set_xticks(range(eers.ngroups), [str(value).replace("_", "-") for value in eers.mean().index])
        ax.set(xlabel=setting.replace("_", " "), ylabel="EER", xlim=(-0.4, eers.ngroups - 0.6))
        rate_axis(ax, "y", table.EER.max())
        sheet.legend_below(ax)
    return sheet


def lines(
    series: Mapping[str, Array], x_label: str, y_label: str, x: Array | None = None, y_range: Any = None
) -> Sheet:
    """A few quantities over steps, epochs or thresholds."""
    sheet = Sheet(size=(4.8, 2.8), legend_lines=-(-len(series) // 2))
    (ax,) = sheet
    for (name, values), colour in zip(series.items(), (GENUINE, IMPOSTOR, MARKER, GREY), strict=False):
        ax.plot(np.arange(len(values)) if x is None else x, values, color=colour, label=name)
    ax.set(xlabel=x_label, ylabel=y_label, ylim=y_range)
    ax.locator_params("x", integer=x is None)
    sheet.legend_below(ax)
    return sheet
