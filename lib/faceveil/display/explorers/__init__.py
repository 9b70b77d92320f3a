"""Sliders. A move looks up what is known already and redraws a few shapes, within a frame or two."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import ipywidgets
from IPython.display import display

STYLE: dict[str, Any] = {"style": {"description_width": "90px"}, "layout": {"width": "96%", "max_width": "640px"}}
STILL_NOTE = "<p><i>This is a still picture. To get its sliders, run this notebook's cells from the top.</i></p>"


class Explorer:
    """Controls above a line of numbers and a picture. Subclasses say what to draw."""

    def __init__(self, controls: Sequence[Any]) -> None:
        self.numbers, self.picture = ipywidgets.HTML(), ipywidgets.HTML()
        self.numbers.add_class("faceveil-numbers")
        self._box, self._adjusting = ipywidgets.VBox([*controls, self.numbers, self.picture]), False
        self._adjust(None)
        for control in controls:
            control.observe(lambda change: self._adjust(change.owner), "value")

    def follow(self, moved: Any) -> None:
        """Bring the other controls into line with the one that was moved, and draw."""
        raise NotImplementedError

    def _adjust(self, moved: Any) -> None:
        if not self._adjusting:
            self._adjusting = True
            try:
                self.follow(moved)
            finally:
                self._adjusting = False

    def _ipython_display_(self) -> None:
        """Beside the widget goes a still picture, which is all that a saved notebook keeps."""
        still = f'<p class="mathjax_ignore">{self.numbers.value}</p>{self.picture.value}{STILL_NOTE}'
        display(self._box._repr_mimebundle_() | {"text/html": still, "text/plain": type(self).__name__}, raw=True)


def offer(control: Any, options: Sequence[tuple[str, Any]], value: Any) -> None:
    """Set a control's options and its value at once. One with nothing to choose from is hidden."""
    with control.hold_sync():
        if tuple(options) != tuple(control.options):
            control.options = tuple(options)
        control.value = value
    control.layout.display = None if len(options) > 1 else "none"


def nearest(sizes: Sequence[int], wanted: int) -> int:
    return min(sizes, key=lambda size: max(size / wanted, wanted / size))


def image(content: bytes, kind: str, width: int) -> str:
    """It shrinks with a narrow window."""
    return f'<img src="data:image/{kind};base64,{b64encode(content).decode()}" style="width:{width}px;max-width:100%">'
