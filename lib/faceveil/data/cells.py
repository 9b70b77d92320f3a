"""What the cells of a table mean: names, numbers and labels. `faceveil.data.tables` finds the table in a file."""

import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError

if TYPE_CHECKING:
    import pandas as pd

NO_NUMBER = re.compile(r"(?i)|na|n/a|#n/a|null|none")
NUMBER = re.compile(r"(?i)[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)")
GROUPED_DIGITS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
WHOLE_NUMBER = re.compile(r"(?i)-?\d+([.,]0+|[.,]\d+e\+\d\d)?")  # Such as "1", "01", "1.0" or "1.000e+00".
# A spreadsheet writes these where a formula failed, in its own language. "#12" is none of them, and may be a person.
ERROR_VALUE = re.compile(r"(?i)#\S+[!?]|#[^\W\d]/[^\W\d]|#NV|##+|(Err|Fehler):\d{3}")
SUMMARY = (
    r"((grand|sub) ?)?(average|avg|mean|median|total|sum|count|std|std?[ ._]?dev(\.?[ps])?|standard deviation|variance)"
    r"|(gesamt|teil)?(mittelwert|durchschnitt|summe|ergebnis|anzahl)|gesamt|stabw|standardabweichung|moyenne|promedio"
)
GENUINE_LABEL = re.compile(r"(?i)\+?1([.,]0*)?(e\+0+)?|genuine|true|yes|same|match|mated|target|client")
IMPOSTOR_LABEL = re.compile(r"(?i)(0|-1)([.,]0*)?(e\+0+)?|impost[oe]r|false|no|different|non[-_ ]?(match|mated|target)")
SUBJECT_COLUMNS = ("subject", "subjects", "subject_id", "person", "person_id", "identity", "name", "label", "class")


class Table(NamedTuple):
    """The rows of a table that hold data. Its methods stop at a bad cell, with a message that names the row."""

    origin: str
    header: list[str]  # The columns' names, as `column_names` spells them.
    cells: pd.DataFrame  # The columns are numbered from 0, and the index holds each row's number in the file.
    row_word: str = "line"  # What a message calls a row.
    has_header: bool = True  # Without one, `header` holds the names of a layout.
    titles: int = 0  # How many rows above the table were skipped.
    repeated_headers: Sequence[int] = ()  # The lines that were skipped because they repeat the header.
    delimiter: str = ","

    def column(self, names: Collection[str], meaning: str) -> pd.Series:
        """Return the column that is called `meaning`, or else the only one that has one of these names."""
        matches = [name for name in self.header if name == meaning] or [name for name in self.header if name in names]
        if not matches:
            raise FaceveilError(f"{self.origin} has no column {meaning!r}: name one so")
        if len(matches) > 1:
            raise FaceveilError(
                f"{self.origin}: any of the columns {matches} could be the {meaning}; name just one {meaning!r}"
            )
        return self.cells[self.header.index(matches[0])]

    def refuse(self, wrong_cells: pd.Series, complaint: str) -> None:
        """Raise an error about the first of these cells, if there are any. `{}` in the complaint quotes that cell."""
        if len(wrong_cells):
            quoted = repr(str(wrong_cells.iloc[0])[:40])
            raise FaceveilError(f"{self.origin}, {self.row_word} {wrong_cells.index[0]}: {complaint.format(quoted)}")

    def check_names(self, cells: pd.Series) -> None:
        """Refuse a spreadsheet's error value among these ids or groups, and a name written both as 1 and as 1.0."""
        names = cells.drop_duplicates().dropna().astype(str)
        self.refuse(names[names.str.fullmatch(ERROR_VALUE)], "{} is a spreadsheet's error; mend or remove that row")
        is_float = names.str.contains("[.,]")
        if is_float.any():
            is_repeated = names.map(plain_number).duplicated(keep=False)
            self.refuse(
                names[is_float & is_repeated],
                "{} is also written as another form of that number; write both alike, or rename one if they differ",
            )

    def numbers(self, cells: pd.Series) -> Array:
        """Return these cells of text as numbers, with NaN for a missing one. A comma may be the decimal mark."""
        try:
            numbers = cells.to_numpy(float)
        except ValueError:
            numbers = self._written_numbers(cells)
        sizes = abs(numbers)
        if self.delimiter != "," and not ((sizes > 0) & (sizes < 1)).any():  # In German, 1.234 is more than 950.
            has_point = cells.astype(str).str.contains(".", regex=False).to_numpy()
            is_beside_larger = (sizes[~has_point] > sizes[has_point].min(initial=float("inf"))).any()
            if is_beside_larger and all(re.fullmatch(GROUPED_DIGITS, cell) for cell in cells[has_point]):
                self.refuse(cells[has_point], "the point in {} may group digits; write a fourth decimal, or no point")
        return numbers

    def _written_numbers(self, cells: pd.Series) -> Array:
        """Return the numbers in cells that may hold decimal commas, or words for a missing number."""
        cells = cells.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
        cells = cells.mask(cells.str.fullmatch(NO_NUMBER), "nan")
        with_commas = cells[cells.str.contains(",", regex=False)]
        if cells.str.contains(".", regex=False).any():
            self.refuse(with_commas, "numbers use both '.' and ','; use one decimal mark and no digit grouping")
        if with_commas.str.fullmatch(GROUPED_DIGITS).all():
            self.refuse(with_commas, "the comma in {} may group digits; write a point, or no comma")
        self.refuse(cells[~cells.str.fullmatch(NUMBER)], "{} is not a number; mend or remove that row")
        return cells.str.replace(",", ".").to_numpy(float)

    def labels(self, cells: pd.Series) -> Array:
        """Return for each of these labels whether it marks a comparison of one person with themselves."""
        is_genuine = cells.str.fullmatch(GENUINE_LABEL)
        impostors = cells[~is_genuine]
        self.refuse(
            impostors[~impostors.str.fullmatch(IMPOSTOR_LABEL)], "{} is no label; write 1 or genuine, and 0 or impostor"
        )
        if impostors.str.startswith("0").any():
            self.refuse(impostors[impostors.str.startswith("-")], "both 0 and -1 are labels; mark all impostors alike")
        return is_genuine.to_numpy()


def column_names(cells: Iterable[object]) -> list[str]:
    """Return the cells of a header in lower case, with an underscore for each space."""
    return ["_".join(str(cell).lower().split()) for cell in cells]


def plain_number(cell: str) -> str:
    """Return "1" for "1", "01" or "1.0". A cell that is no whole number comes back as it is."""
    if not WHOLE_NUMBER.fullmatch(cell):
        return cell
    number = Decimal(cell.replace(",", "."))
    return f"{number.to_integral_value():f}" if number == number.to_integral_value() else cell


def is_number(cell: str) -> bool:
    """Return whether `Table.numbers` can read this cell."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return bool(NUMBER.fullmatch(cell) or NO_NUMBER.fullmatch(cell))


def is_label(cell: str) -> bool:
    """Return whether `Table.labels` can read this cell."""
    return bool(GENUINE_LABEL.fullmatch(cell) or IMPOSTOR_LABEL.fullmatch(cell))
