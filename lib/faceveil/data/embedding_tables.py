"""Embeddings in a table: which columns hold the values and the labels, and which rows are no samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array, blocks, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import LABEL_NAMES, Embeddings, checked_embeddings, checked_labels
from faceveil.data.cells import SUBJECT_COLUMNS, SUMMARY, Table, column_names
from faceveil.data.listing import NOT_A_SAMPLE, new_listing
from faceveil.data.names import name_key
from faceveil.data.tables import TOP_ROWS, read_lines, read_table

if TYPE_CHECKING:
    import pandas as pd

NUMBERED_COLUMN = re.compile(r"(.*?)(\d+)[\])]?")  # Such as "e7", "7" or "value[7]".
VECTOR_START = re.compile(r"\s*(\w+\()?\[")  # Such as "[", or "array([" as NumPy prints it.
NUMPY_SCALAR = re.compile(r"np\.\w+\(")  # Such as the start of "np.float32(0.1)".
CELL_BYTES = 100  # The memory that one value takes while it is text.
EXTREMES = {"min", "max"}


def read_csv(path: Path) -> Embeddings:
    """Return the embeddings in a text table."""

    def is_header(names: list[str]) -> bool:
        return len(names) > 1 and any(name in SUBJECT_COLUMNS for name in names)

    table = read_table(path, read_lines(path), is_header, is_numeric=NUMBERED_COLUMN.fullmatch)
    if not table:
        raise FaceveilError(
            f"{path} needs a header row that names the person's column 'subject' and the values e0, e1, ..., "
            "separated by commas, semicolons or tabs"
        )
    subjects = table.column(SUBJECT_COLUMNS, "subject")
    table.refuse(subjects[subjects == ""], "the subject is empty; name the person in every row")
    table.refuse(
        subjects[subjects.str.lower() == table.header[subjects.name]],
        "this is a second header, unlike the first; make the parts agree",
    )
    listing, vectors = _table_embeddings(table, {})
    repeated_headers = new_listing([f"line {line}" for line in table.repeated_headers], reason=NOT_A_SAMPLE)
    return Embeddings(concatenate([listing, repeated_headers]), vectors)


def frame_embeddings(origin: str, frame: pd.DataFrame, labels: Mapping[str, ArrayLike]) -> Embeddings:
    """Return the embeddings in a DataFrame, which is read as the same table in a text file is.

    Args:
        origin: what a message calls the data.
        frame: N rows.
        labels: N labels for any of the listing's `subject`, `role`, `group` and `filename`, in place of the frame's.
    """
    cells = frame.reset_index(drop=True).set_axis(range(frame.shape[1]), axis="columns")
    return _table_embeddings(Table(origin, column_names(frame.columns), cells, row_word="row"), labels)


def _table_embeddings(table: Table, given_labels: Mapping[str, ArrayLike]) -> Embeddings:
    """Return a table's vectors and labels. Summary rows are listed, but are no samples."""
    if table.cells.empty:
        raise FaceveilError(f"{table.origin} has a header but no rows: add one row for each sample")
    label_columns = {} if "subject" in given_labels else {"subject": table.column(SUBJECT_COLUMNS, "subject").name}
    for column, name in enumerate(table.header):
        if name in LABEL_NAMES:
            label_columns.setdefault(LABEL_NAMES[name], column)
    tables_labels = {label: table.cells[column] for label, column in label_columns.items()}
    for label in ("subject", "group"):
        if label in tables_labels and label not in given_labels:
            table.check_names(tables_labels[label])
    labels = checked_labels(table.origin, table.cells.shape, {**tables_labels, **given_labels})
    value_columns, length = _value_columns(table)
    vectors = _vectors(table, table.cells[value_columns], length)
    counts_rows = (np.diff(vectors[:100], axis=0) == 1).all(axis=0)
    if len(vectors) > 2 and counts_rows.any():
        raise FaceveilError(
            f"{table.origin}: value {counts_rows.argmax() + 1} of each vector only counts the rows; remove that column"
        )
    used = {*value_columns, *label_columns.values()}
    return checked_embeddings(
        table.origin,
        vectors,
        labels,
        sources=[f"{table.row_word} {row}" for row in table.cells.index],
        reasons=np.where(_summary_rows(vectors, labels["subject"]), NOT_A_SAMPLE, ""),
        ignored=[f"column {name!r}" for column, name in enumerate(table.header) if name and column not in used],
    )


def _value_columns(table: Table) -> tuple[list[int], int]:
    """Return the numbered columns or the one column that holds whole vectors, and the length of a vector.

    No other column is ever a feature, so an index or a file's name cannot become one.
    """
    families = defaultdict(list)
    candidates = []
    top_cells = table.cells.head(TOP_ROWS).select_dtypes(exclude="number")  # The first rows may have had no face.
    for column, name in enumerate(table.header):
        if values := next(filter(None, map(_values_in, top_cells.get(column, ()))), None):
            candidates.append(([column], len(values)))
        elif match := NUMBERED_COLUMN.fullmatch(name):
            families[match[1]].append((int(match[2]), column))
    candidates += [([column for _, column in sorted(family)], len(family)) for family in families.values()]
    columns, length = max(candidates, key=lambda candidate: candidate[1], default=([], 0))
    if length < 2:
        raise FaceveilError(
            f"{table.origin}: name the value columns e0, e1, ..., or put each vector in one cell as [0.1, 0.2]"
        )
    # A face box or a few landmarks beside the embedding are too short to be mistaken for it.
    rivals = [table.header[others[0]] for others, other_length in candidates if other_length > min(10, length // 2)]
    if len(rivals) > 1:
        raise FaceveilError(f"{table.origin}: each of the columns {rivals} starts a vector; keep only the embedding")
    if len({table.header[column] for column in columns}) < len(columns):
        raise FaceveilError(f"{table.origin}: two value columns have the same name; number them e0, e1, ...")
    return columns, length


def _vectors(table: Table, cells: pd.DataFrame, length: int) -> Array:
    """Return the N x `length` numbers in the value columns of a table."""
    if cells.select_dtypes(exclude=["number", "bool"]).empty:
        with np.errstate(over="ignore"):  # A value that is too large becomes infinite, and its row is skipped.
            return cells.to_numpy(np.float32)
    parts = []
    for block in blocks(len(cells), CELL_BYTES * length):
        values = cells.iloc[block].stack().droplevel(1)
        if cells.shape[1] == 1:
            vectors = values.map(lambda cell: _values_in(cell) or [np.nan] * length)
            table.refuse(
                values[values.map(_is_cut_short)],
                "the vector is cut short with '...'; export it in full, with .tolist()",
            )
            table.refuse(values[vectors.map(len) != length], f"the vector does not have {length} values; mend that row")
            values = vectors.explode()
        parts.append(table.numbers(values))
    return np.concatenate(parts).reshape(-1, length)


def _values_in(cell: object) -> list[object] | list[str]:
    """Return the values in a cell that holds a whole vector, as an array or as text. Any other cell has none."""
    if isinstance(cell, list | np.ndarray):
        return np.ravel(cell).tolist()
    if not isinstance(cell, str) or not VECTOR_START.match(cell):
        return []
    inner = cell.rpartition("[")[2].partition("]")[0]
    inner = NUMPY_SCALAR.sub("", inner).replace(")", "").replace("\n", " ")
    for separator in (";", ", ", ","):  # A comma without a space may be a decimal mark, so it comes last.
        if separator in inner:
            return inner.split(separator)
    return inner.split()


def _is_cut_short(cell: object) -> bool:
    return isinstance(cell, str) and ("..." in cell or "\N{HORIZONTAL ELLIPSIS}" in cell)


def _summary_rows(vectors: Array, subjects: list[str]) -> Array:
    """Return for each row whether it sums up the others.

    Such a row is the only one with its name. It is called "Average" or the like, which in a subtotal follows a
    person's name. Or else it is the last row and holds the mean or the sum of the rest, whatever its name.
    """
    lone_names = {name: name_key(name).rstrip(":") for name, count in Counter(subjects).items() if count == 1}
    people = set(map(name_key, set(subjects)))
    for name, key in lone_names.items():
        person, _, last_word = key.rpartition(" ")
        if person in people and re.fullmatch(SUMMARY, last_word):
            lone_names[name] = last_word
    words = set(lone_names.values())
    summary_words = {word for word in words if re.fullmatch(SUMMARY, word)}
    if summary_words and words >= EXTREMES:  # Min and Max are people, unless they come with other summaries.
        summary_words |= EXTREMES
    is_summary = np.array([lone_names.get(subject) in summary_words for subject in subjects])
    if subjects[-1] in lone_names and len(vectors) > 10:
        with np.errstate(invalid="ignore"):
            total = np.nansum(vectors[:-1], axis=0)
            for summary in (total, total / (len(vectors) - 1)):
                is_summary[-1] |= np.linalg.norm(vectors[-1] - summary) < 0.01 * np.linalg.norm(summary)
    return is_summary
