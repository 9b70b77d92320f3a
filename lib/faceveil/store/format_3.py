"""Format 3. The order of the fields below is the format: nothing here may change once it is released.

It adds a gate to format 2's system, a date to its records, and the log, whose bytes are in log.py.
"""

from dataclasses import replace

from faceveil.schemes import Records
from faceveil.store import format_2
from faceveil.store.fields import Reader, array, long, real, text, whole
from faceveil.store.gate import Gate
from faceveil.store.label import Label
from faceveil.store.sealing import Seal
from faceveil.store.system import System

NAME_CELL_BYTES = format_2.NAME_CELL_BYTES  # the same for every name, so that none shows its length


def system_place(free_attempts: object) -> bytes:
    return f"format 3 system {free_attempts}".encode()


def write_system(system: System) -> bytes:
    gate = system.own_gate
    gate_fields = whole(1) + array(gate.centre) + array(gate.whitening) + real(gate.reach) if gate else whole(0)
    return gate_fields + format_2.write_system(system)


def read_system(content: bytes) -> System:
    read = Reader(content)
    gate = Gate(centre=read.array(), whitening=read.array(), reach=read.real()) if read.whole() else None
    return replace(format_2.read_system(read.raw()), own_gate=gate)


def seal_row(seal: Seal, label: Label, record: Records) -> tuple[bytes, bytes]:
    """Both cells hold the date, and the name's cell opens without the tag, so any one of the three may be damaged."""
    head = long(label.made) + label.format_2_id.ljust(format_2.ID_BYTES, b"\0")
    fields = b"".join(text(field) + array(values) for field, values in record.items())
    return (
        seal.close((head + text(label.name)).ljust(NAME_CELL_BYTES, b"\0"), b"format 3 name"),
        seal.close(head + whole(len(record)) + fields, b"format 3 record of " + label.name.encode()),
    )


def open_name(seal: Seal, tag: bytes, cell: bytes) -> Label:
    read = Reader(seal.open(cell, b"format 3 name"))
    made, format_2_id = _read_head(read)
    return Label(read.text(), made, format_2_id)


def open_record(seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]:
    read = Reader(seal.open(cell, b"format 3 record of " + name.encode()))
    return Label(name, *_read_head(read)), format_2.read_record(read)


def _read_head(read: Reader) -> tuple[int, bytes]:
    made = read.long()
    format_2_id = read.raw(format_2.ID_BYTES)
    return made, format_2_id if any(format_2_id) else b""
