"""Read the files of a folder or an archive. Archives are read in memory and never unpacked."""

import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, Self

from faceveil.core.errors import FaceveilError

MAX_FILE_BYTES = 500 * 10**6
MAX_TOTAL_BYTES = 200 * 10**9
MAX_FILES = 1_000_000
MAX_HEADER_BYTES = 10**6
CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"}
UNREACHABLE = b"(unreachable)"  # This stands for the content of a broken link, or of a file that cannot be opened.


class _Entry(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]


def read_files(source: Path) -> Iterator[tuple[str, bytes | None]]:
    """Yield each file's path inside the source, and its content, which is None for hidden files and clutter.

    Args:
        source: a folder, a zip or a tar archive. A damaged archive, or a source past the limits, raises an error.
    """
    total = 0
    place = ""  # Where in the archive the reading is, for a message.
    try:
        for count, entry in enumerate(_entries(source), 1):
            path = PurePosixPath(entry.name.replace("\\", "/"))
            # Bytes of a name that are not UTF-8 could be neither printed nor saved.
            name = str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")
            total += entry.size
            if ".." in path.parts or PureWindowsPath(path).root:
                raise FaceveilError(f"{source}: the path {name!r} leaves the archive; pack it again without that")
            if count > MAX_FILES or total > MAX_TOTAL_BYTES:
                raise FaceveilError(f"{source} is past the limit of {MAX_FILES:,} files or 200 GB: use a part of it")
            if _is_clutter(path.parts):
                yield name, None
            elif entry.size > MAX_FILE_BYTES:
                raise FaceveilError(f"{source}: {name!r} is past the limit of 500 MB for one file: remove it")
            else:
                place = f" at {name!r}"
                content = entry.read()
                place = ""
                yield name, content
    except FaceveilError:
        raise
    except Exception as error:  # Each decompressor has errors of its own, and new releases of Python add more.
        cause = str(error).partition("\n")[0].rstrip(":")
        raise FaceveilError(
            f"{source} cannot be read as an archive{place}, so it is damaged or of another kind ({cause}): give a "
            "folder, a whole .zip or .tar.gz, or an embeddings file"
        ) from None


def _is_clutter(parts: tuple[str, ...]) -> bool:
    return any(part.startswith(".") or part in CLUTTER for part in parts)


def _entries(source: Path) -> Iterator[_Entry]:
    """Yield each file in a folder, a zip or a tar."""
    if source.is_dir():
        return _folder_entries(source)
    # zipfile.is_zipfile looks at the end of a file, where a tar may hold a zip such as a spreadsheet.
    with source.open("rb") as file:
        is_zip = file.read(4) in (b"PK\3\4", b"PK\5\6")
    return _zip_entries(source) if is_zip else _tar_entries(source)


def _zip_entries(source: Path) -> Iterator[_Entry]:
    def read(info: zipfile.ZipInfo) -> bytes:
        with archive.open(info) as file:
            return file.read(info.file_size)

    with zipfile.ZipFile(source) as archive:
        for info in archive.infolist():
            if not info.is_dir():
                yield _Entry(info.filename, info.file_size, partial(read, info))


class _StrictMember(tarfile.TarInfo):
    """A member of a tar archive that refuses a damaged header, and one that is too large.

    tarfile itself takes a cut or damaged header for the archive's end, and reads a name of any length into memory.
    """

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """Read a member of the archive, and raise an error if its header is damaged."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError("it is cut short or damaged") from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isfile() and self.size > MAX_HEADER_BYTES:
            raise FaceveilError(f"{archive.name!s} has a name or header past the limit of 1 MB: pack it again")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_entries(source: Path) -> Iterator[_Entry]:
    def read(member: tarfile.TarInfo) -> bytes:
        try:
            file = archive.extractfile(member)
        except KeyError:  # The member is a link to something outside the archive.
            return UNREACHABLE
        return file.read(MAX_FILE_BYTES if member.issym() or member.islnk() else member.size) if file else b""

    with tarfile.open(source, tarinfo=_StrictMember) as archive:
        for member in archive:
            if member.isfile() or member.issym() or member.islnk():
                yield _Entry(member.name, member.size, partial(read, member))
        # tarfile stops at the last member, and the decompressor tests its checksum only at the very end.
        archive.fileobj.seek(archive.offset)
        archive.fileobj.read(MAX_FILE_BYTES)


def _folder_entries(source: Path) -> Iterator[_Entry]:
    """Yield the files below a folder, in order. Links are followed, but none may lead to a folder a second time."""

    def fail(error: OSError) -> None:
        raise FaceveilError(f"{error.filename} cannot be listed ({error.strerror}): mend or remove it")

    visited: dict[str, str] = {}
    for folder, subfolders, names in os.walk(source, onerror=fail, followlinks=True):
        inside = Path(folder).relative_to(source)
        if _is_clutter(inside.parts):
            if Path(folder).is_symlink():
                subfolders.clear()
                continue
        elif (earlier := visited.setdefault(os.path.realpath(folder), folder)) != folder:
            raise FaceveilError(f"{folder} and {earlier} are the same folder, through a link: remove the link")
        subfolders.sort()
        for name in sorted(names):
            path = Path(folder, name)
            size = path.stat().st_size if path.is_file() else 0
            yield _Entry((inside / name).as_posix(), size, partial(_read_file, path))


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.stat().st_size else b""  # A pipe or a device has no size, and no end.
    except OSError:
        return UNREACHABLE
