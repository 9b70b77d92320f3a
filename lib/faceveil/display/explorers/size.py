"""A slider for the template size, with which the recovered faces, the EER and the forgeries move together."""

from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from faceveil.benchmark.configuration import Configuration
from faceveil.display.exhibits.attacks import recovered_pictures, shape_row
from faceveil.display.explorers import ShapeExplorer, svg
from faceveil.display.plots import GREY, MARKER
from faceveil.display.units import percent
from faceveil.display.words import noun, size_title

if TYPE_CHECKING:
    from faceveil.result import Result

FORGERIES = "forgeries accepted, database"


class SizeExplorer(ShapeExplorer):
    """The attacks on each template size of the paper's scheme, which the result must have."""

    def __init__(self, result: Result) -> None:
        shapes = [shape for shape in result.recognitions if shape.configuration.is_papers]
        super().__init__(shapes)
        self._recovery = f"{noun(result.study)} recovery"
        self._faces = cache(partial(_faces, result))
        self._rows = {shape.configuration: shape_row(result, shape) for shape in shapes}
        self.start(self.features, self.size)

    def draw(self, moved: Any) -> None:
        shapes = self.recognitions[self.features.value]
        configuration = self.choose_shape(shapes).configuration
        row = self._rows[configuration]
        self.numbers.value = (
            f"Template <b>{size_title(configuration)}</b>: EER <b>{percent(row['EER'])}</b> over all splits, "
            f"forgeries accepted <b>{row[FORGERIES]:.0%}</b>, and {self._recovery} "
            f"<b>{row[f'{self._recovery}, one record']:.2f}</b> in the first split"
        )

        rows = {shape.configuration.p: self._rows[shape.configuration] for shape in reversed(shapes)}
        places = np.linspace(0, 1, len(rows))
        content = svg.text(0.2, 1.06, "EER", GREY) + svg.text(0.65, 1.06, "forgeries accepted", MARKER)
        for column, colour in (("EER", GREY), (FORGERIES, MARKER)):
            content += svg.line(places, [other[column] for other in rows.values()], colour)
            content += svg.dot(places[self.size.value], row[column], colour)
        chart = svg.panel(content, "side p of the template", list(map(str, rows)))
        self.picture.value = chart + self._faces(configuration)


def _faces(result: Result, configuration: Configuration) -> str:
    """Return the HTML of the first victims above their recovered faces, if the features can be drawn."""
    pictures = recovered_pictures(result, configuration)
    if not pictures:
        return ""
    enrolled, _, recovered = pictures.values()
    faces = np.block([list(enrolled), list(recovered)])
    caption = "The upper row shows the enrolled people, and the lower row what their stolen records give back."
    return f"{svg.photo(faces)}<br>{caption}"
