"""Sentences, tables and figures. Each shows itself in a notebook, and renders to an item of the report and to files.

The other files here make them from `Measurements`, with a function for each. It returns None where there is nothing
to show.
"""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from faceveil.display import tables

if TYPE_CHECKING:
    from faceveil.display.plots import Sheet

FOLD_FROM = 9  # rows


class Rendered(NamedTuple):
    item: dict[str, Any] | None  # for the report, as JSON can hold it
    files: dict[str, bytes]


@dataclass(frozen=True)
class Text:
    section: str
    name: str
    text: str

    def _repr_html_(self) -> str:
        return f'<p class="mathjax_ignore"><b>{escape(self.name)}.</b> {escape(self.text)}</p>'

    def __repr__(self) -> str:
        return f"{self.name}. {self.text}"

    def render(self) -> Rendered:
        return Rendered({"kind": "text", "section": self.section, "name": self.name, "text": self.text}, {})


@dataclass(frozen=True, repr=False)
class Table:
    section: str
    name: str
    frame: pd.DataFrame
    title: str
    caption: str = ""
    always_open: bool = False

    def _repr_html_(self) -> str:
        caption = f"<b>{escape(self.title)}.</b> {escape(self.caption)}"
        table = f'<div style="overflow-x:auto">{tables.to_html(self.frame)}</div>'
        if self._is_folded:
            return f'<details class="mathjax_ignore"><summary>{caption}</summary>{table}</details>'
        return f'<p class="mathjax_ignore">{caption}</p>{table}'

    def __repr__(self) -> str:
        return f"{tables.to_text(self.frame)}\n{self.caption}"

    def render(self) -> Rendered:
        item = {"kind": "table", "section": self.section, "name": self.name, "title": self.title, "text": self.caption}
        files = {f"tables/{self.name}.csv": tables.to_csv(self.frame), f"tables/{self.name}.tex": self.latex.encode()}
        return Rendered(item | {"html": tables.to_html(self.frame), "folded": self._is_folded}, files)

    @property
    def latex(self) -> str:
        return tables.to_latex(self.frame, f"{self.title}. {self.caption}".strip(), self.name)

    @property
    def _is_folded(self) -> bool:
        return len(self.frame) >= FOLD_FROM and not self.always_open


@dataclass(frozen=True, repr=False)
class Figure:
    section: str
    name: str
    sheet: Sheet
    caption: str
    in_report: bool = True  # not if it shows faces that may not be passed on

    @cached_property
    def png(self) -> bytes:
        return self.sheet.encoded("png")

    def _repr_html_(self) -> str:
        source, width = f"data:image/png;base64,{b64encode(self.png).decode()}", int(self.sheet.get_figwidth() * 96)
        caption = escape(self.caption)
        return f'<img src="{source}" width="{width}" alt="{caption}"><p class="mathjax_ignore"><i>{caption}</i></p>'

    def __repr__(self) -> str:
        return f"Figure: {self.caption}"

    def render(self) -> Rendered:
        files = {f"figures/{self.name}.png": self.png, f"figures/{self.name}.pdf": self.sheet.encoded("pdf")}
        item = {"kind": "figure", "section": self.section, "name": self.name, "text": self.caption}
        grid = {"grid": [self.sheet.rows, self.sheet.columns, len(self.sheet.panels)]}
        return Rendered(item | grid if self.in_report else None, files)


@dataclass(frozen=True, repr=False)
class Files:
    """For other programs, and not shown."""

    contents: dict[str, bytes]

    @property
    def name(self) -> str:
        return min(self.contents, default="")

    def render(self) -> Rendered:
        return Rendered(None, self.contents)


class Card(NamedTuple):
    """A question and its answer. `tone` is good, bad, open, plain, or the colour of a scheme."""

    question: str
    answer: str
    text: str
    tone: str = "plain"


MARKS = {"good": "✔", "bad": "✘", "open": "?", "plain": "•"}


@dataclass(frozen=True, repr=False)
class Cards:
    section: str
    name: str
    cards: list[Card]
    title: str = ""
    basis: str = ""  # what data they rest on
    pictures: tuple[str, ...] = ()  # the names of figures that could stand beside them, the best first

    def _repr_html_(self) -> str:
        lines = [f"<h3>{escape(self.title)}</h3>"] if self.title else []
        for card in self.cards:
            answer = f"{escape(card.question)} {MARKS.get(card.tone, '')} {escape(card.answer)}"
            lines.append(f"<p><b>{answer}</b><br>{escape(card.text)}</p>")
        return f'<div class="mathjax_ignore">{"".join(lines)}<p><i>{escape(self.basis)}</i></p></div>'

    def __repr__(self) -> str:
        answers = (f"{card.question} {card.answer}\n{card.text}" for card in self.cards)
        return "\n\n".join(filter(None, [self.title, *answers, self.basis]))

    def render(self) -> Rendered:
        item = {"kind": "cards", "section": self.section, "name": self.name, "title": self.title, "basis": self.basis}
        cards = [card._asdict() | {"mark": MARKS.get(card.tone, "")} for card in self.cards]
        return Rendered(item | {"cards": cards, "pictures": list(self.pictures), "text": repr(self)}, {})


Exhibit = Text | Table | Figure | Files | Cards


def flattened(exhibits: Iterable[Any]) -> list[Exhibit]:
    """Without the Nones, and with lists opened."""
    found: list[Exhibit] = []
    for exhibit in exhibits:
        found += flattened(exhibit) if isinstance(exhibit, list) else [exhibit] if exhibit is not None else []
    return found
