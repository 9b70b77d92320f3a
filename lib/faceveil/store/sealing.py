"""Authenticated encryption under a store's key."""

import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_BYTES = 12


class BrokenSeal(Exception):
    """The content is damaged, or was sealed under another key or for another place."""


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

    def open(self, sealed: bytes, place: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], place)
        except InvalidTag, ValueError, TypeError:  # damage can even change a column's type
            raise BrokenSeal from None
