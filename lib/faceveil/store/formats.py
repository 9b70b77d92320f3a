"""What each format of the store must say: how a system, a name and a record become sealed cells."""

from typing import NamedTuple, Protocol

from faceveil.schemes import Records
from faceveil.store.sealing import Seal
from faceveil.store.system import System


class Label(NamedTuple):
    """Whose a record is. Format 1 has no ids, and leaves them empty."""

    name: str
    record_id: bytes = b""
    replaced_id: bytes = b""  # of the record that this one took the place of


class Format(Protocol):
    """A module. Whatever opens a cell raises `BrokenSeal` if it cannot."""

    def system_place(self, free_attempts: object) -> bytes:
        """What the system's seal is bound to."""

    def read_system(self, content: bytes) -> System: ...

    def seal_row(self, seal: Seal, label: Label, record: Records) -> tuple[bytes, bytes]:
        """The cells `name` and `record`."""

    def open_name(self, seal: Seal, tag: bytes, cell: bytes) -> Label: ...

    def open_record(self, seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]: ...
