"""Exhibits are the sentences, tables and figures that the notebooks and the report show.

The other files of this package have a function for each, which takes a `Result`. It yields nothing where the exhibit
does not apply. exhibits.html.j2 has a macro for each class below, which writes its HTML.
"""

import io
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from PIL import Image

from faceveil.display import tables
from faceveil.display.plots import DPI, SCREEN_DPI, Sheet

TEMPLATES = Environment(loader=PackageLoader("faceveil.display"), autoescape=True)


class Exhibit:
    """Something that shows itself as HTML, in the same way in a notebook and in the report."""

    name = ""  # tables and figures have one, by which `Result` finds them and their files are named
    in_report = True

    def files(self) -> dict[str, bytes]:
        """Return the exhibit's own files, by their paths in a run folder."""
        return {}

    def _repr_html_(self) -> str:
        macros = TEMPLATES.get_template("exhibits.html.j2").module
        return getattr(macros, type(self).__name__)(self)


type Exhibits = Iterator[Exhibit]


@dataclass(eq=False)
class Text(Exhibit):
    title: str
    text: str


@dataclass(eq=False)
class Card(Exhibit):
    """A question with its short answer, and the sentences that back it."""

    question: str
    answer: str
    text: str
    tone: str = "plain"  # or good, bad or open, which show a tick, a cross or a question mark


@dataclass(eq=False)
class Answer(Exhibit):
    """The first screen of the report."""

    title: str
    cards: list[Card]
    basis: str  # the rule and the data that the cards rest on
    evidence: str  # the section of the report that backs them
    pictures: list[str]  # the names of figures that could stand beside them, the best first

    def __repr__(self) -> str:
        cards = [f"{card.question} {card.answer}\n{card.text}" for card in self.cards]
        return "\n\n".join([self.title, *cards, self.basis])


@dataclass(eq=False)
class Table(Exhibit):
    """A table of the report. `frame` has its numbers, with rates as fractions."""

    name: str = field()
    title: str
    caption: str
    rows: Any
    units: tables.Units = field(default_factory=dict)
    most_open_rows: int = 8  # a longer table opens on a click

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @property
    def columns(self) -> list[tables.Column]:
        return tables.columns(self.frame, self.units)

    @property
    def latex(self) -> str:
        return tables.to_latex(self.frame, self.units, f"{self.title}. {self.caption}", self.name)

    def files(self) -> dict[str, bytes]:
        return {f"tables/{self.name}.csv": tables.to_csv(self.frame), f"tables/{self.name}.tex": self.latex.encode()}

    def __repr__(self) -> str:
        return f"{tables.to_text(self.frame, self.units)}\n{self.caption}"


@dataclass(eq=False)
class Figure(Exhibit):
    """A figure of the report. It is drawn only when it is first needed."""

    name: str = field()
    caption: str
    draw: Callable[[], Sheet] = field(repr=False)
    in_report: bool = True  # a figure is kept out if it shows faces that may not be passed on

    @cached_property
    def sheet(self) -> Sheet:
        return self.draw()

    @cached_property
    def png(self) -> bytes:
        return self.sheet.encoded("png")

    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.png": self.png, f"figures/{self.name}.pdf": self.sheet.encoded("pdf")}

    def panels(self) -> Iterator[tuple[str, int]]:
        """Yield each panel as a PNG in base64, with its width on a screen. The page lays them out to suit itself."""
        whole = Image.open(io.BytesIO(self.png))
        for ax in self.sheet.axes:
            left, bottom, right, top = ax.figure.bbox.extents
            png = self.png
            if len(self.sheet.axes) > 1:
                buffer = io.BytesIO()
                panel = whole.crop((left, whole.height - top, right, whole.height - bottom))
                panel.convert("RGB").save(buffer, "png", compress_level=4)
                png = buffer.getvalue()
            yield b64encode(png).decode(), round((right - left) * SCREEN_DPI / DPI)
