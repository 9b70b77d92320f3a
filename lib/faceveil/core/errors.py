"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class FaceveilError(ValueError):
    """Something the user can put right. The message is one line that names the cause and the cure."""

    def _render_traceback_(self) -> list[str]:
        """Return what IPython shows instead of a traceback."""
        return [f"faceveil: {self}"]


def unknown(kind: str, name: str, known: Iterable[str]) -> FaceveilError:
    """Return an error that says that `name` is no known `kind`, and suggests the nearest one that is."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1)
    cure = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names) or 'none'}"
    return FaceveilError(f"unknown {kind} {name!r}: {cure}")
