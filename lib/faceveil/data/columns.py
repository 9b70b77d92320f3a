"""What each column of a table of embeddings is for, and which of its rows are no samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import LABEL_NAMES, Embeddings, checked_embeddings
from faceveil.data.delimited import subject_column
from faceveil.data.listing import NOT_A_SAMPLE
from faceveil.data.names import name_key

SUMMARIES = {"average", "avg", "mean", "median", "total", "grand total", "sum", "count", "std", "stdev", "std dev"}
EXTREMES = {"min", "max"}  # also people's names


class Columns(NamedTuple):
    values: list[int]  # the numbered columns, or the one that holds whole vectors
    labels: dict[str, int]  # for the listing's `subject`, and any of `role`, `group` and `filename`
    ignored: list[str]


def columns_of(path: Path, header: list[str], vector_lengths: Mapping[int, int]) -> Columns:
    """`vector_lengths` has the columns whose cells hold a whole vector."""
    labels = {"subject": subject_column(path, header)}
    for column, name in enumerate(header):
        if name in LABEL_NAMES:
            labels.setdefault(LABEL_NAMES[name], column)
    values = _value_columns(path, header, vector_lengths)
    used = {*values, *labels.values()}
    ignored = [f"column {name!r}" for column, name in enumerate(header) if name and column not in used]
    return Columns(values, labels, ignored)


def _value_columns(path: Path, header: list[str], vector_lengths: Mapping[int, int]) -> list[int]:
    """One column of whole vectors, or the numbered columns. So an index or a file name is never a feature."""
    families: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, name in enumerate(header):
        if match := re.fullmatch(r"(.*?)(\d+)[\])]?", name):
            families[match[1]].append((int(match[2]), column))
    candidates = [([column for _, column in sorted(family)], len(family)) for family in families.values()]
    candidates += [([column], length) for column, length in vector_lengths.items()]
    candidates.sort(key=lambda candidate: -candidate[1])
    if not candidates or candidates[0][1] < 2:
        raise FaceveilError(f"{path}: name the value columns e0, e1, ..., or put each vector in one cell as [0.1, 0.2]")
    columns, length = candidates[0]
    # A face box or a few landmarks beside the embedding are no rival to it.
    if len(candidates) > 1 and candidates[1][1] > min(10, length // 2):
        rivals = header[columns[0]], header[candidates[1][0][0]]
        raise FaceveilError(f"{path}: both {rivals[0]!r} and {rivals[1]!r} start a vector; keep only the embedding")
    if len({header[column] for column in columns}) < len(columns):
        raise FaceveilError(f"{path}: two value columns have the same name; number them e0, e1, ...")
    return columns


def table_embeddings(
    path: Path, vectors: Array, labels: Mapping[str, list[str]], sources: Sequence[str], ignored: Sequence[str]
) -> Embeddings:
    """The rows of a table (N x n, and N labels of each kind), less any that sum up the others."""
    if len(vectors) > 2:
        for column in np.flatnonzero(vectors[1] == vectors[0] + 1):
            if (np.diff(vectors[:, column]) == 1).all():
                raise FaceveilError(
                    f"{path}: value {column + 1} of each vector only counts the rows; remove that column"
                )
    reasons = np.where(_summary_rows(vectors, labels["subject"]), NOT_A_SAMPLE, "")
    return checked_embeddings(str(path), vectors, labels, sources=sources, reasons=reasons, ignored=ignored)


def _summary_rows(vectors: Array, subjects: list[str]) -> Array:
    """Rows called "Average" or the like, and in any language a last row that is the mean or the sum of the rest."""
    counts = Counter(subjects)
    lone = {subject: name_key(subject).rstrip(":") for subject, count in counts.items() if count == 1}
    words = SUMMARIES | EXTREMES if SUMMARIES & set(lone.values()) and EXTREMES.issubset(lone.values()) else SUMMARIES
    found = np.array([lone.get(subject) in words for subject in subjects])
    if subjects[-1] in lone and len(vectors) > 10:
        with np.errstate(invalid="ignore"):
            total = np.nansum(vectors[:-1], axis=0)
            for summary in (total, total / (len(vectors) - 1)):
                found[-1] |= np.linalg.norm(vectors[-1] - summary) < 0.01 * np.linalg.norm(summary)
    return found
