"""A slider for the template size, with which the recovered faces, the EER and the attack's success move together."""

import io
from typing import TYPE_CHECKING, Any

import ipywidgets
import numpy as np
from PIL import Image

from faceveil.benchmark.configuration import Configuration
from faceveil.display import words
from faceveil.display.exhibits.attacks import recovered_pictures, shape_row
from faceveil.display.explorers import STYLE, Explorer, image, nearest, offer, svg
from faceveil.display.plots import MARKER
from faceveil.display.units import percent

if TYPE_CHECKING:
    from faceveil.result import Result

FORGERIES = "forgeries accepted, database"


class SizeExplorer(Explorer):
    def __init__(self, result: Result) -> None:
        self._result = result
        self._shapes: dict[str, dict[Any, dict[str, Any]]] = {}  # by feature type and size
        for recognition in sorted(
            [each for each in result.recognitions if each.configuration.is_papers],
            key=lambda shape: shape.configuration.p or 0,
        ):
            configuration = recognition.configuration
            row = shape_row(result, configuration) | {"EER": recognition.mean("eer"), "configuration": configuration}
            self._shapes.setdefault(configuration.features, {})[configuration.p] = row
        self._faces: dict[Configuration, str] = {}
        self.features = ipywidgets.Dropdown(description="features", **STYLE)
        self.size = ipywidgets.SelectionSlider(options=[("", 0)], description="template size", **STYLE)
        names = [name for name in result.study.features if name in self._shapes]
        offer(self.features, [(words.features_title(name), name) for name in names], names[0])
        super().__init__([self.features, self.size])

    def follow(self, moved: Any) -> None:
        shapes = self._shapes[self.features.value]
        headline = next(p for p, row in shapes.items() if row["configuration"].is_headline)
        p = nearest(list(shapes), self.size.value) if self.size.value else headline
        offer(self.size, [(f"{side}×{side}", side) for side in shapes], p)
        row = shapes[p]
        self.numbers.value = (
            f"Template <b>{p}×{p}</b>: EER <b>{percent(row['EER'])}</b> over all splits, forgeries accepted "
            f"<b>{row[FORGERIES]:.0%}</b>, and face recovery <b>{row['face recovery, one record']:.2f}</b> "
            "in the first split"
        )
        places, content = np.linspace(0, 1, len(shapes)), ""
        for column, name, colour, across in (
            ("EER", "EER", "#333", 0.2),
            (FORGERIES, "forgeries accepted", MARKER, 0.65),
        ):
            content += svg.line(places, np.array([shape[column] for shape in shapes.values()]), colour)
            content += svg.dot(places[list(shapes).index(p)], row[column], colour) + svg.text(
                across, 1.06, name, colour
            )
        chart = svg.panel(content, "side p of the template", list(map(str, shapes)), ["0%", "50%", "100%"])
        self.picture.value = chart + self._recovered(row["configuration"])

    def _recovered(self, configuration: Configuration) -> str:
        if configuration not in self._faces:
            self._faces[configuration] = ""
            if rows := recovered_pictures(self._result, configuration):
                enrolled, _, recovered = rows.values()
                picture = np.vstack([np.hstack(list(enrolled)), np.hstack(list(recovered))]).clip(0, 255)
                Image.fromarray(picture.astype(np.uint8)).save(content := io.BytesIO(), "png")
                caption = "<br>Above, the enrolled people. Below, what their stolen records give back."
                self._faces[configuration] = image(content.getvalue(), "png", picture.shape[1]) + caption
        return self._faces[configuration]
