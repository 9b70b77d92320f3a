"""Tables as CSV, HTML, LaTeX and text.

A column's heading decides its unit. Columns whose headings end in the suffixes below are shown beside their own.
"""

import re
from collections.abc import Callable
from html import escape
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.core.spreadsheets import as_text
from faceveil.display.units import decimals_for

LOW, HIGH, CHANCE, NOTE, TITLE = BESIDE = (" low", " high", " chance", " note", " title")
RATE = re.compile(r"EER|FMR|FNMR|[Rr]ank|[Aa]ccuracy|[Mm]issed")
SHARE = re.compile(r"[Ff]orgeries|accepted|rejected|[Oo]pened")  # of a hundred victims or so, and so without decimals
POINTS = re.compile(r"points")
LATEX_ROWS = 36  # that fit on a page
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$"}
)


class Cell(NamedTuple):
    value: str
    beside: str = ""  # its interval, or its chance level
    note: str = ""


class Column(NamedTuple):
    heading: str
    cells: list[Cell]
    is_numeric: bool


def to_csv(table: pd.DataFrame) -> bytes:
    guarded = {}
    for name, cells in table.select_dtypes(["object", "str"]).items():
        formulas = {cell: as_text(cell) for cell in cells.unique() if isinstance(cell, str) and as_text(cell) != cell}
        guarded[name] = cells.replace(formulas) if formulas else cells
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def to_text(table: pd.DataFrame) -> str:
    shown = {column.heading: [_joined(cell) for cell in column.cells] for column in _columns(table)}
    return pd.DataFrame(shown).to_string(index=False)


def to_html(table: pd.DataFrame) -> str:
    columns = _columns(table)
    sides = [f' style="text-align:{"right" if column.is_numeric else "left"}"' for column in columns]
    lines = ["".join(f"<th{side}>{escape(column.heading)}</th>" for column, side in zip(columns, sides, strict=True))]
    for cells in zip(*(column.cells for column in columns), strict=True):
        contents = [
            escape(cell.value) + "".join(f"<br><small>{escape(text)}</small>" for text in cell[1:] if text)
            for cell in cells
        ]
        lines.append("".join(f"<td{side}>{content}</td>" for content, side in zip(contents, sides, strict=True)))
    header, *rows = (f"<tr>{line}</tr>\n" for line in lines)
    return f'<table class="tex2jax_ignore mathjax_ignore"><thead>{header}</thead><tbody>{"".join(rows)}</tbody></table>'


def to_latex(table: pd.DataFrame, caption: str, name: str) -> str:
    """For the packages booktabs and graphicx. A wide table is scaled to the line, and a long one cut into pages."""
    headings, alignment, parts = [], "", []
    for column in _columns(table):
        has_beside, side = any(cell.beside for cell in column.cells), "r" if column.is_numeric else "l"
        lines = r"\\".join(map(_latex, wrap(column.heading, 12, break_long_words=False)))
        place = "c" if has_beside else side
        headings.append(rf"\multicolumn{{{1 + has_beside}}}{{{place}}}{{\shortstack[{place}]{{{lines}}}}}")
        alignment += side + r"@{\,}l" * has_beside
        parts.append([_latex(cell.value) for cell in column.cells])
        if has_beside:
            parts.append([_latex_beside(cell.beside) for cell in column.cells])
    rows, label = [" & ".join(cells) + r" \\" for cells in zip(*parts, strict=True)], re.sub(r"[^\w-]", "-", name)
    if any(key.endswith(CHANCE) and table[key].notna().any() for key in table):
        caption += " Square brackets hold chance levels."
    pages = []
    for start in range(0, len(rows), LATEX_ROWS):
        title = rf"\caption{{{_latex(caption)}}}\label{{tab:{label}}}"
        pages += [
            r"\begin{table}[htbp]\centering\small\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{4pt}",
            r"\addtocounter{table}{-1}\caption{Continued.}" if start else title,
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}\toprule",
            " & ".join(headings) + r" \\ \midrule",
            *rows[start : start + LATEX_ROWS],
            r"\bottomrule\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(pages) + "\n"


def _columns(table: pd.DataFrame) -> list[Column]:
    columns, rows = [], table.to_dict("records")
    for key in table:
        if any(key.endswith(suffix) and key.removesuffix(suffix) in table for suffix in BESIDE):
            continue
        if key == "features" and len(table.columns) > 1 and table[key].nunique() == 1:
            continue
        numbers = [row[key] for row in rows if isinstance(row[key], float | int) and not pd.isna(row[key])]
        write = _writer(key, numbers)
        heading = key[0].upper() + key[1:] if len(key) > 1 else key
        columns.append(Column(heading, [_cell(key, row, write) for row in rows], bool(numbers)))
    return columns


def _writer(key: str, numbers: list[float]) -> Callable[[float], str]:
    """All of a column's numbers get the same decimals, so that they line up."""
    if POINTS.search(key):
        return lambda value: f"{100 * value:+.2f}"
    if SHARE.search(key):
        return lambda value: f"{value:.0%}"
    if RATE.search(key):
        decimals = max(map(decimals_for, numbers), default=2)
        return lambda value: f"{value:.{decimals}%}"
    if all(isinstance(number, int) for number in numbers):
        return lambda value: f"{value:,}"
    decimals = 1 if max(map(abs, numbers), default=0) >= 10 and min(map(abs, numbers)) >= 0.1 else 2
    return lambda value: f"{round(value, decimals) + 0:,.{decimals}f}"


def _cell(key: str, row: dict[str, Any], write: Callable[[float], str]) -> Cell:
    def known(suffix: str) -> bool:
        return not pd.isna(row.get(key + suffix, np.nan))

    value = row.get(key + TITLE, row[key])
    note = str(row[key + NOTE]) if known(NOTE) else ""
    if pd.isna(value):
        return Cell(note or "-")
    if isinstance(value, str):
        return Cell(value, note=note)
    if known(LOW):
        return Cell(write(value), " to ".join(write(row[key + end]).rstrip("%") for end in (LOW, HIGH)), note)
    return Cell(write(value), f"chance {write(row[key + CHANCE])}" if known(CHANCE) else "", note)


def _joined(cell: Cell) -> str:
    return cell.value + (f" ({cell.beside})" if cell.beside else "")


def _latex_beside(text: str) -> str:
    """As narrow as it can be, since a wide table is scaled down."""
    if not text:
        return ""
    if text.startswith("chance "):
        return rf"{{\scriptsize[{_latex(text.removeprefix('chance '))}]}}"
    return rf"{{\scriptsize({_latex(text).replace(' to ', ', ')})}}"


def _latex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)
