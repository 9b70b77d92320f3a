"""Reproduce, attack and compare cancelable face templates."""

from typing import TYPE_CHECKING, Any

from faceveil.core.errors import FaceveilError
from faceveil.core.version import __version__

if TYPE_CHECKING:
    from faceveil.api import evaluate, load, rebuild
    from faceveil.attacks.base import Attack, Linker
    from faceveil.core.metrics import eer_of_scores as eer
    from faceveil.result import Result
    from faceveil.store import Store

__all__ = ["Attack", "FaceveilError", "Linker", "Result", "Store", "__version__", "eer", "evaluate", "load", "rebuild"]

# These are imported on their first use, so that a command pays only for what it needs.
_LAZY = {
    "Attack": "faceveil.attacks.base:Attack",
    "Linker": "faceveil.attacks.base:Linker",
    "Result": "faceveil.result:Result",
    "Store": "faceveil.store:Store",
    "eer": "faceveil.core.metrics:eer_of_scores",
    "evaluate": "faceveil.api:evaluate",
    "load": "faceveil.api:load",
    "rebuild": "faceveil.api:rebuild",
}


def __getattr__(name: str) -> Any:
    from pkgutil import resolve_name

    if name not in _LAZY:
        raise AttributeError(f"module 'faceveil' has no attribute {name!r}")
    return resolve_name(_LAZY[name])


def __dir__() -> list[str]:
    return __all__
