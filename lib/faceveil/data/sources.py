"""What the name of a data set stands for."""

import hashlib
from pathlib import Path

from faceveil.core.errors import FaceveilError
from faceveil.data.embeddings import SUFFIXES
from faceveil.data.files import read_files

EMBEDDED = "orl"


def locate(source: str | Path) -> Path:
    path = Path(__file__).with_name("orl.tar.gz") if source == EMBEDDED else Path(source).expanduser()
    if not path.exists():
        raise FaceveilError(f"{source} does not exist: give 'orl', a folder, an archive or an embeddings file")
    return path


def is_embedding_file(source: str | Path) -> bool:
    return Path(source).suffix.lower() in SUFFIXES and locate(source).is_file()


def fingerprint(source: str | Path) -> str:
    """A hash of everything in the source, which changes when any file does."""
    path = locate(source)
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted((name, hashlib.sha256(content or b"").hexdigest()) for name, content in read_files(path))
    return hashlib.sha256(repr(files).encode()).hexdigest()
