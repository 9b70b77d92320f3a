"""Embedding files: NumPy archives, and tables as people and spreadsheets save them."""

import csv
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import Embeddings, checked_embeddings

SUFFIXES = (".npz", ".csv", ".tsv")
MAX_BYTES = 4 * 10**9
LABELS = ("role", "group", "file")
SUBJECT_HEADERS = ("subject", "subjects", "subject_id", "person", "person_id", "identity", "name", "label", "class")
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
TITLE_LINES = 50


def read_embeddings(path: Path) -> Embeddings:
    _check_size(path, path.stat().st_size)
    with np.errstate(over="ignore"):  # such a row becomes infinite, and is skipped by name
        return _read_npz(path) if path.suffix.lower() == ".npz" else _read_table(path)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FaceveilError(f"{path} is past the limit of 4 GB for embeddings: use a part of it")


def _read_npz(path: Path) -> Embeddings:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(info.file_size for info in archive.infolist())
    except zipfile.BadZipFile:
        raise FaceveilError(f"{path} is not a .npz file: save it with numpy.savez") from None
    _check_size(path, unpacked)
    with np.load(path) as arrays:
        if not {"embeddings", "subjects"} <= set(arrays):
            raise FaceveilError(f"{path} needs the arrays 'embeddings' and 'subjects', but holds {list(arrays)}")
        try:
            vectors, labels = arrays["embeddings"], {"subject": arrays["subjects"]}
            labels |= {name.removesuffix("s"): arrays[name] for name in arrays if name.removesuffix("s") in LABELS}
        except (ValueError, zipfile.BadZipFile, MemoryError) as error:
            raise FaceveilError(
                f"{path} cannot be read ({error}): pickles are never loaded, so save embeddings as one array of "
                "numbers and subjects as numpy.array(names, dtype=str)"
            ) from None
    return checked_embeddings(str(path), vectors, labels)


def _read_table(path: Path) -> Embeddings:
    try:
        rows, header = _find_header(path)
        return _read_rows(path, rows, header)
    except UnicodeDecodeError:
        raise FaceveilError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise FaceveilError(f"{path} is not a readable table ({error}): check its quotation marks") from None


def _rows(path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, cells


def _names(cells: Sequence[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def _find_header(path: Path) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    """The header is the first row that, cut at one of the usual delimiters, has a subject column and others."""
    for delimiter in ",;\t":
        rows = _rows(path, delimiter)
        for _, cells in islice(rows, TITLE_LINES):
            header = _names(cells)
            if set(header) & set(SUBJECT_HEADERS) and sum(map(bool, header)) > 1:
                return rows, header
    raise FaceveilError(
        f"{path} needs a header row that names the person's column 'subject' and the values e0, e1, ..., "
        "separated by commas, semicolons or tabs"
    )


def _subject_column(path: Path, header: list[str]) -> int:
    names = [name for name in header if name == "subject"] or [name for name in header if name in SUBJECT_HEADERS]
    if len(names) > 1:
        raise FaceveilError(f"{path}: any of the columns {names} could be the person; name just one 'subject'")
    return header.index(names[0])


def _value_columns(path: Path, header: list[str], first_row: list[str]) -> list[int]:
    """One column of bracketed vectors, or the numbered columns. So an index or a file name is never a feature."""
    families: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, name in enumerate(header):
        if match := re.fullmatch(r"(.*?)(\d+)[\])]?", name):
            families[match[1]].append((int(match[2]), column))
    candidates = [([column for _, column in sorted(family)], len(family)) for family in families.values()]
    for column, cell in enumerate(first_row):
        if cell.lstrip().startswith("["):
            candidates.append(([column], len(_split_vector(cell))))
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


def _split_vector(cell: str) -> list[str]:
    inner = cell.strip().strip("[]")
    if ";" in inner:
        return inner.split(";")
    if re.search(r"\d,\d", inner) and re.search(r",\s", inner):  # decimal commas
        return re.split(r",\s+", inner)
    return inner.split(",") if "," in inner else inner.split()


def _numbers(cells: Sequence[str]) -> Array:
    try:
        return np.fromiter(map(float, cells), np.float32, len(cells))
    except ValueError:
        tidy = [cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in cells]
        return np.array([np.nan if cell.lower() in MISSING else float(cell) for cell in tidy], np.float32)


def _read_rows(path: Path, rows: Iterator[tuple[int, list[str]]], header: list[str]) -> Embeddings:
    subject, width = _subject_column(path, header), max(column for column, name in enumerate(header) if name) + 1
    sources: list[str] = []
    labels: dict[str, list[str]] = defaultdict(list)
    vectors: list[Array] = []
    columns: list[int] = []
    decimal_marks: set[str] = set()
    for line, cells in rows:
        where = f"{path}, line {line}"
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise FaceveilError(f"{where} has {len(cells)} cells, but the header has {width}: mend or remove that row")
        columns = columns or _value_columns(path, header, cells)
        values = _split_vector(cells[columns[0]]) if len(columns) == 1 else itemgetter(*columns)(cells)
        text = "".join(values)
        if "..." in text or "\N{HORIZONTAL ELLIPSIS}" in text:
            raise FaceveilError(f"{where}: the vector is cut short with '...'; export it in full, with .tolist()")
        decimal_marks.update(mark for mark in ".," if mark in text)
        if len(decimal_marks) > 1:
            raise FaceveilError(f"{where}: numbers use both '.' and ','; use one decimal mark and no digit grouping")
        try:
            vector = _numbers(values)
        except ValueError as error:
            raise FaceveilError(f"{where}: {error}; mend or remove that row") from None
        if vectors and len(vector) != len(vectors[0]):
            raise FaceveilError(f"{where} has {len(vector)} values, but {sources[0]} has {len(vectors[0])}: mend one")
        sources.append(f"line {line}")
        if not cells[subject].strip():
            raise FaceveilError(f"{where}: the subject is empty; name the person in every row")
        labels["subject"].append(cells[subject])
        for name in set(LABELS) & set(header):
            labels[name].append(cells[header.index(name)])
        vectors.append(vector)
    if not vectors:
        raise FaceveilError(f"{path} has a header but no rows: add one row for each sample")
    matrix = np.stack(vectors)
    counting = np.flatnonzero((np.diff(matrix, axis=0) == 1).all(axis=0))
    if len(matrix) > 2 and len(counting):
        raise FaceveilError(f"{path}: value {counting[0] + 1} of each vector only counts the rows; remove that column")
    return checked_embeddings(str(path), matrix, labels, sources=sources)
