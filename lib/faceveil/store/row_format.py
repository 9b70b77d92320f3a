"""The bytes of a person's row, in each format. They are users' data, so no field or order here may ever change.

A row has a tag, a cell for the name and a cell for the record. A store that was upgraded keeps its older cells until
they are written again, so one table can hold all three formats. Only format 3 is still written.

| Format | Both cells start with                        | The name's cell goes on with | The record's goes on with |
|--------|----------------------------------------------|------------------------------|---------------------------|
| 1      | Nothing                                      | The name in UTF-8            | An .npz archive           |
| 2      | The record's id, and that of the one before  | The name, padded             | Named arrays              |
| 3      | The time it was made, and its format-2 id    | The name, padded             | Named arrays              |
"""

from typing import NamedTuple

from faceveil.core.arrays import from_bytes
from faceveil.schemes import Records
from faceveil.store.fields import Reader, array, text, uint32, uint64
from faceveil.store.sealing import Seal

ID_BYTES = 16
# Every name is padded to the size of the longest, so that the file shows no name's length. In format 2 that was two
# ids, a length, and 256 characters of four bytes each.
NAME_CELL_BYTES = 1060
NAME_CONTEXT = b"format 3 name"
RECORD_CONTEXT = b"format 3 record of "  # The name follows.


class Label(NamedTuple):
    """Whose record a row holds, and which of that person's records it is."""

    name: str
    made: int = 0  # A time of `clock`. A record from before format 3 has 0, and so counts as older than any other.
    format_2_id: bytes = b""  # Format 2 used this id to note that the record was revoked.


def write_row(seal: Seal, label: Label, record: Records) -> tuple[bytes, bytes, bytes]:
    """Return the row's tag, its name's cell and its record's cell.

    Both cells hold the date, and neither needs the tag to be decrypted. So whichever one of the three is damaged, the
    row can still be traced to its owner.
    """
    head = uint64(label.made) + label.format_2_id.ljust(ID_BYTES, b"\0")
    arrays = b"".join(text(field) + array(values) for field, values in record.items())
    return (
        seal.tag(label.name),
        seal.encrypt((head + text(label.name)).ljust(NAME_CELL_BYTES, b"\0"), NAME_CONTEXT),
        seal.encrypt(head + uint32(len(record)) + arrays, RECORD_CONTEXT + label.name.encode()),
    )


def read_name_cell(seal: Seal, tag: bytes, cell: bytes) -> Label:
    """Return the label in a name's cell. Raise `BrokenSeal` if the cell is damaged."""
    version, content = seal.decrypt_any_format(cell, {3: NAME_CONTEXT, 2: b"name", 1: b"name" + tag})
    if version == 1:
        return Label(content.decode())
    read = Reader(content)
    head = _read_head(version, read)
    return Label(read.text(), *head)


def read_record_cell(seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]:
    """Return the label and the record in a record's cell. Raise `BrokenSeal` if it is damaged or is not this name's."""
    contexts = {3: RECORD_CONTEXT + name.encode(), 2: b"record of " + name.encode(), 1: b"record" + seal.tag(name)}
    version, content = seal.decrypt_any_format(cell, contexts)
    if version == 1:
        return Label(name), from_bytes(content)
    read = Reader(content)
    label = Label(name, *_read_head(version, read))
    return label, {read.text(): read.array() for _ in range(read.uint32())}


def _read_head(version: int, read: Reader) -> tuple[int, bytes]:
    """Read the start of either cell, and return the label's `made` and `format_2_id`."""
    if version == 2:
        return 0, read.read(2 * ID_BYTES)[:ID_BYTES]
    made = read.uint64()
    format_2_id = read.read(ID_BYTES)
    return made, format_2_id if any(format_2_id) else b""
