"""Read the score files of any matcher: two plain lists, a labelled list, or a list that names people."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.cells import SUMMARY, Table, column_names, is_label, is_number
from faceveil.data.names import name_key
from faceveil.data.tables import DELIMITERS, Layout, read_lines, read_table

SCORE_COLUMNS = ("score", "scores", "similarity", "distance")
LABEL_COLUMNS = {"label", "labels", "genuine", "is_genuine", "same", "is_same", "issame", "match", "mated", "target"}
LABEL_COLUMNS |= {"ground_truth", "class", "type"}
ENROLLED_PERSON = "bio_ref_subject_id"
PROBE_PERSON = "probe_subject_id"
PLAIN_LAYOUTS: list[Layout] = [("score",), ("id", "score"), ("id", "id", "score")]  # pyeer takes the last column.
LABELLED_LAYOUTS: list[Layout] = [
    ("label", "score"),
    ("score", "label"),
    ("enrolled", "probe", "score", "label"),  # Kaldi
    ("enrolled", "probe", "label", "score"),  # SpeechBrain
    (ENROLLED_PERSON, PROBE_PERSON, "probe", "score"),  # bob's four columns
    (ENROLLED_PERSON, "model", PROBE_PERSON, "probe", "score"),  # bob's five columns
]
MOST_COLUMNS = 100  # A table whose columns are given by number may be this wide.
PANDAS_HEADERS = (["0"], [",0"], ["0", "1"])  # pandas writes these above columns that have no names.
TWO_INTEGERS = r"-?\d+,(0|[1-9]\d*)"  # "1,90" may be two columns, but "1,09" is one number.
COMMENT = re.compile(r'\s*"?[#%]+(\s|$)')  # The space matters: #N/A is a missing score, and #12 may be a person.


class Comparisons(NamedTuple):
    """The N comparisons that have a score."""

    scores: Array
    is_genuine: Array
    people: Array | None  # N x 2 numbers for the enrolled person and the probe's, if the file names them.
    notes: list[str]  # Sentences about how the files were read.


def read_scores(paths: Sequence[Path], score: str = "", label: str = "") -> Comparisons:
    """Read the comparisons in score files, and leave out those that have no score.

    Args:
        paths: one file with labels, or the genuine file and then the impostor file.
        score: the column of the scores, by its name or by its number from 1. By default it is looked for.
        label: the column of the labels, in the same way.
    """
    score, label = column_names([score, label])
    if len(paths) == 1:
        scores, is_genuine, people, notes = _read_labelled(paths[0], score, label)
    elif len(paths) != 2:
        raise FaceveilError(f"got {len(paths)} score files: give one with labels, or the genuine and the impostor file")
    elif paths[0].samefile(paths[1]):
        raise FaceveilError(f"{paths[0]} is given twice: give the genuine file, and then the impostor file")
    elif label:
        raise FaceveilError("--label is for one file that holds both kinds of score: give that file alone")
    else:
        genuine, genuine_notes = _read_plain(paths[0], score)
        impostor, impostor_notes = _read_plain(paths[1], score)
        scores = np.r_[genuine, impostor]
        is_genuine = np.arange(len(scores)) < len(genuine)
        people = None
        notes = genuine_notes + impostor_notes

    kept = ~np.isnan(scores)
    for kind, path, is_of_kind in (("genuine", paths[0], is_genuine), ("impostor", paths[-1], ~is_genuine)):
        if not is_of_kind[kept].any():
            raise FaceveilError(f"{path} holds no {kind} score: error rates need both genuine and impostor scores")
    return Comparisons(scores[kept], is_genuine[kept], None if people is None else people[kept], notes)


def _read_labelled(path: Path, score: str, label: str) -> Comparisons:
    """Return the comparisons in a file that has a label or two people's ids beside each score."""
    lines = _uncommented_lines(path)
    table = _read_table(path, lines, LABELLED_LAYOUTS, score, label)
    # Above a tool's layout, a title may be a header that gives the columns other meanings.
    if not table or (table.titles and not table.has_header and len(table.header) > 2 and not score):
        raise FaceveilError(
            f"{path} has no labelled scores in a known layout: give the genuine file and then the impostor file, or "
            "name the columns with --score and --label"
        )
    if not (table.has_header or score) and any(re.fullmatch(r"-?\d,0\d+", line) for line in lines[:1000]):
        raise FaceveilError(
            f"{path} is one list of scores with decimal commas: give the genuine file and then the impostor file"
        )
    scores, notes = _scores(table, score)
    if {ENROLLED_PERSON, PROBE_PERSON} <= set(table.header) and not label:
        ids = table.cells[[table.header.index(ENROLLED_PERSON), table.header.index(PROBE_PERSON)]].stack().droplevel(1)
        table.refuse(ids[ids == ""], "a person's id is empty; mend or remove that line")
        table.check_names(ids)
        keys = ids.map({person: name_key(person) for person in ids.unique()})
        people = pd.factorize(keys)[0].reshape(-1, 2)
        notes.append(_note(table, "people", ENROLLED_PERSON, PROBE_PERSON))
        return Comparisons(scores, people[:, 0] == people[:, 1], people, notes)

    label = label if label and table.has_header else _label_column(table)
    notes.append(_note(table, "labels", label))
    return Comparisons(scores, table.labels(table.column((), label)), None, notes)


def _label_column(table: Table) -> str:
    """Return the name of the column of labels. A file may hold the matcher's decisions too, which look just alike."""
    if "label" in table.header:
        return "label"
    names = [
        name
        for column, name in enumerate(table.header)
        if name in LABEL_COLUMNS or (name not in SCORE_COLUMNS and all(map(is_label, table.cells[column].unique())))
    ]
    if len(names) != 1 or names[0] not in LABEL_COLUMNS:
        raise FaceveilError(
            f"{table.origin}: it is unclear which of the columns {names or table.header} says which scores are "
            "genuine; name it with --label"
        )
    return names[0]


def _read_plain(path: Path, score: str) -> tuple[Array, list[str]]:
    """Return the scores in a file that holds one kind of score, and sentences about how it was read."""
    lines = _uncommented_lines(path)
    table = _read_table(path, _row_vector(lines) or lines, PLAIN_LAYOUTS, score)
    if not table:
        raise FaceveilError(f"{path} is no list of scores: put one number in each line, or name a column with --score")
    if not score and LABEL_COLUMNS.union([PROBE_PERSON]).intersection(table.header):
        raise FaceveilError(f"{path} has labels, so it is no plain list: give it alone")
    cells = table.cells[0]
    if not (table.has_header or score) and cells.str.fullmatch(TWO_INTEGERS).all():
        table.refuse(
            cells[~cells.str.match("-?0,")],
            "{} may be one score or two columns; add --score 1 for decimal commas, or --score 2 for the second column",
        )
    return _scores(table, score)


def _uncommented_lines(path: Path) -> list[str]:
    return ["" if COMMENT.match(line) else line for line in read_lines(path)]


def _row_vector(lines: list[str]) -> list[str]:
    """Return the scores of a file that has them all in one line, as MATLAB writes a row. Any other file gives none."""
    filled = [line for line in lines if line]
    if len(filled) == 1:
        for delimiter in DELIMITERS:
            cells = [cell.strip() for cell in filled[0].split(delimiter) if cell]
            if len(cells) > 2 and all(map(is_number, cells)):
                return cells
    return []


def _read_table(path: Path, lines: list[str], layouts: list[Layout], score: str, label: str = "") -> Table | None:
    """Return the table that has the user's columns, a header with a column of scores, or else one of these layouts."""
    narrowest = layouts[0]
    if score.isdigit() or label.isdigit():
        meanings = {score: "score", label: "label"}
        widest = tuple(meanings.get(str(column + 1), "") for column in range(MOST_COLUMNS))
        layouts = [widest[:width] for width in range(MOST_COLUMNS) if set(narrowest) <= set(widest[:width])]
    elif score or label:
        layouts = []

    def is_header(names: list[str]) -> bool:
        has_score = score in names if score else any(name in SCORE_COLUMNS for name in names)
        return has_score and len(names) >= len(narrowest) and not (score.isdigit() or label.isdigit())

    table = read_table(path, lines, is_header, layouts)
    if not table or table.has_header or table.titles:
        return table
    if list(table.cells.iloc[0]) in PANDAS_HEADERS and lines.count(lines[0]) == 1:  # A line that recurs is a score.
        raise FaceveilError(
            f"{path}: the first line may be a score, or the header that pandas writes; remove it if it is a header, "
            "or else put a header with the column 'score' above it"
        )
    return table


def _scores(table: Table, score: str) -> tuple[Array, list[str]]:
    """Return the table's scores, with NaN for a missing one, and sentences that say what was read and left out."""
    cells = table.column((), score) if score and table.has_header else table.column(SCORE_COLUMNS, "score")
    if cells.name:  # The first column may name the row.
        names = table.cells[0]
        table.refuse(
            names[names.str.fullmatch(f"({SUMMARY}):?", case=False)],
            "{} may sum up the other rows; remove that row, or rename it if it is a comparison",
        )
    scores = table.numbers(cells)
    name = Path(table.origin).name
    notes = []
    if table.titles:
        notes.append(f"{name}: lines above the scores that were skipped: {table.titles}.")
    if missing := np.isnan(scores).sum():
        notes.append(f"{name}: comparisons without a score that were left out: {missing:,}.")
    if len(table.header) > 1:
        notes.append(_note(table, "scores", table.header[cells.name]))
    return scores, notes


def _note(table: Table, content: str, *names: str) -> str:
    """Return a sentence that says which columns were used: by their names if there is a header, or else by number."""
    columns = [f"column {name!r}" if table.has_header else f"column {table.header.index(name) + 1}" for name in names]
    return f"{Path(table.origin).name}: the {content} are in {' and '.join(columns)}."
