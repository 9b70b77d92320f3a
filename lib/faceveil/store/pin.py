"""A PIN that changes a lock's salt. Nothing else is kept of it, so it can be tested only together with the face."""

import unicodedata
from dataclasses import dataclass

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from faceveil.store.errors import BadPin

SHORTEST_PIN = 4


@dataclass(frozen=True)
class PinHash:
    """Argon2id, by default as RFC 9106 recommends where memory is short."""

    kibibytes: int = 2**16
    passes: int = 3
    lanes: int = 4

    def mixed(self, pin: str, salt: bytes) -> bytes:
        """The salt that the lock is really made with."""
        argon = Argon2id(
            salt=salt, length=len(salt), iterations=self.passes, lanes=self.lanes, memory_cost=self.kibibytes
        )
        return argon.derive(unicodedata.normalize("NFKC", pin).encode(errors="surrogatepass"))


def check_pin(pin_hash: PinHash | None, pin: object, *, is_new: bool = False) -> None:
    if pin_hash is None:
        if pin is not None:
            raise BadPin("this store takes no PIN: leave it out, or make a store with faceveil init --pin")
    elif not isinstance(pin, str) or not pin:
        raise BadPin("this store needs a PIN with the face: type it, pipe it in, or in Python pass it as text")
    elif is_new and len(pin) < SHORTEST_PIN:
        raise BadPin(f"that PIN is too short: use {SHORTEST_PIN} characters or more, and at best 6 random digits")
