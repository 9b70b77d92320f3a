"""Enrolled people, in one encrypted SQLite file."""

from faceveil.store.errors import (
    AlreadyEnrolled,
    BadName,
    BadPin,
    BadSample,
    BrokenLog,
    NoFace,
    PoorSample,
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
    "BrokenLog",
    "NoFace",
    "PoorSample",
    "Store",
    "Throttled",
    "UnclearFace",
    "UnknownName",
]
