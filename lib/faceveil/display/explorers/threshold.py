"""A slider for the threshold, with which the two errors move against each other."""

from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from faceveil.benchmark.recognition import REPORTED_FMRS, Recognition
from faceveil.core import metrics
from faceveil.display.explorers import ShapeExplorer, dropdown, offer, set_stops, slider, svg
from faceveil.display.plots import GENUINE, IMPOSTOR, MARKER
from faceveil.display.units import percent, size, target
from faceveil.display.words import scheme_title, size_title
from faceveil.schemes.scoring import NORMAL

if TYPE_CHECKING:
    from faceveil.result import Result

BINS = 50
STEPS = 200
ELSEWHERE = "where the slider is"


class View:
    """The distances of one row of eer.csv, with the parts of the picture that no threshold changes."""

    def __init__(self, recognition: Recognition, scenario: str, repeat: int) -> None:
        scores = recognition.scores(repeat, scenario)
        sides = {"genuine": scores.genuine, "impostor": scores.impostor}
        self.curve = metrics.curve(**sides)
        self.edges = np.histogram_bin_edges(scores.distance, BINS)
        self.decades = int(np.ceil(np.log10(len(scores.impostor))))  # of the FMR axis

        thresholds = {
            "the EER": metrics.eer_threshold(**sides),
            "the threshold set beforehand": recognition.rows(scenario).threshold.iloc[repeat],
        }
        for fmr in REPORTED_FMRS:
            thresholds[f"FMR {target(fmr)}"] = metrics.fmr_threshold(impostor=scores.impostor, fmr=fmr)
        self.operating_points = {name: value for name, value in thresholds.items() if np.isfinite(value)}
        self.stops = np.union1d(np.linspace(self.edges[0], self.edges[-1], STEPS), list(self.operating_points.values()))

        shares = np.array([np.histogram(side, self.edges)[0] / len(side) for side in sides.values()])
        corners = np.linspace(0, 1, BINS + 1).repeat(2)
        self.histograms = svg.text(0.35, 1.04, "genuine", GENUINE) + svg.text(0.65, 1.04, "impostor", IMPOSTOR)
        for heights, colour in zip(0.95 * shares / shares.max(), (GENUINE, IMPOSTOR), strict=True):
            self.histograms += svg.line(corners, [0, *heights.repeat(2), 0], "none", colour)

        along = self.curve.fmr.searchsorted(np.logspace(-self.decades, 0, STEPS), "right") - 1
        self.roc = svg.line(self._on_fmr_axis(self.curve.fmr[along]), 1 - self.curve.fnmr[along], GENUINE)

    def rates(self, threshold: float) -> tuple[float, float]:
        """Return the FMR and the FNMR at a threshold."""
        index = self.curve.thresholds.searchsorted(threshold, "right") - 1
        return self.curve.fmr[index], self.curve.fnmr[index]

    def picture(self, threshold: float) -> str:
        """Return the HTML of the histograms and of the ROC curve, with the threshold marked in both."""
        across = (threshold - self.edges[0]) / np.ptp(self.edges)
        marker = svg.line([across, across], [0, 1], MARKER)
        ticks = [f"{edge:.3g}" for edge in self.edges[::10]]
        html = svg.panel(self.histograms + marker, "distance", ticks, has_rates=False)

        fmr, fnmr = self.rates(threshold)
        marker = svg.dot(self._on_fmr_axis(fmr), 1 - fnmr, MARKER)
        ticks = [f"{100 / 10**decade:g}" for decade in range(self.decades, -1, -1)]
        return html + svg.panel(self.roc + marker + svg.text(0.5, 1.04, "genuine accepted"), "FMR (%)", ticks)

    def _on_fmr_axis(self, fmr: Any) -> Any:
        return 1 + np.log10(np.maximum(fmr, 10.0**-self.decades)) / self.decades


class ThresholdExplorer(ShapeExplorer):
    """Every row of the result's eer.csv can be chosen, and the threshold stops at each of its operating points."""

    def __init__(self, result: Result) -> None:
        super().__init__(sorted(result.recognitions, key=lambda row: row.configuration.is_baseline))
        by_configuration = {row.configuration: row for row in result.recognitions}
        self._view = cache(lambda configuration, *row: View(by_configuration[configuration], *row))
        self.scheme = dropdown("scheme")
        self.split = slider()
        self.go_to = dropdown("go to")
        self.threshold = slider()
        set_stops(self.split, result.study.protocol.repeats, 0)
        self.start(self.features, self.scheme, self.size, self.split, self.go_to, self.threshold)

    def draw(self, moved: Any) -> None:
        recognition, scenario = self._choose_row()
        view = self._view(recognition.configuration, scenario, self.split.value)
        points = view.operating_points
        if moved is self.threshold or (moved is self.go_to and self.go_to.value == ELSEWHERE):
            point = next((name for name in points if points[name] == view.stops[self.threshold.value]), ELSEWHERE)
        else:
            # Each row has its own scale of distances, so the threshold goes to the same operating point, or to the EER.
            point = self.go_to.value if self.go_to.value in points else "the EER"
            set_stops(self.threshold, len(view.stops), int(view.stops.searchsorted(points[point])))
        offer(self.go_to, {name: name for name in (*points, ELSEWHERE)}, point)

        threshold = view.stops[self.threshold.value]
        self.threshold.description = f"threshold {threshold:.4g}"
        self.split.description = f"split {self.split.value + 1} of {self.split.max + 1}"
        fmr, fnmr = view.rates(threshold)
        configuration = recognition.configuration
        template = f"template {size_title(configuration)}" if configuration.p else scheme_title(configuration)
        self.numbers.value = (
            f"FMR <b>{percent(fmr)}</b>, FNMR <b>{percent(fnmr)}</b> in {self.split.description}; "
            f"{escape(template)}, record {size(recognition.mean('record_bytes'))}"
        )
        self.picture.value = view.picture(threshold)

    def _choose_row(self) -> tuple[Recognition, str]:
        """Offer the schemes and sizes of the chosen feature type, and return the chosen one with its scenario."""
        recognitions = self.recognitions[self.features.value]
        titles = {}
        for recognition in recognitions:
            for scenario in reversed(recognition.scenarios):
                title = scheme_title(recognition.configuration)
                if len(recognition.scenarios) > 1:
                    title += ", own token" if scenario == NORMAL else ", token stolen"
                titles[recognition.configuration.label, scenario] = title
        offer(self.scheme, titles, self.scheme.value)
        label, scenario = self.scheme.value
        return self.choose_shape([row for row in recognitions if row.configuration.label == label]), scenario
