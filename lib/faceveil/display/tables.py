"""Tables as CSV, HTML, LaTeX and text. Rates are stored as fractions, and shown to people in per cent."""

import re
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from faceveil.core.arrays import Array, Arrays

RATE_COLUMN = re.compile(r"EER|FMR|FNMR|success|accepted|rejected|difference|^rate")
LOW, HIGH = " low", " high"  # columns `x low` and `x high` are shown as an interval beside `x`
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)


def percent(rate: Any) -> str:
    if pd.isna(rate):
        return "n/a"
    decimals = 4 if 5e-7 <= abs(rate) < 1e-4 else 3 if 1e-4 <= abs(rate) < 1e-3 else 2
    return f"{100 * rate:.{decimals}f}%"


def duration(seconds: float) -> str:
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}
    name = next((name for name, length in units.items() if seconds >= 2 * length), "seconds")
    return f"{seconds / units.get(name, 1):.3g} {name}"


def opaque(prefix: str, numbers: Array) -> pd.Categorical:
    """Ids such as s0001, which give nothing away and which no loader takes for numbers."""
    return pd.Categorical.from_codes(numbers, [f"{prefix}{number + 1:04d}" for number in range(numbers.max() + 1)])


def bob_scores(scores: Arrays) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "bio_ref_subject_id": opaque("s", scores["claimed"]),
            "probe_subject_id": opaque("s", scores["owner"]),
            "probe_key": opaque("p", scores["row"]),
            "score": 0.0 - scores["distance"],
        }
    )


def to_csv(table: pd.DataFrame) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    texts = table.select_dtypes(["object", "str"])
    guarded = texts.map(lambda cell: re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell)
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def to_text(table: pd.DataFrame) -> str:
    return _shown(table).to_string(index=False)


def to_html(table: pd.DataFrame, caption: str = "") -> str:
    with pd.option_context("display.max_colwidth", None):
        html = _shown(table).to_html(index=False, border=0, classes="tex2jax_ignore mathjax_ignore")
    return html.replace("<thead>", f"<caption>{escape(caption)}</caption>\n<thead>" if caption else "<thead>", 1)


def show(table: pd.DataFrame, caption: str = "") -> None:
    """In a notebook."""
    from IPython.display import HTML, display

    display(HTML(to_html(table, caption)))


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """For the booktabs package."""
    shown = _shown(table)
    header, *rows = (" & ".join(str(cell).translate(LATEX_ESCAPES) for cell in row) for row in (shown, *shown.values))
    return "\n".join(
        [
            r"\begin{table}\centering\small",
            rf"\caption{{{caption.translate(LATEX_ESCAPES)}}}",
            rf"\begin{{tabular}}{{{'l' * shown.shape[1]}}}\toprule",
            rf"{header} \\ \midrule",
            *(rf"{row} \\" for row in rows),
            "\\bottomrule\\end{tabular}\\end{table}\n",
        ]
    )


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shown = {}
    for column in table:
        if not column.endswith((LOW, HIGH)):
            shown[column] = [_cell(column, row) for row in table.to_dict("records")]
    return pd.DataFrame(shown)


def _cell(column: str, row: dict[str, Any]) -> str:
    value = row[column]
    if pd.isna(value):
        return "-"
    if not isinstance(value, float | np.floating):
        return str(value)
    value = float(value)
    if not RATE_COLUMN.search(column):
        return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3}f}"
    low, high = row.get(column + LOW), row.get(column + HIGH)
    return percent(value) + (
        "" if low is None or high is None or pd.isna(low) else f" ({percent(low)[:-1]} to {percent(high)[:-1]})"
    )
