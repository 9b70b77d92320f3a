"""Enrolled people, in one encrypted SQLite file."""

from faceveil.store.errors import (
    AlreadyEnrolled,
    BadName,
    BadPin,
    BadSample,
    NoFace,
    Throttled,
    UnclearFace,
    UnknownName,
)
from faceveil.store.store import Store

__all__ = [
    "AlreadyEnrolled",
    "BadName",
    "BadPin",
    "BadSample",
    "NoFace",
    "Store",
    "Throttled",
    "UnclearFace",
    "UnknownName",
]
