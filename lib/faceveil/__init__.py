"""Reproduce, attack and compare cancelable face templates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from faceveil.core.errors import FaceveilError
from faceveil.core.version import __version__

if TYPE_CHECKING:
    from faceveil.api import evaluate, load
    from faceveil.attacks.base import Attack, Linker
    from faceveil.core.metrics import eer
    from faceveil.result import Result
    from faceveil.store import Store

__all__ = ["Attack", "FaceveilError", "Linker", "Result", "Store", "__version__", "eer", "evaluate", "load"]

# Loaded on first use, so that a command pays only for what it needs.
_HOMES = {
    "Attack": "faceveil.attacks.base",
    "Linker": "faceveil.attacks.base",
    "Result": "faceveil.result",
    "Store": "faceveil.store",
    "eer": "faceveil.core.metrics",
    "evaluate": "faceveil.api",
    "load": "faceveil.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faceveil' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
