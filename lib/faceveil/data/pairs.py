"""Read a fixed list of pairs of photos to compare: LFW's, VoxCeleb's or CALFW's, or a table of `file1, file2, same`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array, Arrays
from faceveil.core.errors import FaceveilError
from faceveil.data.cells import Table, plain_number
from faceveil.data.listing import NEVER_SAMPLES
from faceveil.data.samples import Samples
from faceveil.data.tables import read_lines, read_table

FOLDS = 10
SAME_COLUMNS = ("same", "is_same", "issame", "match", "label")
CALFW = ("file", "score")  # A pair takes two lines, each with a number that is 0 if the pair shows two people.
LAYOUTS = [
    ("file1", "file2", "label"),
    ("file1", "file2", "label", "fold"),
    ("label", "file1", "file2"),  # VoxCeleb
    CALFW,
]
LFW_COUNTS = re.compile(r"\s*(\d+\s+)?\d+\s*")  # The number of folds, and of the pairs of each kind in a fold.
LFW_PAIR = re.compile(r"\s*(\S+)\s+(\d+)\s+(?:(\S+)\s+)?(\d+)\s*")  # Either "ann 1 4" or "ann 1 bo 2".


class Pairs(NamedTuple):
    """Four arrays, with one value for each of the P pairs."""

    first: Array  # The photo's row in the samples' values, or -1 if the photo gave no usable sample.
    second: Array
    same: Array  # Whether both photos show one person.
    fold: Array  # The number of the pair's fold, from 0.


class _Pair(NamedTuple):
    line: int
    first_file: str
    second_file: str
    same: bool
    fold: str  # The list's own name for the fold, or "" if it gives none.


def read_pairs(path: str | Path, samples: Samples) -> Pairs:
    """Read a list of pairs, and find its photos among the samples.

    Args:
        path: a file in LFW's format, or a table.
        samples: the data, whose `files` the list names.

    Returns:
        The pairs. Where a photo was skipped as a copy, the photo that it repeats stands in for it.
    """
    path = Path(path).expanduser()
    lines = read_lines(path)
    is_lfw = LFW_COUNTS.fullmatch(next(filter(None, lines), ""))
    listed = list(_lfw_pairs(path, lines) if is_lfw else _table_pairs(path, lines))
    if not listed:
        raise FaceveilError(f"{path} lists no pairs: add a row for each")
    if not any(samples.files):
        raise FaceveilError(f"{path} names photos, but the embeddings do not: add a 'files' array or 'file' column")
    listing = samples.listing
    entries_by_name = _entries_by_name(listing)
    is_used = listing["reason"] == ""
    rows = np.where(is_used, np.cumsum(is_used) - 1, -1)
    rows = np.where(listing["same_as"] >= 0, rows[listing["same_as"]], rows)

    def entry_of(where: str, file: str) -> int:
        """Return the entry of the photo that has this path, or whose path is longer or shorter at its start."""
        endings = _endings(file)
        whole_paths = [f"/{ending}" for ending in endings]
        for name in (whole_paths[0], endings[0], *whole_paths):
            if entries := entries_by_name.get(name):
                if len(set(rows[entries])) > 1:
                    raise FaceveilError(f"{where}: several photos are called {file!r}; give its whole path")
                return entries[0]
        raise FaceveilError(
            f"{where}: the data has no photo {file!r} (its photos have names like '{samples.files[0]}'); add the photo "
            "or remove the pair"
        )

    pair_rows = []
    for pair in listed:
        where = f"{path}, line {pair.line}"
        entries = [entry_of(where, pair.first_file), entry_of(where, pair.second_file)]
        if entries[0] == entries[1]:
            raise FaceveilError(f"{where} pairs a photo with itself, which flatters the accuracy: remove that pair")
        first_person, second_person = listing["subject"][entries].tolist()
        if first_person and second_person and pair.same != (first_person == second_person):
            raise FaceveilError(
                f"{where}: the label contradicts the data, in which these photos show {first_person!r} and "
                f"{second_person!r}; mend the one that is wrong (1 means one person, and 0 means two)"
            )
        pair_rows.append(rows[entries])
    first, second = np.transpose(pair_rows)
    same = np.array([pair.same for pair in listed])
    return Pairs(first, second, same, _folds(path, same, [pair.fold for pair in listed]))


def _entries_by_name(listing: Arrays) -> dict[str, list[int]]:
    """Return the listing's entries for the photos that each name can mean.

    A photo's names are its whole path after a slash, and each end of its path with and without the suffix.
    """
    is_photo = (listing["filename"] != "") & ~listing["background"] & ~np.isin(listing["reason"], NEVER_SAMPLES)
    entries_by_name = defaultdict(list)
    for entry in np.flatnonzero(is_photo).tolist():
        endings = _endings(listing["filename"][entry])
        entries_by_name[f"/{endings[0]}"].append(entry)
        for ending in endings:
            entries_by_name[ending].append(entry)
            entries_by_name[ending.removesuffix(PurePosixPath(ending).suffix)].append(entry)
    return entries_by_name


def _endings(file: str) -> list[str]:
    """Return a path and each of its ends: "a/b/c.jpg" gives "a/b/c.jpg", "b/c.jpg" and "c.jpg"."""
    parts = PurePosixPath(unicodedata.normalize("NFC", file.strip()).replace("\\", "/")).parts
    return ["/".join(parts[start:]) for start in range(len(parts))] or [""]


def _lfw_pairs(path: Path, lines: list[str]) -> Iterator[_Pair]:
    """Yield the pairs in LFW's format, in which "Ann_Lee 4" stands for the photo Ann_Lee_0004."""
    (_, first_line), *rows = ((number, line) for number, line in enumerate(lines, 1) if line)
    *folds, pairs_of_each_kind = map(int, first_line.split())
    fold_size = 2 * pairs_of_each_kind
    promised = fold_size * max(folds, default=1)
    if len(rows) != promised:
        raise FaceveilError(f"{path} has {len(rows)} pairs, but its first line promises {promised}: mend one")
    for index, (number, line) in enumerate(rows):
        match = LFW_PAIR.fullmatch(line)
        if not match:
            raise FaceveilError(f"{path}, line {number} is neither 'name 1 2' nor 'name 1 other 2': mend it")
        person, first_photo, other_person, second_photo = match.groups()
        yield _Pair(
            number,
            f"{person}_{first_photo:0>4}",
            f"{other_person or person}_{second_photo:0>4}",
            same=not other_person,
            fold=str(index // fold_size) if promised > fold_size else "",
        )


def _table_pairs(path: Path, lines: list[str]) -> Iterator[_Pair]:
    """Return the pairs in a table, in CALFW's layout or as two files and a label on each row."""
    table = read_table(path, lines, _is_header, LAYOUTS)
    # Above a table without a header, a title cannot be told from a first pair that has a mistake in it.
    if not table or (table.titles and not table.has_header):
        raise FaceveilError(f"{path} is neither in LFW's format nor a table with the columns file1, file2 and same")
    header = table.header
    if tuple(header) == CALFW:
        return _calfw_pairs(table)
    file_columns = [column for column, name in enumerate(header) if name not in ("", "fold", *SAME_COLUMNS)]
    if len(file_columns) > 2:
        file_columns = [column for column in file_columns if "file" in header[column]]
    if len(file_columns) != 2:
        raise FaceveilError(f"{path}: name the two columns of photos 'file1' and 'file2'")
    pairs = table.cells[sorted(file_columns, key=header.__getitem__)]  # file1 enrolls, wherever its column stands.
    pairs = pairs.assign(same=table.labels(table.column(SAME_COLUMNS, "same")), fold="")
    if "fold" in header:
        pairs["fold"] = table.cells[header.index("fold")].map(plain_number)
        table.check_names(pairs.fold)
        table.refuse(pairs.fold[pairs.fold == ""], "the fold is empty; give one in every row")
    return map(_Pair._make, pairs.itertuples())


def _calfw_pairs(table: Table) -> Iterator[_Pair]:
    for lines in batched(table.cells.itertuples(), 2, strict=False):
        line, first_file, number = lines[0]
        _, second_file, second_number = lines[-1]
        if len(lines) == 1 or number != second_number or not number.isdigit():
            raise FaceveilError(
                f"{table.origin}, line {line}: a pair takes two lines that end in the same whole number; mend that pair"
            )
        yield _Pair(line, first_file, second_file, same=int(number) > 0, fold="")


def _is_header(names: list[str]) -> bool:
    """Return whether a row is the header. A pair may be labelled "same" too, but it holds the paths of photos."""
    return len(names) > 2 and any(name in SAME_COLUMNS for name in names) and not re.search(r"[./\\]\w", str(names))


def _folds(path: Path, same: Array, fold_names: list[str]) -> Array:
    """Return each pair's fold: the list's own, in their order, or else ten runs of each kind of pair."""
    if fold_names[0]:
        names = sorted(set(fold_names), key=lambda name: (len(name), name))
        if len(names) < 2 or same.all() or not same.any():
            raise FaceveilError(f"{path} needs two folds or more, and pairs both of one person and of two")
        return np.array([names.index(name) for name in fold_names])
    folds = np.empty(len(same), int)
    for is_of_kind, of_whom in ((same, "one person"), (~same, "two people")):
        count = is_of_kind.sum()
        if count < FOLDS:
            raise FaceveilError(f"{path} has too few pairs of {of_whom} ({count}): {FOLDS} folds need {FOLDS}")
        folds[is_of_kind] = np.arange(count) * FOLDS // count
    return folds
