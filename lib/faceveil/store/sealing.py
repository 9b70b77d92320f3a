"""Authenticated encryption under a store's key."""

import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_BYTES = 12


class BrokenSeal(Exception):
    """A cell cannot be decrypted: it is damaged, or it was encrypted under another key or in another context."""


class Seal:
    """AES-256-GCM under a key that is derived for one store, so that no cell can be decrypted in another store.

    Each cell is bound to a *context*, which is GCM's associated data. The context says what the cell is, such as the
    record of one name, so a cell that is moved elsewhere in the file cannot be decrypted there.
    """

    def __init__(self, key: bytes, store_id: bytes) -> None:
        self._cipher = AESGCM(hmac.digest(key, b"faceveil seal " + store_id, "sha256"))
        self._tag_key = hmac.digest(key, b"faceveil names " + store_id, "sha256")

    def tag(self, name: str) -> bytes:
        """Return the keyed hash by which this name's rows are found in the file."""
        return hmac.digest(self._tag_key, name.encode(), "sha256")

    def encrypt(self, content: bytes, context: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, context)

    def decrypt(self, cell: bytes, context: bytes) -> bytes:
        try:
            return self._cipher.decrypt(cell[:NONCE_BYTES], cell[NONCE_BYTES:], context)
        except InvalidTag, ValueError, TypeError:  # Damage can even change a column's type.
            raise BrokenSeal from None

    def decrypt_any_format(self, cell: bytes, contexts: dict[int, bytes]) -> tuple[int, bytes]:
        """Return the cell's format and its content, given the context that each format uses for such a cell."""
        for version, context in contexts.items():
            try:
                return version, self.decrypt(cell, context)
            except BrokenSeal:
                continue
        raise BrokenSeal
