"""Line charts, which draw most of the report's figures."""

from collections.abc import Mapping
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from faceveil.core.arrays import Array
from faceveil.display.plots import Sheet, in_percent, legend_below, plain


class Line(NamedTuple):
    """One line of a chart. `x` holds numbers or names, and `style` is a format of matplotlib's such as "o-"."""

    label: str
    x: Any
    y: Any
    colour: Any = None
    style: str = "-"
    interval: Any = None  # the lowest and the highest y at each x


type Panels = Mapping[str, list[Line]]  # the lines of each panel, by its title


def line_chart(panels: Panels, legend_columns: int = 2, **settings: Any) -> Sheet:
    """Draw panels of lines. The `settings`, such as `xlabel`, are those of matplotlib's `Axes.set`."""
    most_lines = max(map(len, panels.values()))
    sheet = Sheet(panels, legend_lines=ceil(most_lines / legend_columns))
    for ax, panel in zip(sheet.axes, panels.values(), strict=True):
        for line in panel:
            style = "o" if len(line.x) == 1 else line.style
            # A dashed line or a dot lies on top, since the solid lines still show beneath it.
            layer = 2 if style == "-" else 3
            (drawn,) = ax.plot(line.x, line.y, style, color=line.colour, label=plain(line.label), ms=4, zorder=layer)
            if line.interval:
                ax.vlines(line.x, *line.interval, color=drawn.get_color(), linewidth=1)
        ax.set(**settings)
        legend_below(ax, legend_columns, ax.lines)
    return sheet


def rate_chart(panels: Panels, **settings: Any) -> Sheet:
    """Draw a line chart whose y axis is in per cent, and stays between 0 and 100."""
    sheet = line_chart(panels, **settings)
    for ax in sheet.axes:
        ax.set_ylim(*np.clip(ax.get_ylim(), 0, 1))
        ax.yaxis.set_major_formatter(in_percent)
        for line in ax.lines:
            line.set_clip_on(False)  # a rate of 0% or 100% lies on the edge
    return sheet


def lines(
    series: Mapping[str, Array], x_label: str, y_label: str, x: Array | None = None, y_range: Any = None
) -> Sheet:
    """Draw a few quantities over steps, epochs or thresholds.

    Args:
        series: the N values of each quantity, by its name.
        x_label: the name of the x axis.
        y_label: the name of the y axis.
        x: the N places of the values. By default they are counted from 0.
        y_range: the lowest and the highest y to show.
    """
    panel = [Line(name, range(len(values)) if x is None else x, values) for name, values in series.items()]
    sheet = line_chart({"": panel}, xlabel=x_label, ylabel=y_label, ylim=y_range)
    sheet.axes[0].locator_params("x", integer=x is None)
    return sheet
