"""The one reader of text tables, for embeddings, scores, pairs and groups.

A table starts either at a header that its caller recognises, or at the first row of a layout that its caller names.
The rows above that start are titles, and pandas reads the rows below it.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from faceveil.core.errors import FaceveilError
from faceveil.data.cells import (
    ERROR_VALUE,
    NUMBER,
    Table,
    column_names,
    is_label,
    is_number,
)

if TYPE_CHECKING:
    import pandas as pd

DELIMITERS = "\t;, "  # Commas and spaces are tried last, because they also occur inside cells.
TOP_ROWS = 50  # A table must start within this many rows.
BLANK_LINE = re.compile(r'([\s,;]|"")*')
DECIMAL_POINT = re.compile(r"(?<!\d)0?\.\d|\.\d\d?\b|\.\d{4}")  # A point that cannot group digits.
ONE_VECTOR = re.compile(r"\s*(\w+\()?\[+[^\[\]]*\]+[^\[\]]*")  # NumPy prints a long vector on several lines.

# A layout names the columns of a table that has no header. Under "score" a cell must be a number, under "label" it must
# be a label, and under "id" it must be one word that is neither. Under any other name it may be anything.
type Layout = tuple[str, ...]


class _Start(NamedTuple):
    line: int  # The number of the line that holds the header, or else the first row.
    delimiter: str
    header: list[str]
    has_header: bool


def read_lines(path: Path) -> list[str]:
    """Return the lines of a UTF-8 file. A line that holds only delimiters comes back empty."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return ["" if BLANK_LINE.fullmatch(line) else line.removesuffix("\n") for line in file]
    except UnicodeDecodeError:
        raise FaceveilError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise FaceveilError(f"{path} cannot be read ({error.strerror}): give the path of a table") from None


def read_table(
    path: Path,
    lines: list[str],
    is_header: Callable[[list[str]], bool],
    layouts: Sequence[Layout] = (),
    is_numeric: Callable[[str], object] = lambda name: False,
) -> Table | None:
    """Read the table in the lines of a file.

    Args:
        path: the file, for messages.
        lines: what `read_lines` gave.
        is_header: says whether a row, spelt by `column_names`, is the header.
        layouts: the layouts that the table may have if there is no header. Of those that fit, the first is taken.
        is_numeric: says by a column's name whether to read it as numbers, which is quicker than reading it as text.
            If one such column holds anything but plain numbers, all of them stay text.

    Returns:
        The table, or None if there is no header and no layout fits.
    """
    from pandas.errors import ParserError

    start = _find_header(lines, is_header) or _find_layout(lines, layouts)
    if not start:
        return None
    first_line, *rest = lines[start.line - 1 :]
    repeats = []
    for index, line in enumerate(rest):
        if start.has_header and line.lstrip("\N{BYTE ORDER MARK}") == first_line:  # Two files were joined.
            repeats.append(start.line + 1 + index)
            rest[index] = ""
    try:
        _check_rows(path, [first_line, *rest], start)
        cells = _parse([first_line, *rest], start, is_numeric)
    except (csv.Error, ParserError) as error:
        raise FaceveilError(f"{path} is not a readable table ({error}): check its quotation marks") from None
    titles = sum(map(bool, lines[: start.line - 1]))
    table = Table(str(path), start.header, cells, "line", start.has_header, titles, repeats, start.delimiter)
    words = [name for name in start.header if name and not is_numeric(name)]
    if start.has_header and words:
        column = cells[start.header.index(words[0])]
        suspects = column[column.str.lower().str.replace(" ", "_").isin(words)]
        table.refuse(
            suspects.loc[[line for line in suspects.index if is_header(column_names(cells.loc[line]))]],
            "this is a second header, unlike the first; make the parts agree",
        )
    return table


def _top_rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line's number and the cells of each of the first rows, without any empty cells at the row's end."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # At the wrong delimiter, a long row is one cell that is too large.
        for row in islice(filter(None, reader), TOP_ROWS):
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield reader.line_num, cells


def _find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> _Start | None:
    """Return the header's line and delimiter, or None if there is no header."""
    for delimiter in DELIMITERS:
        rows = list(_top_rows(lines, delimiter))
        for line, cells in rows:
            # Spaces also separate the words of a title, such as "Genuine scores", but a title has a width of its own.
            is_title = delimiter == " " and len(cells) != len(rows[-1][1])
            if not is_title and is_header(header := column_names(cells)):
                return _Start(line, delimiter, header, has_header=True)
    return None


def _find_layout(lines: list[str], layouts: Sequence[Layout]) -> _Start | None:
    """Return the start of the layout that fits the most of the first rows, at any delimiter."""
    start = None
    most_rows = 0
    for delimiter in DELIMITERS:
        rows = list(_top_rows(lines, delimiter))
        for layout in layouts:
            fitting = [line for line, cells in rows if _fits(layout, cells)]
            if len(fitting) > most_rows:
                first = next(line for line, cells in rows if line in fitting or _is_damaged_row(layout, cells))
                start = _Start(first, delimiter, list(layout), has_header=False)
                most_rows = len(fitting)
    return start


def _fits(layout: Layout, cells: list[str]) -> bool:
    return len(cells) == len(layout) and all(map(_suits, layout, cells, strict=True))


def _is_damaged_row(layout: Layout, cells: list[str]) -> bool:
    """Return whether a row that does not fit is data rather than a title, as "1,#DIV/0!" and "0.9x" are."""
    columns = layout if len(cells) <= len(layout) else layout[:1]  # A longer title may hold a number among its words.
    return any(map(ERROR_VALUE.fullmatch, cells)) or any(
        (NUMBER.fullmatch(cell) and _suits(column, cell)) or re.match(r"-?\d*[.,]\d", cell)
        for column, cell in zip(columns, cells, strict=False)
        if column in ("label", "score")
    )


def _suits(column: str, cell: str) -> bool:
    """Return whether a cell could belong to this kind of column."""
    match column:
        case "score":
            return is_number(cell)
        case "label":
            return is_label(cell)
        case "id":
            return not (is_number(cell) or is_label(cell) or " " in cell)
    return True


def _check_rows(path: Path, lines: list[str], start: _Start) -> None:
    """Refuse a row that pandas would pad or cut in silence, or in which quotation marks swallow the rows below."""
    width = len(start.header)
    has_open_quote = any(line.count('"') % 2 for line in lines if '"' in line)
    if not has_open_quote and all(line.count(start.delimiter) == width - 1 for line in lines[1:] if line):
        return
    reader = csv.reader((line and f"{line}\n" for line in lines), delimiter=start.delimiter, skipinitialspace=True)
    for cells in filter(None, reader):
        line = start.line - 1 + reader.line_num
        if has_open_quote and any(
            "\n" in cell and start.delimiter in cell and not ONE_VECTOR.fullmatch(cell) for cell in cells
        ):
            raise FaceveilError(
                f"{path}, line {line}: a quotation mark joins this row to one above; remove the stray marks, or the "
                "line break in that cell"
            )
        if len(cells) < width or "".join(cells[width:]).strip():
            raise FaceveilError(
                f"{path}, line {line} has {len(cells)} cells, but the table has {width} columns: "
                "mend or remove that row"
            )


def _parse(lines: list[str], start: _Start, is_numeric: Callable[[str], object]) -> pd.DataFrame:
    """Return the rows that are not blank, with their lines' numbers as the index, and "" for an empty cell of text."""
    import pandas as pd

    content = io.BytesIO()
    content.writelines("\n".join((*batch, "")).encode() for batch in batched(lines, 100, strict=False))
    columns = range(len(start.header))
    numeric = {column for column in columns if is_numeric(start.header[column])}
    if start.delimiter != "," and numeric:
        pointed = [line for line in lines if "." in line]
        if not any(map(DECIMAL_POINT.search, pointed)) and any(re.search(r"\.\d{3}", line) for line in pointed):
            numeric = set()  # Every point may group digits, which `Table.numbers` can judge only from the text.

    def read(numeric_type: type, decimal_mark: str) -> pd.DataFrame:
        """Read the rows with pandas, taking the numeric columns as this type and the others as text."""
        content.seek(0)
        return pd.read_csv(
            content,
            sep=start.delimiter,
            decimal=decimal_mark,
            header=0 if start.has_header else None,
            names=columns,
            usecols=columns,
            dtype={column: numeric_type if column in numeric else str for column in columns},
            index_col=False,
            skipinitialspace=any(" " in line for line in lines),  # It slows pandas by a fifth.
            skip_blank_lines=False,  # They count as lines.
            keep_default_na=False,  # "NA" can be a name.
            na_values={column: ["", "nan", "NaN"] if column in numeric else [""] for column in columns},
        )

    for decimal_mark in ".,":
        with suppress(ValueError):
            cells = read(float, decimal_mark)
            break
    else:
        cells = read(str, ".")
    cells.index += start.line + start.has_header
    cells = cells.dropna(how="all")
    for column in cells.select_dtypes("str"):
        cells[column] = cells[column].fillna("").str.strip()
    return cells
