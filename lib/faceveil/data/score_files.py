"""Score files from any matcher: two plain lists, a labelled list, or bob's CSV."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError

DELIMITERS = ("\t", ";", ",", " ")
SAMPLE_ROWS, TITLE_ROWS = 200, 10
SCORE_HEADERS = ("score", "scores", "similarity", "distance")
LABEL_HEADERS = ("label", "labels", "genuine", "is_genuine", "same", "match", "mated", "target", "class", "type")
PEOPLE_HEADERS = ("bio_ref_subject_id", "probe_subject_id")
GENUINE = {"genuine", "true", "yes", "same", "match", "mated", "target", "client"}
IMPOSTOR = {"impostor", "imposter", "false", "no", "different", "nonmatch", "nonmated", "nontarget"}
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
COMMENT = re.compile(r"[#%]+(\s|$)")  # but #N/A is a missing score, and #12 may be a person
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

type Row = tuple[int, list[str]]  # a line's number, and its cells


class Comparisons(NamedTuple):
    """One entry for each comparison that has a score. `people` is comparisons x 2 numbers, if the file names them."""

    scores: Array
    is_genuine: Array
    people: Array | None
    notes: list[str]  # what was left out


class _Layout(NamedTuple):
    first_row: int  # of scores
    titles: int  # rows that are neither scores nor their header
    delimiter: str
    width: int
    score: int
    sides: tuple[int, ...]  # the label's column, the two people's, or none in a plain list


def read_scores(paths: Sequence[Path]) -> Comparisons:
    """From one file with labels, or from the genuine file and then the impostor file."""
    if len(paths) == 1:
        found = _read(paths[0], labelled=True)
    elif len(paths) != 2:
        raise FaceveilError(f"got {len(paths)} score files: give one with labels, or the genuine and the impostor file")
    elif paths[0].samefile(paths[1]):
        raise FaceveilError(f"{paths[0]} is given twice: give the genuine file, and then the impostor file")
    else:
        genuine, impostor = (_read(path, labelled=False) for path in paths)
        scores = np.r_[genuine.scores, impostor.scores]
        found = Comparisons(scores, np.arange(len(scores)) < len(genuine.scores), None, genuine.notes + impostor.notes)
    for kind, path, chosen in (("genuine", paths[0], found.is_genuine), ("impostor", paths[-1], ~found.is_genuine)):
        if not chosen.any():
            raise FaceveilError(f"{path} holds no {kind} score: error rates need both genuine and impostor scores")
    return found


def _read(path: Path, *, labelled: bool) -> Comparisons:
    try:
        layout = _find_layout(path, labelled)
        if not labelled and layout.sides:
            raise FaceveilError(f"{path} has labels, so it is no plain list: give it alone")
        return _read_rows(path, layout)
    except UnicodeDecodeError:
        raise FaceveilError(f"{path} is not UTF-8 text: save it as plain text or as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise FaceveilError(f"{path} is not a readable table ({error}): check its quotation marks") from None


def _rows(path: Path, delimiter: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells and not COMMENT.match(cells[0]):
                yield reader.line_num, cells


def _find_layout(path: Path, labelled: bool) -> _Layout:
    """Of the ways to cut the file, the one that makes sense of the earliest row."""
    layouts = []
    for delimiter in DELIMITERS:
        try:
            rows = [cells for _, cells in islice(_rows(path, delimiter), SAMPLE_ROWS)]
        except csv.Error:  # cut at the wrong delimiter, a long row is one cell that is too large
            continue
        if not labelled and len(rows) == 1 and len(rows[0]) > 2 and all(map(_is_number, rows[0])):
            return _Layout(0, 0, delimiter, 0, 0, ())  # a row vector, as MATLAB writes one
        for start in range(min(TITLE_ROWS, len(rows))):
            if columns := _under_header(rows[start:], labelled):
                layouts.append(_Layout(start + 1, start, delimiter, len(rows[start]), *columns))
            elif columns := _without_header(rows[start:], labelled):
                layouts.append(_Layout(start, start, delimiter, len(rows[start]), *columns))
    if not layouts and labelled:
        raise FaceveilError(
            f"{path} has no labelled scores: give the genuine file and then the impostor file, or put a label (1 or 0) "
            f"and a score in each line, or name the columns {', '.join(PEOPLE_HEADERS)} and score"
        )
    if not layouts:
        raise FaceveilError(f"{path} is no list of scores: put one number in each line, or name a column 'score'")
    return min(layouts, key=lambda layout: (layout.titles, -len(layout.sides)))


def _under_header(rows: list[list[str]], labelled: bool) -> tuple[int, tuple[int, ...]] | None:
    names = ["_".join(cell.lower().split()) for cell in rows[0]]
    scores = [column for column, name in enumerate(names) if name in SCORE_HEADERS]
    if len(scores) != 1 or not any(scores[0] < len(row) and _is_number(row[scores[0]]) for row in rows[1:]):
        return None
    if set(PEOPLE_HEADERS) <= set(names):
        return scores[0], tuple(map(names.index, PEOPLE_HEADERS))
    labels = tuple(column for column, name in enumerate(names) if name in LABEL_HEADERS)
    return (scores[0], labels) if len(labels) == 1 or not (labelled or labels) else None


def _without_header(rows: list[list[str]], labelled: bool) -> tuple[int, tuple[int, ...]] | None:
    if not labelled:
        return (0, ()) if len(rows[0]) == 1 and _is_number(rows[0][0]) else None
    if len(rows[0]) != 2:
        return None
    label = max((0, 1), key=lambda column: sum(len(row) == 2 and _label(row[column]) is not None for row in rows))
    return (1 - label, (label,)) if _label(rows[0][label]) is not None and _is_number(rows[0][1 - label]) else None


def _read_rows(path: Path, layout: _Layout) -> Comparisons:
    rows: Iterator[Row] = islice(_rows(path, layout.delimiter), layout.first_row, None)
    if not layout.width:
        line, cells = next(rows)
        rows = ((line, [cell]) for cell in cells)
    width, numbers, scores, sides = layout.width or 1, _Numbers(), array("d"), array("q")
    codes: dict[str, int] = {}
    for line, cells in rows:
        try:
            if len(cells) > width:
                raise ValueError(f"it has {len(cells)} cells, and the first row has {width}")
            cells.extend([""] * (width - len(cells)))
            scores.append(numbers.read(cells[layout.score]))
            for column in layout.sides:
                sides.append(_code(cells[column].strip(), codes, is_label=len(layout.sides) == 1))
        except ValueError as error:
            raise FaceveilError(f"{path}, line {line}: {error}; mend or remove that line") from None
    if numbers.doubtful and not numbers.has_decimal_comma:
        raise FaceveilError(f"{path}: the comma in {numbers.doubtful!r} may group digits; write a point, or no comma")

    kept = ~np.isnan(scores)
    notes = [f"{path.name}: lines above the scores that were skipped: {layout.titles}."] if layout.titles else []
    if not kept.all():
        notes.append(f"{path.name}: comparisons without a score that were left out: {(~kept).sum():,}.")
    values, columns = np.array(scores)[kept], np.array(sides).reshape(len(scores), len(layout.sides))[kept]
    if len(layout.sides) == 2:
        return Comparisons(values, columns[:, 0] == columns[:, 1], columns, notes)
    if len(layout.sides) == 1 and {0, -1} <= set(codes.values()):
        raise FaceveilError(f"{path} has both 0 and -1 as labels: mark genuine scores 1, and impostor scores 0")
    return Comparisons(values, (columns == 1).all(1), None, notes)


class _Numbers:
    """Reads scores, and keeps track of what their commas mean."""

    has_point = has_decimal_comma = False
    doubtful = ""  # such as 1,234

    def read(self, cell: str) -> float:
        number = _number(cell)
        if "," in cell and GROUPED_DIGITS.fullmatch(cell.strip()):
            self.doubtful = cell
        elif "," in cell:
            self.has_decimal_comma = True
        elif "." in cell:
            self.has_point = True
        if self.has_point and (self.doubtful or self.has_decimal_comma):
            raise ValueError("scores use both '.' and ',', where one decimal mark and no digit grouping is needed")
        return number


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in MISSING:
        return nan
    try:
        return float(text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is no score") from None


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return bool(cell.strip())


def _label(cell: str) -> int | None:
    """1 for genuine, and 0 or -1 for an impostor. MATLAB writes 1 as 1.0000000e+00."""
    word = re.sub(r"[\s_-]", "", cell.lower())
    if word in GENUINE | IMPOSTOR:
        return int(word in GENUINE)
    return int(_number(cell)) if _is_number(cell) and _number(cell) in (1, 0, -1) else None


def _code(cell: str, codes: dict[str, int], *, is_label: bool) -> int:
    """A label's value, or a person's number. `codes` holds those seen so far."""
    if cell not in codes:
        code = _label(cell) if is_label else len(codes)
        if code is None:
            raise ValueError(f"{cell[:40]!r} is no label, such as 1 or genuine, and 0, -1 or impostor")
        if not cell:
            raise ValueError("a person's id is empty")
        codes[cell] = code
    return codes[cell]
