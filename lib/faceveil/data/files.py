"""The files of a folder or an archive. Archives are read in memory and never unpacked."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple, cast

from faceveil.core.errors import FaceveilError

MAX_FILE_BYTES = 500 * 10**6
MAX_TOTAL_BYTES = 200 * 10**9
MAX_FILES = 1_000_000
CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"}
ARCHIVE_FAULTS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


class _Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]]


def read_files(source: Path) -> Iterator[tuple[str, bytes | None]]:
    """Each file's path inside the source, and its content, which is None for hidden files and clutter."""
    total = 0
    try:
        for count, entry in enumerate(_entries(source), 1):
            path = PurePosixPath(entry.name.replace("\\", "/"))
            total += entry.size
            if ".." in path.parts or PureWindowsPath(path).root:
                raise FaceveilError(f"{source}: the path {entry.name!r} leaves the archive; pack it again without that")
            if count > MAX_FILES or total > MAX_TOTAL_BYTES:
                raise FaceveilError(f"{source} is past the limit of {MAX_FILES:,} files or 200 GB: use a part of it")
            if any(part.startswith(".") or part in CLUTTER for part in path.parts):
                yield str(path), None
            elif entry.size > MAX_FILE_BYTES:
                raise FaceveilError(f"{source}: {entry.name!r} is past the limit of 500 MB for one file: remove it")
            else:
                with entry.open() as file:
                    yield str(path), file.read(entry.size)
    except ARCHIVE_FAULTS as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise FaceveilError(
            f"{source} cannot be read as an archive ({cause}): give a folder, a .zip, a .tar.gz, a .npz or a .csv"
        ) from None


def _entries(source: Path) -> Iterator[_Entry]:
    if source.is_dir():
        yield from _folder_entries(source)
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    yield _Entry(info.filename, info.file_size, partial(archive.open, info))
    else:
        with tarfile.open(source) as tar:
            for member in tar:
                if member.isfile():
                    open_member = cast(Callable[[], IO[bytes]], partial(tar.extractfile, member))
                    yield _Entry(member.name, member.size, open_member)


def _folder_entries(source: Path) -> Iterator[_Entry]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(source, onerror=fail, followlinks=True):
        subfolders.sort()
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file():
                yield _Entry(path.relative_to(source).as_posix(), path.stat().st_size, partial(FileIO, path))
