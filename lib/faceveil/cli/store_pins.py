"""Read PINs from a prompt or from standard input.

A PIN is never an argument, because other users can see a command line, and the shell keeps it in its history.
"""

import getpass
import sys
from collections.abc import Iterator

from faceveil.store import BadPin, Store
from faceveil.store.names import plain_name


def is_terminal() -> bool:
    return sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()


def read_pin(store: Store, name: str, *, is_new: bool = False) -> str | None:
    """Return this person's PIN, or None if the store takes none. At a prompt, a new PIN must be typed twice."""
    if not store.system.pin:
        return None
    if not is_terminal():
        return next(_piped_lines(), "")
    try:
        pin = getpass.getpass(f"PIN of {name}: ")
        if is_new and getpass.getpass("The same again: ") != pin:
            raise BadPin(f"the two PINs of {name!r} differ: enroll again")
    except EOFError:
        return ""
    return pin


def piped_pins() -> dict[str, str]:
    """Return the PIN of each name, from lines of NAME<TAB>PIN on standard input.

    Each line carries a name, because going by the order of the lines could give a PIN to the wrong person. No message
    quotes a line, since that could show a PIN.
    """
    pins: dict[str, str] = {}
    for number, line in enumerate(_piped_lines(), 1):
        if not line.strip():
            continue
        if line.count("\t") != 1:
            raise BadPin(f"line {number} of standard input is not NAME<TAB>PIN: with --people, give each such a line")
        name, pin = line.removeprefix("\N{BYTE ORDER MARK}").split("\t")
        if pins.setdefault(plain_name(name), pin) != pin:
            raise BadPin(f"line {number} of standard input gives a name a second PIN: keep one")
    return pins


def _piped_lines() -> Iterator[str]:
    """Yield the lines of standard input, without their line ends."""
    try:
        for line in sys.stdin or ():  # Standard input is None if it was closed before Python started.
            yield line.rstrip("\r\n")
    except OSError, ValueError:
        raise BadPin("standard input is closed, or is not text: type the PIN, or pipe it in") from None
