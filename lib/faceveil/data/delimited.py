"""The header and the rows of a text table, as people and spreadsheets save it."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from faceveil.core.errors import FaceveilError

DELIMITERS = ",;\t"
TITLE_LINES = 50
SUBJECT_HEADERS = ("subject", "subjects", "subject_id", "person", "person_id", "identity", "name", "label", "class")

type Row = tuple[int, list[str]]  # the number of the line, and the cells


class Table(NamedTuple):
    header: list[str]  # in lower case, with _ for spaces
    header_line: int
    delimiter: str
    rows: Iterator[Row]  # below the header, without the blank ones


def open_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row that, cut at one of the usual delimiters, passes for its header."""
    for delimiter in DELIMITERS:
        rows = read_rows(path, delimiter)
        for line, cells in islice(rows, TITLE_LINES):
            if is_header(header := column_names(cells)):
                return Table(header, line, delimiter, rows)
    return None


def read_rows(path: Path, delimiter: str) -> Iterator[Row]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield reader.line_num, cells
    except (UnicodeDecodeError, csv.Error) as error:
        raise unreadable(path, error) from None
    except OSError as error:
        raise FaceveilError(f"{path} cannot be read ({error.strerror}): give the path of a table") from None


def unreadable(path: Path, error: Exception) -> FaceveilError:
    cause = str(error).partition("\n")[0][:100]
    if "utf" in cause.lower():
        return FaceveilError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'")
    return FaceveilError(f"{path} is not a readable table ({cause}): check its quotation marks")


def ragged(path: Path, line: int, cells: int, width: int) -> FaceveilError:
    return FaceveilError(f"{path}, line {line} has {cells} cells, but the header has {width}: mend or remove that row")


def column_names(cells: Sequence[str]) -> list[str]:
    return ["_".join(cell.lstrip("\N{BYTE ORDER MARK}").lower().split()) for cell in cells]


def has_subject(header: list[str]) -> bool:
    return any(name in SUBJECT_HEADERS for name in header)


def subject_column(path: Path, header: list[str]) -> int:
    names = [name for name in header if name == "subject"] or [name for name in header if name in SUBJECT_HEADERS]
    if len(names) > 1:
        raise FaceveilError(f"{path}: any of the columns {names} could be the person; name just one 'subject'")
    return header.index(names[0])
