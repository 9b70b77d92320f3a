"""The errors that a program around the store will want to tell apart."""

from typing import TYPE_CHECKING

from faceveil.core.errors import FaceveilError

if TYPE_CHECKING:
    from faceveil.store.log import Event


class UnknownName(FaceveilError):
    """Nobody is enrolled under this name."""

    outcome = "not enrolled"  # This is how the log words a verification that ends in this error.


class AlreadyEnrolled(FaceveilError):
    """Somebody is enrolled under this name, or under one that differs from it only in case."""


class BadName(FaceveilError):
    """This text cannot be a name."""


class BadPin(FaceveilError):
    """A PIN is missing, too easy to guess, or not wanted. A wrong PIN is not an error, but a rejection."""


class BadSample(FaceveilError):
    """This sample cannot be used, though another sample of the same person may be fine."""

    outcome = "bad sample"


class NoFace(BadSample):
    """The photo shows no face."""


class UnclearFace(BadSample):
    """The photo shows several faces, and it is unclear which is meant."""


class PoorSample(BadSample):
    """The face model cannot recognise this photo, or this vector is unlike those that the store was made for."""

    outcome = "poor sample"


class Throttled(FaceveilError):
    """Too many verifications of this name have failed in a row. The next may be tried in `retry_after` seconds."""

    outcome = "had to wait"

    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BrokenLog(FaceveilError):
    """Entries of the log were altered or removed. `events` holds the others, with an event "gap" in their place."""

    def __init__(self, message: str, events: list[Event] | None = None) -> None:
        super().__init__(message)
        self.events = events or []


class Damaged(FaceveilError):
    """The store's file is damaged as a whole, and not just in one person's row."""


class WrongKey(FaceveilError):
    """No key in the key file opens the store."""
