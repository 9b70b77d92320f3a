"""Figures. Each function returns a matplotlib figure, and those of a single panel take `ax=`."""

from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

matplotlib.style.use(["seaborn-v0_8-whitegrid", "seaborn-v0_8-colorblind"])
# Journals ask for embedded TrueType, not Type 3.
matplotlib.rcParams.update({"font.family": "DejaVu Sans", "font.size": 9, "grid.color": "0.9", "pdf.fonttype": 42})


def panels(count: int, width: float = 4.4, height: float = 3.2, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width * count, height), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False, **options)[0]


def in_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")
