"""Explorers are the notebooks' sliders. A move looks up what was measured and redraws a few shapes."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets
from IPython.display import display

from faceveil.benchmark.recognition import Recognition
from faceveil.core.errors import FaceveilError
from faceveil.display.exhibits.cells import by_features
from faceveil.display.words import features_title

STYLE = {"style": {"description_width": "125px"}, "layout": {"width": "96%", "max_width": "640px"}}
STILL_NOTE = "<p><i>This is a still picture. To get its sliders, run this notebook's cells from the top.</i></p>"


class Explorer:
    """Controls above a line of numbers and a picture."""

    def __init__(self) -> None:
        # This is called before each redraw. If it raises a FaceveilError, the message replaces what would be drawn.
        self.check: Callable[[], None] = lambda: None
        self.numbers = ipywidgets.HTML().add_class("faceveil-numbers")
        self.picture = ipywidgets.HTML()

    def start(self, *controls: Any) -> None:
        """Lay these controls out, draw once, and draw again whenever one of them moves."""
        self._box = ipywidgets.VBox([*controls, self.numbers, self.picture])
        self._is_drawing = False
        self._redraw(None)
        for control in controls:
            control.observe(lambda change: self._redraw(change.owner), "value")

    def draw(self, moved: Any) -> None:
        """Bring the other controls into line with the one that was moved, and fill in `numbers` and `picture`."""
        raise NotImplementedError

    def _redraw(self, moved: Any) -> None:
        """Draw for the control that was moved or, if the results are out of date, show that message instead."""
        if self._is_drawing:  # `draw` moves the other controls, which must not start it again
            return
        self._is_drawing = True
        try:
            self.check()
            self.draw(moved)
        except FaceveilError as error:
            self.numbers.value = f"<b>{escape(str(error))}</b>"
            self.picture.value = ""
        finally:
            self._is_drawing = False

    def _ipython_display_(self) -> None:
        """Show the widget together with a still picture, which is all that a saved notebook keeps."""
        still = f'<p class="mathjax_ignore">{self.numbers.value}</p>{self.picture.value}{STILL_NOTE}'
        display(self._box._repr_mimebundle_() | {"text/html": still, "text/plain": type(self).__name__}, raw=True)


class ShapeExplorer(Explorer):
    """An explorer of measured schemes, in which the feature type and the template size can be chosen."""

    def __init__(self, recognitions: list[Recognition]) -> None:
        super().__init__()
        self.recognitions = by_features(recognitions)
        self.features = dropdown("features")
        self.size = slider()
        self.sides = [0]  # the side of the template at each stop of the size slider, or 0 if it has no shapes
        offer(self.features, {name: features_title(name) for name in self.recognitions})

    def choose_shape(self, shapes: list[Recognition]) -> Recognition:
        """Offer these shapes of one scheme, and return the one that is nearest to where the size slider was."""
        by_side = {shape.configuration.p or 0: shape for shape in reversed(shapes)}
        side = next(side for side, shape in by_side.items() if shape.configuration.is_headline)
        if side and (wanted := self.sides[self.size.value]):
            side = min(by_side, key=lambda side: max(side / wanted, wanted / side))
        self.sides = list(by_side)
        set_stops(self.size, len(by_side), self.sides.index(side))
        self.size.description = f"size {side}×{side}"
        return by_side[side]


def dropdown(description: str) -> Any:
    return ipywidgets.Dropdown(description=description, **STYLE)


def slider() -> Any:
    """Return a slider over numbered stops, whose `description` is to say what the chosen stop stands for.

    A `SelectionSlider` would do that by itself. But in a browser it keeps its old number of stops when its options
    are swapped, and its readout can be typed into without any effect.
    """
    return ipywidgets.IntSlider(readout=False, **STYLE)


def set_stops(control: Any, count: int, chosen: int) -> None:
    """Give a slider this many stops, and move it to one of them. A slider with a single stop is hidden."""
    control.max = count - 1  # the browser must have the new range before it gets the new value
    control.value = chosen
    control.layout.display = None if count > 1 else "none"


def offer(control: Any, labels: dict[Any, str], value: Any = None) -> None:
    """Give a dropdown these values with their labels, and set it to `value` or, if that is none of them, to the first.

    A dropdown with nothing to choose from is hidden.
    """
    with control.hold_sync():
        control.options = tuple((label, option) for option, label in labels.items())
        control.value = value if value in labels else next(iter(labels))
    control.layout.display = None if len(labels) > 1 else "none"
