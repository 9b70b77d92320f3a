"""The key file, which lives outside the store: one key in hexadecimal on each line, the newest last.

Keys are only ever added. Other stores may share the file, and backups need the key that they were made under.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from faceveil.core.errors import FaceveilError
from faceveil.store import disk

KEY_BYTES = 32


def configuration_folder() -> Path:
    return user_config_path("faceveil")


def key_path(store_id: bytes) -> Path:
    chosen = os.environ.get("FACEVEIL_KEY_FILE")
    return Path(chosen).expanduser() if chosen else configuration_folder() / f"{store_id.hex()}.key"


def ensure_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        with suppress(FileExistsError), disk.new_file(path) as draft:  # another process may be first
            draft.write_bytes(os.urandom(KEY_BYTES).hex().encode() + b"\n")


def add_key(path: Path) -> bytes:
    key = os.urandom(KEY_BYTES)
    try:
        # The leading line break parts it from a line that was cut short, or written without one.
        disk.append(path, b"\n" + key.hex().encode() + b"\n")
    except OSError as error:
        raise FaceveilError(f"a key cannot be added to {path} ({error.strerror}): make it writable") from None
    return key


def read_keys(path: Path) -> list[bytes]:
    """The newest first."""
    if not path.is_file():
        raise FaceveilError(f"the store's key {path} is missing: restore it, or point FACEVEIL_KEY_FILE at it")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise FaceveilError(f"others can read the key {path}: run chmod 600 on it")
    lines = re.findall(rb"(?im)^\s*([0-9a-f]{%d})\s*$" % (2 * KEY_BYTES), path.read_bytes())
    if not lines:
        raise FaceveilError(f"{path} is not a faceveil key: restore the key, or point FACEVEIL_KEY_FILE at it")
    return [bytes.fromhex(line.decode()) for line in reversed(lines)]
