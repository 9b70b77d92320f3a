"""What a row of the store says about its record."""

from typing import NamedTuple


class Label(NamedTuple):
    name: str
    made: int = 0  # a time of `clock`; records from before format 3 have none, and count as older than any other
    format_2_id: bytes = b""  # by which format 2 noted that a record was revoked
