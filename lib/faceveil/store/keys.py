"""The key file, which lives outside the store. Each line holds one key in hexadecimal, and the newest is the last.

Keys are only ever added. Other stores may share the file, and a backup needs the key that it was made under.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from faceveil.core.errors import FaceveilError
from faceveil.store import disk

KEY_BYTES = 32
KEY_LINE = rb"(?im)^\s*([0-9a-f]{64})\s*$"


def configuration_folder() -> Path:
    return user_config_path("faceveil")


def key_path(store_id: bytes, given: str | Path | None) -> Path:
    """Return the `given` path, or else FACEVEIL_KEY_FILE, or else this store's file in the configuration folder."""
    if given:
        return Path(given).absolute()
    if chosen := os.environ.get("FACEVEIL_KEY_FILE"):
        return Path(chosen).expanduser().absolute()
    return configuration_folder().absolute() / f"{store_id.hex()}.key"


def ensure_key(path: Path) -> None:
    """Create the key file with one random key, unless it exists."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        with suppress(FileExistsError), disk.new_file(path) as draft:  # Another process may get there first.
            draft.write_bytes(f"{os.urandom(KEY_BYTES).hex()}\n".encode())


def add_key(path: Path) -> bytes:
    """Append a new random key to the key file, and return it."""
    key = os.urandom(KEY_BYTES)
    try:
        disk.append_lines(path, f"{key.hex()}\n")
    except OSError as error:
        raise FaceveilError(f"a key cannot be added to {path} ({error.strerror}): make it writable") from None
    return key


def read_keys(path: Path) -> list[bytes]:
    """Return the keys in the file, the newest first."""
    if not path.is_file():
        raise FaceveilError(f"the store's key {path} is missing: restore it, or point FACEVEIL_KEY_FILE at it")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise FaceveilError(f"others can read the key {path}: run chmod 600 on it")
    lines = re.findall(KEY_LINE, path.read_bytes())
    if not lines:
        raise FaceveilError(f"{path} is not a faceveil key: restore the key, or point FACEVEIL_KEY_FILE at it")
    return [bytes.fromhex(line) for line in reversed(lines)]
