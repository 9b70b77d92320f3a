"""Small files that are on the disk, whole, when the call returns."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a draft that then appears at `path`: all or nothing, for its owner alone, and never over another file."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        _flush(draft, os.O_RDWR)
        try:
            os.link(draft, path)
        except OSError:  # exFAT and some network shares have no links: claim the name, and then fill it
            path.touch(0o600, exist_ok=False)
            draft.replace(path)
        flush_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def append(path: Path, content: bytes) -> None:
    """In one write, so that two processes who append at once both succeed."""
    with path.open("ab") as file:
        file.write(content)
    _flush(path, os.O_RDWR)


def flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network shares cannot, and keep their folders themselves
        _flush(folder, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):  # which a network share does not have
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
    finally:
        os.close(handle)
