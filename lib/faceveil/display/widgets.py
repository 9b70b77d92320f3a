"""Sliders for the threshold and the template size. A move looks up known distances and redraws a few SVG shapes."""

from collections.abc import Sequence
from html import escape
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display

from faceveil.benchmark.recognition import Recognition
from faceveil.core import metrics
from faceveil.core.arrays import Array
from faceveil.display.tables import percent

WIDTH, HEIGHT, MARGIN = 290, 190, 45
BINS, STEPS = 50, 500
GENUINE, IMPOSTOR, MARKER = "#0072b2", "#009e73", "#d55e00"


class View:
    """The distances of one configuration's first split, with the parts of the picture that no threshold changes."""

    def __init__(self, result: Recognition) -> None:
        scores, self.result = result.scores(), result
        self.curve = metrics.curve(genuine=scores.genuine, impostor=scores.impostor)
        self.balance = metrics.eer_threshold(genuine=scores.genuine, impostor=scores.impostor)
        self.edges = np.histogram_bin_edges(scores.distance, BINS)
        self.decades = int(np.ceil(np.log10(len(scores.impostor))))
        shares = [np.histogram(side, self.edges)[0] / len(side) for side in (scores.genuine, scores.impostor)]
        steps = np.repeat(np.linspace(0, 1, BINS + 1), 2)
        self.histogram = "".join(
            f'<polygon points="{_points(steps, np.r_[0, np.repeat(share, 2), 0] / np.max(shares) * 0.88)}" '
            f'fill="{color}" opacity=".6"/><text x="{x}" y="14" fill="{color}">{name}</text>'
            for share, color, name, x in zip(
                shares, (GENUINE, IMPOSTOR), ("genuine", "impostor"), (35, 105), strict=True
            )
        )
        along = self.curve.fmr.searchsorted(np.logspace(-self.decades, 0, 200), "right") - 1
        line = _points(self._log_scale(self.curve.fmr[along]), 1 - self.curve.fnmr[along])
        self.roc = f'<polyline points="{line}" fill="none" stroke="{GENUINE}" stroke-width="2"/>'

    def numbers(self, threshold: float) -> str:
        rates, p = self._rates(threshold), self.result.configuration.p
        size = f"template <b>{p}x{p}</b> = {p * p:,} values, " if p else ""
        record = f"record {self.result.mean('record_bytes') / 1000:,.1f} kB"
        return f"FMR <b>{percent(rates.fmr)}</b> &emsp; FNMR <b>{percent(rates.fnmr)}</b> &emsp; {size}{record}"

    def picture(self, threshold: float) -> str:
        rates, (low, high) = self._rates(threshold), self.edges[[0, -1]]
        x = WIDTH * (threshold - low) / (high - low)
        line = f'<line x1="{x:.1f}" x2="{x:.1f}" y2="{HEIGHT}" stroke="{MARKER}" stroke-width="2"/>'
        across, down = WIDTH * self._log_scale(rates.fmr), HEIGHT * rates.fnmr
        point = f'<circle cx="{across:.1f}" cy="{down:.1f}" r="5" fill="{MARKER}"/>'
        distances = [f"{value:.3g}" for value in np.linspace(low, high, 5)]
        fmrs = [f"{100 * value:g}%" for value in np.logspace(-self.decades, 0, self.decades + 1)]
        return _panel(self.histogram + line, "distance", distances, []) + _panel(
            self.roc + point, "FMR, against genuine accepted", fmrs, ["0%", "50%", "100%"]
        )

    def _rates(self, threshold: float) -> metrics.Rates:
        index = self.curve.thresholds.searchsorted(threshold, "right") - 1
        return metrics.Rates(self.curve.fmr[index], self.curve.fnmr[index])

    def _log_scale(self, fmr: Any) -> Any:
        return 1 + np.log10(np.maximum(fmr, 10.0**-self.decades)) / self.decades


class Explorer:
    """Shows the shapes of the paper's scheme or, in a run without it, the other schemes."""

    def __init__(self, results: Sequence[Recognition]) -> None:
        shaped = sorted((one for one in results if one.configuration.p), key=lambda one: one.configuration.p or 0)
        self._views: dict[str, dict[str, View]] = {one.configuration.features: {} for one in results}
        for one in shaped or results:
            self._views[one.configuration.features][one.configuration.label.removeprefix("gan_rp ")] = View(one)
        style: dict[str, Any] = {"style": {"description_width": "100px"}, "layout": {"width": "620px"}}
        self.features = ipywidgets.ToggleButtons(options=list(self._views), description="features", **style)
        self.size = ipywidgets.SelectionSlider(options=[""], description="template size", **style)
        self.threshold = ipywidgets.FloatSlider(description="threshold", readout_format=".4g", **style)
        self.numbers, self.picture = ipywidgets.HTML(), ipywidgets.HTML()
        self.numbers.add_class("faceveil-numbers")
        self._adjusting = False
        self._show_features()
        self.features.observe(self._show_features, "value")
        self.size.observe(self._show_size, "value")
        self.threshold.observe(self._draw, "value")

    def _ipython_display_(self) -> None:
        display(ipywidgets.VBox([self.features, self.size, self.threshold, self.numbers, self.picture]))

    @property
    def view(self) -> View:
        return self._views[self.features.value][self.size.value]

    def _show_features(self, _: object = None) -> None:
        self._adjusting = True
        self.size.options = list(self._views[self.features.value])
        self.size.value = self.size.options[-1]
        self._adjusting = False
        self._show_size()

    def _show_size(self, _: object = None) -> None:
        """Each shape has its own scale of distances, so the threshold starts again at the EER."""
        if self._adjusting:
            return
        low, high = map(float, self.view.edges[[0, -1]])
        self._adjusting = True
        with self.threshold.hold_sync(), self.threshold.hold_trait_notifications():
            self.threshold.min, self.threshold.max, self.threshold.step = low, high, (high - low) / STEPS
            self.threshold.value = self.view.balance
        self._adjusting = False
        self._draw()

    def _draw(self, _: object = None) -> None:
        if not self._adjusting:
            self.numbers.value = self.view.numbers(self.threshold.value)
            self.picture.value = self.view.picture(self.threshold.value)


def _points(x: Array, y: Array) -> str:
    return " ".join(f"{across * WIDTH:.1f},{(1 - up) * HEIGHT:.1f}" for across, up in zip(x, y, strict=True))


def _panel(content: str, label: str, x_ticks: list[str], y_ticks: list[str]) -> str:
    texts: list[tuple[float, float, str]] = [
        (WIDTH * i / (len(x_ticks) - 1), HEIGHT + 15, tick) for i, tick in enumerate(x_ticks)
    ]
    texts += [(-20, HEIGHT * (1 - i / (len(y_ticks) - 1)) + 4, tick) for i, tick in enumerate(y_ticks)]
    labels = "".join(
        f'<text x="{x:.0f}" y="{y:.0f}">{escape(text)}</text>'
        for x, y, text in [*texts, (WIDTH / 2, HEIGHT + 33, label)]
    )
    return (
        f'<svg width="{WIDTH + 2 * MARGIN}" height="{HEIGHT + MARGIN + 10}" font-size="12" text-anchor="middle" '
        f'fill="currentColor"><g transform="translate({MARGIN} 10)">'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#999"/>{content}{labels}</g></svg>'
    )
