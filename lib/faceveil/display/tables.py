"""Tables as CSV, text and LaTeX, and the cells from which a template makes their HTML.

A table is a DataFrame. A column such as "EER low", whose heading is another's followed by one of the suffixes below,
is not shown on its own but inside the cells of that other column.
"""

import re
from collections.abc import Mapping
from itertools import batched
from textwrap import wrap
from typing import Any, NamedTuple

import pandas as pd

from faceveil.core.spreadsheets import as_text
from faceveil.display.units import decimals_for

LOW = " low"
HIGH = " high"
CHANCE = " chance"
REAL = " real photo"  # the rate of a real photo, beside that of a rebuilt picture
NOTE = " note"
TITLE = " title"  # what people read in place of the value

# A unit is the format of a column's real numbers.
RATE = ".2%"  # it gets more decimals where a rare error needs them
SHARE = ".0%"  # of a hundred victims or so
DIFFERENCE = "+.2%"
NUMBER = "z,.2f"  # for a column that declares no unit
type Units = Mapping[str, str]  # by the column's heading

LATEX_ROWS = 36  # this many fit on a page
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$"}
)


class Cell(NamedTuple):
    value: str
    beside: str = ""  # its interval or its chance level
    note: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.beside})" if self.beside else self.value


EMPTY = Cell("-")


class Column(NamedTuple):
    heading: str
    cells: list[Cell]
    is_numeric: bool


def columns(table: pd.DataFrame, units: Units) -> list[Column]:
    """Return the columns as people read them. Empty ones are left out, and so is a feature type that all share."""
    hidden = {key + suffix for key in table for suffix in (LOW, HIGH, CHANCE, REAL, NOTE, TITLE)}
    if "features" in table and table.features.nunique() == 1:
        hidden.add("features")
    rows = [row.dropna().to_dict() for _, row in table.astype(object).iterrows()]
    shown = []
    for key in table.columns.difference(hidden, sort=False):
        unit = units.get(key, NUMBER)
        is_numeric = table[key].dtype.kind in "if"
        if is_numeric and unit == RATE:  # all rows get the same decimals, so that they line up
            unit = f".{table[key].map(decimals_for).max()}%"
        heading = key[0].upper() + key[1:] if len(key) > 1 else key
        cells = [_cell(row, key, unit) for row in rows]
        if set(cells) != {EMPTY}:
            shown.append(Column(heading, cells, is_numeric))
    return shown


def to_csv(table: pd.DataFrame) -> bytes:
    """Return a CSV file in which no spreadsheet takes a name for a formula."""
    guarded = table.select_dtypes(["object", "str"]).map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def to_text(table: pd.DataFrame, units: Units) -> str:
    """Return the table for a terminal."""
    texts = {column.heading: map(str, column.cells) for column in columns(table, units)}
    return pd.DataFrame(texts).to_string(index=False)


def to_latex(table: pd.DataFrame, units: Units, caption: str, name: str) -> str:
    """Return the table for the packages booktabs and graphicx, with the label `tab:NAME`.

    A wide table is scaled to the line, and a long one is cut into pages.
    """
    headings = []
    alignment = ""
    contents = []  # what stands beside the values is a column of its own, so that the values line up
    for heading, cells, is_numeric in columns(table, units):
        side = "r" if is_numeric else "l"
        alignment += side
        contents.append([latex_text(cell.value) for cell in cells])
        stacked = r"\\".join(map(latex_text, wrap(heading, 12, break_long_words=False)))
        if any(cell.beside for cell in cells):
            alignment += r"@{\,}l"
            contents.append([_latex_beside(cell.beside) for cell in cells])
            headings.append(rf"\multicolumn{{2}}{{c}}{{\shortstack{{{stacked}}}}}")
        else:
            headings.append(rf"\shortstack[{side}]{{{stacked}}}")
    if table.filter(like=CHANCE).count().any():
        caption += " Square brackets hold chance levels."
    label = re.sub(r"[^\w-]", "-", name)
    title = rf"\caption{{{latex_text(caption)}}}\label{{tab:{label}}}"

    lines: list[str] = []
    for page in batched(zip(*contents, strict=True), LATEX_ROWS, strict=False):
        lines += [
            r"\begin{table}[htbp]\centering\small\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{4pt}",
            r"\addtocounter{table}{-1}\caption{Continued.}" if lines else title,
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}\toprule",
            " & ".join(headings) + r" \\ \midrule",
            *(" & ".join(row) + r" \\" for row in page),
            r"\bottomrule\end{tabular}}",
            "\\end{table}\n",
        ]
    return "\n".join(lines)


def _cell(row: dict[str, Any], key: str, unit: str) -> Cell:
    """Return one cell of a row, from which the missing values have been dropped."""
    value = row.get(key + TITLE, row.get(key))
    note = row.get(key + NOTE, "")
    if value is None:
        return Cell(note or "-")
    if not isinstance(value, float):
        return Cell(str(value), "", note)
    beside = ""
    if key + LOW in row:
        beside = f"{row[key + LOW]:{unit}} to {row[key + HIGH]:{unit}}".replace("%", "")
    elif key + CHANCE in row:
        beside = f"chance {row[key + CHANCE]:{unit}}"
    if key + REAL in row:
        note = f"real photo {row[key + REAL]:{unit}}"
    return Cell(format(value, unit), beside, note)


def _latex_beside(text: str) -> str:
    """Return an interval or a chance level as narrow as it can be, since a wide table is scaled down."""
    if not text:
        return ""
    short = latex_text(text).removeprefix("chance ").replace(" to ", ", ")
    return rf"{{\scriptsize[{short}]}}" if "chance" in text else rf"{{\scriptsize({short})}}"


def latex_text(text: str) -> str:
    """Return text that LaTeX prints as it is."""
    return text.translate(LATEX_ESCAPES)
