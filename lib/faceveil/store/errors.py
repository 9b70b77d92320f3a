"""The errors that a program around the store will want to tell apart."""

from faceveil.core.errors import FaceveilError


class UnknownName(FaceveilError):
    """Nobody is enrolled under this name."""


class AlreadyEnrolled(FaceveilError):
    """Somebody is enrolled under this name, and `replace` was not asked for."""


class BadName(FaceveilError):
    """This text cannot be a name."""


class BadPin(FaceveilError):
    """A PIN is missing, too short, or not wanted. A wrong one is no error: it is rejected."""


class BadSample(FaceveilError):
    """This sample cannot be used, though another may do."""


class NoFace(BadSample):
    """The photo shows no face."""


class UnclearFace(BadSample):
    """The photo shows several faces, and it is unclear which is meant."""


class Throttled(FaceveilError):
    """Too many verifications of this name have failed in a row. The next may be tried in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
