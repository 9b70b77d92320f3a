"""Figures of plain arrays. Each is a sheet of equal panels that stand alone, so that a phone can stack them."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

DPI = 150
GENUINE, IMPOSTOR, MARKER, GREY = "#0072b2", "#e69f00", "#d55e00", "#555555"
LEGEND_LINE = 0.19  # inches


class Sheet(Figure):
    """A matplotlib figure with one panel for each title. Sizes are in inches.

    Margins are fixed rather than fitted: that halves the time to draw, and keeps each panel inside its own cell.
    """

    def __init__(
        self,
        titles: Sequence[str] = ("",),
        *,
        size: tuple[float, float] = (4.4, 3.1),
        margins: tuple[float, float, float, float] = (0.75, 0.55, 0.22, 0.32),  # left, bottom, right, top
        columns: int = 2,
        legend_lines: int = 0,
    ) -> None:
        self.columns, self.rows = min(columns, len(titles)), -(-len(titles) // columns)
        (left, bottom, right, top), below = margins, legend_lines * LEGEND_LINE + 0.1 * bool(legend_lines)
        width, height, bottom = size[0], size[1] + below, bottom + below
        super().__init__(figsize=(width * self.columns, height * self.rows), dpi=DPI)
        self._legend_anchor = ((width / 2 - left) / (width - left - right), -margins[1] / (height - bottom - top))
        self.panels: list[Any] = []
        for number, title in enumerate(titles):
            row, column = divmod(number, self.columns)
            corner = (column + left / width) / self.columns, (self.rows - 1 - row + bottom / height) / self.rows
            extent = (1 - (left + right) / width) / self.columns, (1 - (bottom + top) / height) / self.rows
            ax = self.add_axes((*corner, *extent), axisbelow=True)
            ax.set_title(plain(title), fontsize=10, y=1)
            ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(labelsize=9)
            ax.grid(color="0.92")
            self.panels.append(ax)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.panels)

    def legend_below(self, ax: Any, columns: int = 2, **options: Any) -> None:
        """In the room that `legend_lines` has left."""
        style = {"fontsize": 9, "frameon": False, "columnspacing": 1, "labelspacing": 0.4, "borderaxespad": 0}
        ax.legend(loc="upper center", bbox_to_anchor=self._legend_anchor, ncols=columns, **style, **options)

    def encoded(self, kind: str) -> bytes:
        """As `png` or `pdf`, the same bytes each time."""
        buffer = io.BytesIO()
        options: Any = {"metadata": {"CreationDate": None}} if kind == "pdf" else {"pil_kwargs": {"compress_level": 2}}
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals ask for embedded TrueType, not Type 3
            self.savefig(buffer, format=kind, dpi=DPI, **options)
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.encoded("png"), {"width": int(self.get_figwidth() * 96)}


def plain(text: str) -> str:
    """Users' text is never mathematics."""
    return text.replace("$", r"\$")


def in_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")


def rate_axis(ax: Any, name: str, highest: float = 1) -> None:
    """From 0 to a little above the highest rate, but never past 100%, nor empty where every rate is 0."""
    getattr(ax, f"set_{name}lim")(0, float(np.clip(np.nan_to_num(highest) * 1.08, 0.01, 1)))
    getattr(ax, f"{name}axis").set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    in_percent(getattr(ax, f"{name}axis"))


def label_sizes(ax: Any, sizes: Sequence[int]) -> None:
    """Template sizes at 0, 1, 2 and so on."""
    ax.set_xticks(range(len(sizes)), map(str, sizes))
    ax.set_xlabel("side p of the p×p template")
