"""The key, which lives outside the store, and authenticated encryption under it."""

import hmac
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from platformdirs import user_config_path

from faceveil.core.errors import FaceveilError

KEY_BYTES, NONCE_BYTES = 32, 12


def key_path(store_id: bytes) -> Path:
    chosen = os.environ.get("FACEVEIL_KEY_FILE")
    return Path(chosen).expanduser() if chosen else user_config_path("faceveil") / f"{store_id.hex()}.key"


def write_once(path: Path, content: bytes) -> None:
    """Durably, for the owner alone, all or nothing, and never over an existing file."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def ensure_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        with suppress(FileExistsError):  # another process was first
            write_once(path, os.urandom(KEY_BYTES).hex().encode() + b"\n")


def read_key(path: Path) -> bytes:
    if not path.is_file():
        raise FaceveilError(f"the store's key {path} is missing: restore it, or point FACEVEIL_KEY_FILE at it")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise FaceveilError(f"others can read the key {path}: run chmod 600 on it")
    with suppress(ValueError):
        if len(key := bytes.fromhex(path.read_text("ascii"))) == KEY_BYTES:
            return key
    raise FaceveilError(f"{path} is not a faceveil key: restore the key, or point FACEVEIL_KEY_FILE at it")


class Seal:
    """AES-256-GCM under a key that is derived for one store, so that nothing sealed opens in another."""

    def __init__(self, key: bytes, store_id: bytes) -> None:
        self._cipher = AESGCM(hmac.digest(key, b"faceveil seal " + store_id, "sha256"))
        self._tag_key = hmac.digest(key, b"faceveil names " + store_id, "sha256")

    def tag(self, name: str) -> bytes:
        """Stands for a name in the file."""
        return hmac.digest(self._tag_key, name.encode(), "sha256")

    def close(self, content: bytes, place: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, place)

    def open(self, sealed: bytes, place: bytes, complaint: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], place)
        except (InvalidTag, ValueError, TypeError):  # damage can even change a column's type
            raise FaceveilError(complaint) from None
