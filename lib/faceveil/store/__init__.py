"""Enrolled people, in one encrypted SQLite file."""

from faceveil.store.database import refuse_existing
from faceveil.store.store import Store, Throttled

__all__ = ["Store", "Throttled", "refuse_existing"]
