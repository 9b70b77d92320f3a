"""Sliders for the threshold and the template size."""

from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets
import numpy as np

from faceveil.benchmark.recognition import REPORTED_FMRS, Recognition
from faceveil.core import metrics
from faceveil.display import words
from faceveil.display.explorers import STYLE, Explorer, nearest, offer, svg
from faceveil.display.plots import GENUINE, IMPOSTOR, MARKER
from faceveil.display.units import percent, size, target

if TYPE_CHECKING:
    from faceveil.result import Result

BINS, STEPS = 50, 200
EER, ELSEWHERE = "the EER", "where the slider is"


class View:
    """The distances of one row of eer.csv, with the parts of the picture that no threshold changes."""

    def __init__(self, recognition: Recognition, scenario: str, repeat: int) -> None:
        scores = recognition.scores(repeat, scenario)
        sides = {"genuine": scores.genuine, "impostor": scores.impostor}
        self.curve, edges = metrics.curve(**sides), np.histogram_bin_edges(scores.distance, BINS)
        self.low, self.high = edges[[0, -1]]
        self.decades = int(np.ceil(np.log10(len(scores.impostor))))

        named = {
            EER: metrics.eer_threshold(**sides),
            "the threshold set beforehand": recognition.rows(scenario).threshold.iloc[repeat],
        }
        named |= {
            f"FMR {target(fmr)}": metrics.fmr_threshold(impostor=scores.impostor, fmr=fmr) for fmr in REPORTED_FMRS
        }
        self.operating_points = {name: float(value) for name, value in named.items() if np.isfinite(value)}
        self.stops = np.union1d(np.linspace(self.low, self.high, STEPS), list(self.operating_points.values())).tolist()

        shares = {name: np.histogram(side, edges)[0] / len(side) for name, side in sides.items()}
        steps, tallest = np.repeat(np.linspace(0, 1, BINS + 1), 2), np.max(list(shares.values()))
        self.histogram = ""
        for (name, share), colour, across in zip(shares.items(), (GENUINE, IMPOSTOR), (0.35, 0.65), strict=True):
            outline = svg.points(steps, np.r_[0, np.repeat(share, 2), 0] / tallest * 0.95)
            self.histogram += (
                f'<polygon points="{outline}" fill="{colour}" opacity=".6"/>{svg.text(across, 1.04, name, colour)}'
            )
        along = self.curve.fmr.searchsorted(np.logspace(-self.decades, 0, 200), "right") - 1
        self.roc = svg.line(self._log_scale(self.curve.fmr[along]), 1 - self.curve.fnmr[along], GENUINE)

    def rates(self, threshold: float) -> metrics.Rates:
        index = self.curve.thresholds.searchsorted(threshold, "right") - 1
        return metrics.Rates(self.curve.fmr[index], self.curve.fnmr[index])

    def picture(self, threshold: float) -> str:
        rates, across = self.rates(threshold), (threshold - self.low) / (self.high - self.low)
        marker = svg.line(np.full(2, across), np.arange(2), MARKER)
        distances = [f"{value:.3g}" for value in np.linspace(self.low, self.high, 5)]
        fmrs = [f"{100 * value:g}" for value in np.logspace(-self.decades, 0, self.decades + 1)]
        point = svg.dot(self._log_scale(rates.fmr), 1 - rates.fnmr, MARKER) + svg.text(0.5, 1.04, "genuine accepted")
        return svg.panel(self.histogram + marker, "distance", distances) + svg.panel(
            self.roc + point, "FMR (%)", fmrs, ["0%", "50%", "100%"]
        )

    def _log_scale(self, fmr: Any) -> Any:
        return 1 + np.log10(np.maximum(fmr, 10.0**-self.decades)) / self.decades


class ThresholdExplorer(Explorer):
    """Every row of eer.csv can be chosen, and the threshold stops at each of its operating points."""

    def __init__(self, result: Result) -> None:
        self._recognitions = sorted(result.recognitions, key=lambda row: row.configuration.is_baseline)
        self._views: dict[tuple[Any, ...], View] = {}
        self.features, self.scheme, self.go_to = (
            ipywidgets.Dropdown(description=name, **STYLE) for name in ("features", "scheme", "go to")
        )
        self.size, self.split, self.threshold = (
            ipywidgets.SelectionSlider(options=[("", 0)], description=name, **STYLE)
            for name in ("template size", "split", "threshold")
        )
        offer(
            self.features,
            [(words.features_title(name), name) for name in result.study.features],
            next(iter(result.study.features)),
        )
        offer(self.split, [(str(repeat + 1), repeat) for repeat in range(result.study.protocol.repeats)], 0)
        super().__init__([self.features, self.scheme, self.size, self.split, self.go_to, self.threshold])

    def follow(self, moved: Any) -> None:
        recognition, scenario = self._choose_row()
        key = (recognition.configuration, scenario, self.split.value)
        view = self._views[key] = self._views.get(key) or View(recognition, scenario, self.split.value)

        # Each row has its own scale of distances, so the threshold goes to the same operating point, or to the EER.
        point = self.go_to.value if self.go_to.value in view.operating_points else EER
        if moved is self.threshold or (moved is self.go_to and self.go_to.value == ELSEWHERE):
            point = next(
                (name for name, value in view.operating_points.items() if value == self.threshold.value), ELSEWHERE
            )
        else:
            offer(self.threshold, [(f"{stop:.4g}", stop) for stop in view.stops], view.operating_points[point])
        offer(self.go_to, [(name, name) for name in (*view.operating_points, ELSEWHERE)], point)

        rates, p = view.rates(self.threshold.value), recognition.configuration.p
        template = f"template <b>{p}×{p}</b>, " if p else f"{escape(words.scheme_title(recognition.configuration))}, "
        self.numbers.value = (
            f"FMR <b>{percent(rates.fmr)}</b>, FNMR <b>{percent(rates.fnmr)}</b> in split {self.split.value + 1} of "
            f"{len(self.split.options)}; {template}record {size(recognition.mean('record_bytes'))}"
        )
        self.picture.value = view.picture(self.threshold.value)

    def _choose_row(self) -> tuple[Recognition, str]:
        """Keep the scheme and the size where the other controls allow it."""
        own = [row for row in self._recognitions if row.configuration.features == self.features.value]
        schemes = {}
        for recognition in own:
            for scenario in reversed(recognition.scenarios):
                token = (
                    ""
                    if len(recognition.scenarios) == 1
                    else ", token stolen"
                    if scenario == recognition.face_alone
                    else ", own token"
                )
                schemes[recognition.configuration.label, scenario] = (
                    words.scheme_title(recognition.configuration) + token
                )
        label, scenario = self.scheme.value if self.scheme.value in schemes else next(iter(schemes))
        offer(self.scheme, [(title, key) for key, title in schemes.items()], (label, scenario))

        shapes = {row.configuration.p or 0: row for row in own if row.configuration.label == label}
        headline = next(p for p, row in shapes.items() if row.configuration.is_headline)
        p = nearest(list(shapes), self.size.value) if headline and self.size.value else headline
        offer(self.size, [(f"{side}×{side}", side) for side in sorted(shapes)], p)
        return shapes[p], scenario
