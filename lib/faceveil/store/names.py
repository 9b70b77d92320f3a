"""What may be a person's name, and when two names are the same."""

import unicodedata

from faceveil.store.errors import BadName

MAX_NAME_LENGTH = 256


def plain_name(name: str) -> str:
    """Return the form in which names are kept and compared."""
    return unicodedata.normalize("NFC", name).strip()


def caseless(name: str) -> str:
    """Return a form that is equal for names that differ only in case, or in invisible characters."""
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFD", visible).casefold()


def checked_name(name: object) -> str:
    """Return the name in its plain form, or raise `BadName` if it cannot be a name."""
    if not isinstance(name, str):
        raise BadName(f"a name is text, not {type(name).__name__}: pass a str")
    name = plain_name(name)
    # These categories are the control characters, the surrogates, and the separators of lines and of paragraphs.
    has_controls = any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name)
    if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise BadName(f"{name[:40]!r} is no name: use 1 to {MAX_NAME_LENGTH} printable characters")
    return name
