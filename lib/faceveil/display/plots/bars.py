"""Bar charts of rates with their intervals."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from faceveil.core.metrics import Estimate
from faceveil.display.plots import GREY, Sheet, in_percent, plain

ROW_INCHES = 0.215
LETTER_INCHES = 0.067
COLUMN_INCHES = 0.45
LOOKS = {
    "good": {"color": "#1a6b3c"},
    "open": {"color": "#8a5a00", "bbox": {"facecolor": "#fdf0c8", "edgecolor": "none", "pad": 1.5}},
    "bad": {"color": "#b3261e", "bbox": {"facecolor": "#f8d7d4", "edgecolor": "none", "pad": 1.5}},
}


class Bar(NamedTuple):
    """One row of a bar chart. A row without a rate is a heading."""

    label: str
    rate: Estimate | None = None
    colour: str = GREY
    cells: Sequence[tuple[str, str]] = ()  # the texts in the columns beside the bar, each with a key of `LOOKS`


def bar_chart(panels: Mapping[str, list[Bar]], quantity: str, columns: Collection[str] = ()) -> Sheet:
    """Draw the bars of each panel on one scale. `quantity` names the rate, and `columns` names the bars' `cells`."""
    all_bars = [bar for panel in panels.values() for bar in panel]
    highest = np.nanmax([0.01, *(max(bar.rate) for bar in all_bars if bar.rate)])
    left = 0.15 + LETTER_INCHES * max(len(bar.label) for bar in all_bars)
    right = 0.22 + COLUMN_INCHES * len(columns)
    width = max(4.4, left + right + 1)
    rows = max(map(len, panels.values()))
    sheet = Sheet(panels, (width, rows * ROW_INCHES + 1.05), (left, 0.55, right, 0.5))

    for ax, bars in zip(sheet.axes, panels.values(), strict=True):
        ax.set_yticks(range(len(bars)), [plain(bar.label) for bar in bars])
        for row, bar in enumerate(bars):
            if bar.rate:
                ax.barh(row, bar.rate.value, 0.62, color=bar.colour)
                ax.hlines(row, bar.rate.low, bar.rate.high, color="black", linewidth=0.9)
            else:
                ax.get_yticklabels()[row].set_fontweight("bold")
        ax.set(xlabel=quantity, xlim=(0, min(1, 1.08 * highest)), ylim=(rows - 0.5, -0.5))
        ax.xaxis.set_major_formatter(in_percent)
        ax.tick_params("y", length=0, labelsize=8.5, gridOn=False)

        for column, heading in enumerate(columns):
            across = 1 + (column + 0.85) * COLUMN_INCHES / (width - left - right)
            _write(ax, across, -1.3, heading)
            for row, bar in enumerate(bars):
                if bar.cells:
                    text, look = bar.cells[column]
                    _write(ax, across, row, text, LOOKS[look])
    return sheet


def _write(ax: Any, across: float, row: float, text: str, look: Any = None) -> None:
    """Write beside a row. `across` is in widths of the panel, so anything above 1 lies to its right."""
    ax.text(across, row, text, look, transform=ax.get_yaxis_transform(), ha="center", va="center", fontsize=8)
