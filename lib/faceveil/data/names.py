"""Bring people's names, which different hands write differently, to one spelling."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array

# A missing value turns into one of these when it is made text. "Nan" and "NA" can be names, and "None" can be a group.
MISSING = {"nan", "NaN", "<NA>"}
# This table undoes a word processor's curly marks and long dash, and drops the characters that cannot be seen.
PLAIN_MARKS = str.maketrans("‘’“”–", "''\"\"-", "\0\N{ZERO WIDTH SPACE}\N{WORD JOINER}\N{BYTE ORDER MARK}")


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Return one key for names that differ only in case, or in the kind of space, quotation mark or dash."""
    return _tidy(name.translate(PLAIN_MARKS)).casefold()


def one_spelling(names: Iterable[str]) -> Array:
    """Return each name in the commonest of its spellings."""
    written = list(names)
    commonest: dict[str, str] = {}
    spelling = {}
    for name, _ in Counter(written).most_common():
        spelling[name] = commonest.setdefault(name_key(name), _tidy(name))
    return np.array([spelling[name] for name in written], dtype=str)


def as_text(labels: ArrayLike) -> list[str]:
    """Return labels of any type as text, so that 7 and 7.0 are both "7", and a missing one is ""."""
    return [_text(label) for label in np.asarray(labels).ravel().tolist()]


def _text(label: object) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    return "" if label is None or text in MISSING else text
