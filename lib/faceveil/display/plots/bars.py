"""Bar charts of rates with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from faceveil.core.metrics import Estimate
from faceveil.display.plots import GREY, Sheet, in_percent, plain

ROW_INCHES = 0.215
LETTER_INCHES = 0.071
COLUMN_INCHES = 0.56
SAFE = {"color": "#1a6b3c"}
BROKEN = {"color": "#b3261e", "bbox": {"facecolor": "#f8d7d4", "edgecolor": "none", "pad": 1.5}}


class Bar(NamedTuple):
    """One row of a bar chart. A row without a rate is a heading."""

    label: str
    rate: Estimate | None = None
    colour: str = GREY
    shares: Sequence[float] = ()  # these are written in columns beside the bar, and shaded where they are high


def bar_chart(panels: Mapping[str, list[Bar]], quantity: str, columns: Sequence[str] = ()) -> Sheet:
    """Draw the bars of each panel on one scale. `quantity` names the rate, and `columns` names the bars' `shares`."""
    all_bars = [bar for panel in panels.values() for bar in panel]
    highest = np.nanmax([0.01, *(max(bar.rate) for bar in all_bars if bar.rate)])
    left = 0.25 + LETTER_INCHES * max(len(bar.label) for bar in all_bars)
    right = 0.25 + COLUMN_INCHES * len(columns)
    width = max(4.4, left + right + 1.25)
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
        ax.tick_params("y", length=0, gridOn=False)

        for column, heading in enumerate(columns):
            across = 1 + (column + 0.85) * COLUMN_INCHES / (width - left - right)
            _write(ax, across, -1.7, heading)
            for row, bar in enumerate(bars):
                if bar.shares:
                    share = bar.shares[column]
                    _write(ax, across, row, "-" if np.isnan(share) else f"{share:.0%}", BROKEN if share > 0.1 else SAFE)
    return sheet


def _write(ax: Any, across: float, row: float, text: str, look: Any = None) -> None:
    """Write beside a row. `across` is in widths of the panel, so anything above 1 lies to its right."""
    ax.text(across, row, text, look, transform=ax.get_yaxis_transform(), ha="center", va="center", fontsize=8)
