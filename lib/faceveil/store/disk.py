"""Write files so that they are on the disk, whole, when the call returns."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a draft to fill, which then appears at `path`.

    The file appears whole or not at all, only its owner can read it, and it never replaces another file.
    """
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        _flush(draft, os.O_RDWR)
        try:
            os.link(draft, path)
        except OSError:  # exFAT and some network shares have no links, so claim the name first and then fill it.
            path.touch(0o600, exist_ok=False)
            draft.replace(path)
        flush_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def append_lines(path: Path, lines: str) -> None:
    """Append the lines in a single write, so that two processes which append at the same time both succeed."""
    with path.open("ab") as file:
        file.write(f"\n{lines}".encode())  # The line break ends an earlier line that a power cut left unfinished.
    _flush(path, os.O_RDWR)


def flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network shares cannot flush a folder, and see to that themselves.
        _flush(folder, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    """Wait until a file or a folder has reached the disk."""
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
        if sys.platform == "darwin":  # On macOS, fsync stops at the drive's cache.
            import fcntl

            with suppress(OSError):  # A network share has no such cache.
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
    finally:
        os.close(handle)
