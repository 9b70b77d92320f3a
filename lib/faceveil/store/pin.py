"""A PIN changes a lock's salt. Nothing else is kept of the PIN, so it can be tested only together with the face."""

import re
import unicodedata
from dataclasses import dataclass
from threading import Lock

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from faceveil.store.errors import BadPin

SHORTEST_PIN = 4
# People type these runs by counting, or by following the keys of a keypad or a keyboard. Any part of a run is easy to
# guess, forwards or backwards. Spaces separate the runs.
RUNS = """
    01234567890123456789 024680 135791 abcdefghijklmnopqrstuvwxyz password
    147258369 147852369 123654789 789456123 2580 7410 159753 159357 1379 1397
    qwertyuiop qwertz azerty asdfghjkl zxcvbnm
"""

# OpenSSL shares one thread for each core among all derivations. Two at once can each hold some, and wait for ever.
_one_derivation = Lock()


@dataclass(frozen=True)
class PinHash:
    """The settings of Argon2id. The defaults are those that RFC 9106 recommends where memory is short."""

    kibibytes: int = 2**16
    passes: int = 3
    lanes: int = 4

    def mixed(self, pin: str, salt: bytes) -> bytes:
        """Return the hash of the PIN and the stored salt, which takes the salt's place in the lock."""
        argon = Argon2id(
            salt=salt, length=len(salt), iterations=self.passes, lanes=self.lanes, memory_cost=self.kibibytes
        )
        with _one_derivation:
            return argon.derive(unicodedata.normalize("NFKC", pin).encode(errors="surrogatepass"))


def check_pin(pin_hash: PinHash | None, pin: object, *, is_new: bool = False) -> None:
    """Raise `BadPin` if a PIN is missing or not wanted. For a new record, also refuse one that is easy to guess."""
    if pin_hash is None:
        if pin is not None:
            raise BadPin("this store takes no PIN: leave it out, or make a store with faceveil init --pin")
    elif not isinstance(pin, str) or not pin:
        raise BadPin("this store needs a PIN with the face: type it, pipe it in, or in Python pass it as text")
    elif is_new and len(pin) < SHORTEST_PIN:
        raise BadPin(f"that PIN is too short: use {SHORTEST_PIN} characters or more, and at best 6 random digits")
    elif is_new and is_easy_to_guess(pin):
        raise BadPin("that PIN is a repetition, a run or a year, which a guesser tries first: use 6 random digits")


def is_easy_to_guess(pin: str) -> bool:
    """Return whether the PIN is like 0000, 1212, 123123, 1234, 112233, 2580 or 1984."""
    pin = unicodedata.normalize("NFKC", pin).casefold()
    # The digits of other scripts become 0 to 9.
    pin = "".join(str(unicodedata.decimal(character, character)) for character in pin)
    is_repetition = len(set(pin)) <= 2 or re.fullmatch(r"(.+)\1+", pin)
    undoubled = re.sub(r"(.)\1+", r"\1", pin)
    is_run = any(undoubled in run or undoubled in run[::-1] for run in RUNS.split())
    is_year = re.fullmatch(r"19\d\d|20[0-3]\d", pin)
    return bool(is_repetition or is_run or is_year)
