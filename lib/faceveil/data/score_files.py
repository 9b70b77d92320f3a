"""Read the score files of any matcher: two plain lists, a labelled list, or bob's CSV."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.tables import DELIMITERS, Layout, Table, is_number, read_lines, read_table

SCORE_COLUMNS = ("score", "scores", "similarity", "distance")
LABEL_COLUMNS = ("label", "labels", "genuine", "is_genuine", "same", "match", "mated", "target", "class", "type")
PEOPLE_COLUMNS = ("bio_ref_subject_id", "probe_subject_id")
PLAIN_LAYOUTS = [("score",)]
LABELLED_LAYOUTS = [("label", "score"), ("score", "label")]
COMMENT = re.compile(r'\s*"?[#%]+(\s|$)')  # The space matters: #N/A is a missing score, and #12 may be a person.


class Comparisons(NamedTuple):
    """The N comparisons that have a score."""

    scores: Array
    is_genuine: Array
    people: Array | None  # N x 2 numbers for the enrolled person and the probe's, if the file names them.
    notes: list[str]  # Sentences about how the files were read.


def read_scores(paths: Sequence[Path]) -> Comparisons:
    """Read the comparisons in score files, and leave out those that have no score.

    Args:
        paths: one file with labels, or the genuine file and then the impostor file.
    """
    people = None
    if len(paths) == 1:
        table = _labelled_table(paths[0])
        scores, notes = _scores(table)
        if set(PEOPLE_COLUMNS) <= set(table.header):
            people = _people(table)
            is_genuine = people[:, 0] == people[:, 1]
        else:
            is_genuine = table.labels(table.column(LABEL_COLUMNS, "label"))
    elif len(paths) != 2:
        raise FaceveilError(f"got {len(paths)} score files: give one with labels, or the genuine and the impostor file")
    elif paths[0].samefile(paths[1]):
        raise FaceveilError(f"{paths[0]} is given twice: give the genuine file, and then the impostor file")
    else:
        genuine, genuine_notes = _scores(_plain_table(paths[0]))
        impostor, impostor_notes = _scores(_plain_table(paths[1]))
        scores = np.r_[genuine, impostor]
        is_genuine = np.arange(len(scores)) < len(genuine)
        notes = genuine_notes + impostor_notes

    kept = ~np.isnan(scores)
    for kind, path, is_of_kind in (("genuine", paths[0], is_genuine), ("impostor", paths[-1], ~is_genuine)):
        if not is_of_kind[kept].any():
            raise FaceveilError(f"{path} holds no {kind} score: error rates need both genuine and impostor scores")
    return Comparisons(scores[kept], is_genuine[kept], None if people is None else people[kept], notes)


def _labelled_table(path: Path) -> Table:
    table = _read(path, _uncommented_lines(path), LABELLED_LAYOUTS)
    if not table:
        raise FaceveilError(
            f"{path} has no labelled scores: give the genuine file and then the impostor file, or put a label (1 or 0) "
            f"and a score in each line, or name the columns {', '.join(PEOPLE_COLUMNS)} and score"
        )
    return table


def _plain_table(path: Path) -> Table:
    lines = _uncommented_lines(path)
    table = _read(path, _row_vector(lines) or lines, PLAIN_LAYOUTS)
    if not table:
        raise FaceveilError(f"{path} is no list of scores: put one number in each line, or name a column 'score'")
    if any(name in LABEL_COLUMNS + PEOPLE_COLUMNS for name in table.header):
        raise FaceveilError(f"{path} has labels, so it is no plain list: give it alone")
    return table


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


def _read(path: Path, lines: list[str], layouts: Sequence[Layout]) -> Table | None:
    def is_header(names: list[str]) -> bool:
        return len(names) >= len(layouts[0]) and any(name in SCORE_COLUMNS for name in names)

    return read_table(path, lines, is_header, layouts)


def _scores(table: Table) -> tuple[Array, list[str]]:
    """Return the table's scores, with NaN for a missing one, and sentences that count what is left out."""
    scores = table.numbers(table.column(SCORE_COLUMNS, "score"))
    name = Path(table.origin).name
    notes = []
    if table.titles:
        notes.append(f"{name}: lines above the scores that were skipped: {table.titles}.")
    if missing := np.isnan(scores).sum():
        notes.append(f"{name}: comparisons without a score that were left out: {missing:,}.")
    return scores, notes


def _people(table: Table) -> Array:
    """Return N x 2 numbers for the enrolled person and the probe's person in each row."""
    ids = table.cells[[table.header.index(name) for name in PEOPLE_COLUMNS]].stack().droplevel(1)
    table.refuse(ids[ids == ""], "a person's id is empty; mend or remove that line")
    return pd.factorize(ids)[0].reshape(-1, 2)
