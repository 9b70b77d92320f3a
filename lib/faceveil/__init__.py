"""Reproduce, attack and compare cancelable face templates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from faceveil.core.errors import FaceveilError

if TYPE_CHECKING:
    from faceveil.core.metrics import eer
    from faceveil.store import Store

__all__ = ["FaceveilError", "Store", "eer"]

# Loaded on first use, so that a command pays only for what it needs.
_HOMES = {"eer": "faceveil.core.metrics", "Store": "faceveil.store"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faceveil' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
