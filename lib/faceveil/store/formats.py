"""Open a sealed cell of any format. A store that was upgraded keeps its cells until they are written again."""

from contextlib import suppress
from types import ModuleType

from faceveil.schemes import Records
from faceveil.store import format_1, format_2, format_3
from faceveil.store.label import Label
from faceveil.store.sealing import BrokenSeal, Seal

# Each binds its seals to other places, so a cell opens in one format only.
FORMATS: tuple[ModuleType, ...] = (format_3, format_2, format_1)


def open_system(seal: Seal, free_attempts: object, cell: bytes) -> tuple[ModuleType, bytes]:
    """Return the cell's format, and the bytes that its `read_system` takes."""
    for version in FORMATS:
        with suppress(BrokenSeal):
            return version, seal.open(cell, version.system_place(free_attempts))
    raise BrokenSeal


def open_name(seal: Seal, tag: bytes, cell: bytes) -> Label:
    for version in FORMATS:
        with suppress(BrokenSeal):
            return version.open_name(seal, tag, cell)
    raise BrokenSeal


def open_record(seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]:
    for version in FORMATS:
        with suppress(BrokenSeal):
            return version.open_record(seal, name, cell)
    raise BrokenSeal
