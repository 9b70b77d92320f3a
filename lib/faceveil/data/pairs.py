"""A fixed list of pairs of photos to compare: LFW's pairs.txt, or a table of `file, file, same`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.delimited import DELIMITERS, Table, column_names, open_table, ragged, read_rows
from faceveil.data.listing import NEVER_SAMPLES
from faceveil.data.names import name_key
from faceveil.data.samples import Samples

FOLDS = 10
SAME_HEADERS = ("same", "is_same", "issame", "match")
ANSWERS = dict.fromkeys(("1", "1.0", "true", "yes", "same"), True)
ANSWERS |= dict.fromkeys(("0", "0.0", "-1", "false", "no", "different"), False)


class Pairs(NamedTuple):
    """One value for each of P pairs."""

    first: Array  # a row of the samples' values, or -1 for a photo that gave no usable sample
    second: Array
    same: Array  # whether both show one person
    fold: Array  # from 0


class _Pair(NamedTuple):
    first: int
    second: int
    same: bool
    fold: str  # "" where the list gives none


def read_pairs(path: str | Path, samples: Samples) -> Pairs:
    """The listed pairs, as rows of `samples.values`. A photo that was skipped as a copy is stood in for."""
    path = Path(path).expanduser()
    photos = _Photos(path, samples)
    _, top = next(read_rows(path, ","), (0, [""]))
    is_lfw = len(top) == 1 and re.fullmatch(r"\d+(\s+\d+)?", top[0].strip())
    listed = list(_lfw_pairs(path, photos) if is_lfw else _table_pairs(path, photos))
    if not listed:
        raise FaceveilError(f"{path} lists no pairs: add a row for each")
    first, second, same, labels = (np.array(column) for column in zip(*listed, strict=True))
    return Pairs(first, second, same, _folds(path, same, labels))


class _Photos:
    """Finds a photo's row by its path, by the end of its path, or by its person and number."""

    def __init__(self, path: Path, samples: Samples) -> None:
        listing = samples.listing
        known = (listing["filename"] != "") & ~listing["background"] & ~np.isin(listing["reason"], NEVER_SAMPLES)
        if not known.any():
            raise FaceveilError(f"{path} names photos, but the embeddings do not: add a 'files' array or 'file' column")
        rows = np.where(listing["reason"] == "", np.cumsum(listing["reason"] == "") - 1, -1)
        rows = np.where(listing["same_as"] >= 0, rows[listing["same_as"]], rows)
        self.path, self.example = path, str(listing["filename"][known][0])
        self.by_path: dict[str, set[int]] = defaultdict(set)
        self.by_ending: dict[str, set[int]] = defaultdict(set)
        self.by_number: dict[tuple[str, int], set[int]] = defaultdict(set)
        columns = (column[known].tolist() for column in (listing["filename"], listing["subject"], rows))
        for file, subject, row in zip(*columns, strict=True):
            endings = _endings(file)
            self.by_path[endings[0]].add(row)
            for ending in endings:
                self.by_ending[ending].add(row)
                self.by_ending[ending.removesuffix(PurePosixPath(ending).suffix)].add(row)
            if number := re.search(r"(\d+)(\.\w+)?$", file):
                self.by_number[name_key(subject), int(number[1])].add(row)

    def named(self, line: int, file: str) -> int:
        endings = _endings(file)
        longer = (self.by_path[ending] for ending in endings if ending in self.by_path)
        return self._only(
            line, file, self.by_path.get(endings[0]) or self.by_ending.get(endings[0]) or next(longer, None)
        )

    def numbered(self, line: int, person: str, number: int) -> int:
        stem = f"{person}_{number:04d}"
        return self._only(line, stem, self.by_ending.get(stem) or self.by_number.get((name_key(person), number)))

    def _only(self, line: int, photo: str, rows: set[int] | None) -> int:
        if not rows:
            raise FaceveilError(
                f"{self.path}, line {line}: the data has no photo {photo!r} (its photos have names like "
                f"{self.example!r}); add the photo or remove the pair"
            )
        if len(rows) > 1:
            raise FaceveilError(f"{self.path}, line {line}: several photos are called {photo!r}; give its whole path")
        return next(iter(rows))


def _endings(file: str) -> list[str]:
    """a/b/c.jpg, b/c.jpg and c.jpg."""
    parts = PurePosixPath(unicodedata.normalize("NFC", file.strip()).replace("\\", "/")).parts
    return ["/".join(parts[start:]) for start in range(len(parts))] or [""]


def _lfw_pairs(path: Path, photos: _Photos) -> Iterator[_Pair]:
    """A line with the folds and the pairs of each kind in a fold, and then `name 1 4` or `name 1 other 2`."""
    (_, counts), *rows = ((line, " ".join(cells).split()) for line, cells in read_rows(path, "\t"))
    fold_size = 2 * int(counts[-1])
    folds = int(counts[0]) if len(counts) == 2 else 1
    if len(rows) != folds * fold_size:
        raise FaceveilError(f"{path} has {len(rows)} pairs, but its first line promises {folds * fold_size}: mend one")
    for index, (line, fields) in enumerate(rows):
        same = len(fields) == 3
        both = [*fields[:2], fields[0], fields[2]] if same else fields
        if len(both) != 4 or not (both[1].isdecimal() and both[3].isdecimal()):
            raise FaceveilError(f"{path}, line {line} is neither 'name 1 2' nor 'name 1 other 2': mend it")
        first, second = (photos.numbered(line, person, int(number)) for person, number in (both[:2], both[2:]))
        yield _Pair(first, second, same, str(index // fold_size) if folds > 1 else "")


def _table_pairs(path: Path, photos: _Photos) -> Iterator[_Pair]:
    header, _, _, rows = _headless_table(path) or _headed_table(path)
    same_at = next(column for column, name in enumerate(header) if name in SAME_HEADERS)
    others = [column for column, name in enumerate(header) if name not in ("", "fold", *SAME_HEADERS)]
    files_at = [column for column in others if "file" in header[column]] if len(others) > 2 else others
    if len(files_at) != 2:
        raise FaceveilError(f"{path}: name the two columns of photos 'file1' and 'file2'")
    files_at.sort(key=header.__getitem__)  # file1 enrolls, wherever its column stands
    width = max(column for column, name in enumerate(header) if name) + 1
    for line, cells in rows:
        if column_names(cells) == header:
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise ragged(path, line, len(cells), width)
        same = ANSWERS.get(cells[same_at].strip().lower())
        if same is None:
            raise FaceveilError(f"{path}, line {line}: 'same' is {cells[same_at]!r}; it must be 1 or 0")
        fold = cells[header.index("fold")].strip() if "fold" in header else ""
        if "fold" in header and not fold:
            raise FaceveilError(f"{path}, line {line}: the fold is empty; give one in every row")
        first, second = (photos.named(line, cells[column]) for column in files_at)
        yield _Pair(first, second, same, fold)


def _headed_table(path: Path) -> Table:
    table = open_table(path, lambda header: len(header) > 2 and any(name in SAME_HEADERS for name in header))
    if not table:
        raise FaceveilError(f"{path} is neither in LFW's format nor a table with the columns file1, file2 and same")
    return table


def _headless_table(path: Path) -> Table | None:
    for delimiter in DELIMITERS:
        for _, cells in islice(read_rows(path, delimiter), 1):
            names = column_names(cells)
            if len(names) in (3, 4) and names[2] in ANSWERS and names[2] not in SAME_HEADERS:
                return Table(["file", "file", "same", "fold"][: len(names)], 0, delimiter, read_rows(path, delimiter))
    return None


def _folds(path: Path, same: Array, labels: Array) -> Array:
    """The list's own folds, in their order, or else ten runs of each kind of pair."""
    if labels[0]:
        names = sorted(set(labels.tolist()), key=lambda name: (len(name), name))
        if len(names) < 2 or same.all() or not same.any():
            raise FaceveilError(f"{path} needs two folds or more, and pairs both of one person and of two")
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers[label] for label in labels.tolist()])
    folds = np.empty(len(same), int)
    for kind, of_whom in ((same, "one person"), (~same, "two people")):
        if kind.sum() < FOLDS:
            raise FaceveilError(f"{path} has too few pairs of {of_whom} ({kind.sum()}): {FOLDS} folds need {FOLDS}")
        folds[kind] = np.arange(kind.sum()) * FOLDS // kind.sum()
    return folds
