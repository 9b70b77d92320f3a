"""Embeddings in a text table. Arrow cuts it into cells and reads the numbers, a block of rows at a time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from faceveil.core.arrays import Array, concatenate
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import Embeddings
from faceveil.data.columns import columns_of, table_embeddings
from faceveil.data.delimited import Table, column_names, has_subject, open_table, ragged, unreadable
from faceveil.data.listing import NOT_A_SAMPLE, new_listing

BLOCK_BYTES = 8 * 2**20
MISSING = ("", "na", "n/a", "#n/a", "null", "none")
PADDING = ' \t\r\n"\N{NO-BREAK SPACE}'
VECTOR_START = re.compile(r"\s*(\w+\()?\[")  # also as NumPy and torch print one
NUMPY_SCALAR = re.compile(r"np\.\w+\(|\)")

type Cells = Any  # an Arrow array of text
type Block = Any  # an Arrow batch of rows


def read_csv(path: Path) -> Embeddings:
    table = open_table(path, lambda header: has_subject(header) and sum(map(bool, header)) > 1)
    if not table:
        raise FaceveilError(
            f"{path} needs a header row that names the person's column 'subject' and the values e0, e1, ..., "
            "separated by commas, semicolons or tabs"
        )
    _, first_row = next(table.rows, (0, []))
    lengths = {column: len(_split_vector(cell)) for column, cell in enumerate(first_row) if VECTOR_START.match(cell)}
    no_rows = FaceveilError(f"{path} has a header but no rows: add one row for each sample")
    if not first_row:
        raise no_rows
    columns = columns_of(path, table.header, lengths)
    numbers = _Numbers(path, columns.values, lengths.get(columns.values[0], len(columns.values)))
    labels: dict[str, list[str]] = defaultdict(list)
    vectors, sources, headers = [], [], []
    for block, lines in _blocks(path, table, len(first_row)):
        filled, repeated = _sort_rows(path, table.header, block, lines, columns.labels["subject"])
        headers += [f"line {line}" for line in lines[repeated]]
        if not filled.all():
            block, lines = block.filter(filled), lines[filled]
        if len(block):
            vectors.append(numbers.read(block, lines))
        sources += [f"line {line}" for line in lines.tolist()]
        for name, column in columns.labels.items():
            labels[name] += map(_unquoted, block[column].to_pylist())
    if not sources:
        raise no_rows
    listing, usable = table_embeddings(path, np.concatenate(vectors), labels, sources, columns.ignored)
    return Embeddings(concatenate([listing, new_listing(headers, reason=NOT_A_SAMPLE)]), usable)


def _blocks(path: Path, table: Table, first_row_cells: int) -> Iterator[tuple[Block, Array]]:
    """Blocks of rows, every cell as text, with each row's line as a spreadsheet counts them."""
    width = max(column for column, name in enumerate(table.header) if name) + 1
    names = [str(column) for column in range(max(width, first_row_cells))]
    blank: list[int] = []
    misfits: list[FaceveilError] = []

    def on_other_width(row: Any) -> str:
        if row.text.replace(table.delimiter, "").strip():
            misfits.append(ragged(path, row.number, row.actual_columns, len(names)))
            return "error"
        blank.append(row.number)
        return "skip"

    reading = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=BLOCK_BYTES, skip_rows=table.header_line, column_names=names
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=table.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_other_width
    )
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    last_line = table.header_line
    try:
        for block in pyarrow.csv.open_csv(path, reading, parsing, as_text):
            lines = np.setdiff1d(last_line + 1 + np.arange(len(block) + len(blank)), blank)[: len(block)]
            for surplus in block.columns[width:]:
                if (row := pc.index(pc.match_substring_regex(surplus, r"\S"), True).as_py()) >= 0:
                    raise ragged(path, lines[row], len(names), width)
            if len(block):
                last_line = lines[-1]
                yield block, lines
    except pa.ArrowInvalid as error:
        raise (misfits[0] if misfits else unreadable(path, error)) from None


def _sort_rows(path: Path, header: list[str], block: Block, lines: Array, subject_at: int) -> tuple[Array, Array]:
    """Which rows hold a sample, and which repeat the header. The others are blank."""
    filled, repeated = np.ones(len(block), bool), np.zeros(len(block), bool)
    for row, subject in enumerate(column_names(block[subject_at].to_pylist())):
        if subject not in ("", header[subject_at]):
            continue
        cells = column_names([column[row].as_py() for column in block.columns])
        filled[row], repeated[row] = False, bool(subject)
        if not subject and any(cells):
            raise FaceveilError(f"{path}, line {lines[row]}: the subject is empty; name the person in every row")
        if subject and list(filter(None, cells)) != list(filter(None, header)):
            raise FaceveilError(f"{path}, line {lines[row]} is a second header, unlike the first: make the parts agree")
    return filled, repeated


class _Numbers:
    """Reads the vectors of one table, and holds it to one length and one decimal mark."""

    def __init__(self, path: Path, columns: list[int], length: int) -> None:
        self.path, self.columns, self.length = path, columns, length
        self.decimal_mark = ""

    def read(self, block: Block, lines: Array) -> Array:
        """The block's rows x length values."""
        if len(self.columns) > 1:
            cells = pa.concat_arrays([block[column] for column in self.columns])
            return self._floats(cells, lines).reshape(self.length, len(block)).T
        vectors = [_split_vector(cell) for cell in block[self.columns[0]].to_pylist()]
        for line, values in zip(lines, vectors, strict=True):
            if len(values) != self.length:
                self._refuse_if_cut(line, "".join(values))
                raise FaceveilError(
                    f"{self.path}, line {line} has {len(values)} values, but the first row has {self.length}: mend one"
                )
        cells = pa.array(vectors, pa.list_(pa.string())).flatten()
        return self._floats(cells, np.repeat(lines, self.length)).reshape(len(block), self.length)

    def _floats(self, cells: Cells, lines: Array) -> Array:
        """`lines` has the line of each cell, and starts over when it runs out."""
        text = cells.buffers()[2].to_pybytes()
        for mark in ".,":
            if mark != self.decimal_mark and mark.encode() in text:
                if self.decimal_mark:
                    rows = np.flatnonzero(pc.match_substring(cells, mark).to_numpy(zero_copy_only=False))
                    line = lines[rows % len(lines)].min()
                    raise FaceveilError(
                        f"{self.path}, line {line}: numbers use both '.' and ','; use one decimal mark and no digit "
                        "grouping"
                    )
                self.decimal_mark = mark
        if self.decimal_mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
        if (floats := _cast(cells)) is not None:
            return floats
        cells = pc.replace_substring(pc.utf8_trim(cells, PADDING), "\N{MINUS SIGN}", "-")
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)), "nan", cells)
        if (floats := _cast(cells)) is not None:
            return floats
        bad = bisect_left(range(len(cells)), True, key=lambda last: _cast(cells[: last + 1]) is None)
        line, cell = lines[bad % len(lines)], cells[bad].as_py()
        self._refuse_if_cut(line, cell)
        raise FaceveilError(f"{self.path}, line {line}: {cell[:40]!r} is not a number; mend or remove that row")

    def _refuse_if_cut(self, line: int, text: str) -> None:
        if "..." in text or "\N{HORIZONTAL ELLIPSIS}" in text:
            raise FaceveilError(
                f"{self.path}, line {line}: the vector is cut short with '...'; export it in full, with .tolist()"
            )


def _cast(cells: Cells) -> Array | None:
    try:
        return cells.cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _split_vector(cell: str) -> list[str]:
    inner = NUMPY_SCALAR.sub("", cell.rpartition("[")[2].partition("]")[0])
    if ";" in inner:
        return inner.split(";")
    if re.search(r",\s", inner):  # which leaves decimal commas alone
        return re.split(r",\s+", inner)
    return inner.split(",") if "," in inner else inner.split()


def _unquoted(cell: str) -> str:
    """Arrow leaves the quotation marks on a cell that a space precedes."""
    return cell.strip()[1:-1] if re.fullmatch(r'\s+".*"\s*', cell) else cell
