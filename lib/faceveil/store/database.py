"""The SQLite file: its tables, its transactions, and what its errors mean to a user."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock

from faceveil.core.errors import FaceveilError
from faceveil.store import disk
from faceveil.store.errors import Damaged

APPLICATION_ID = int.from_bytes(b"FVL1")
NEWEST_FORMAT = 3
BUSY_SECONDS = 60
STRICT_TABLES_SINCE = (3, 37)  # Format 1 has strict tables, which an older SQLite cannot read.
HEADER_BYTES = 100
SQLITE_MAGIC = b"SQLite format 3\0"
FIRST_TABLES = f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE store (id BLOB NOT NULL, system BLOB NOT NULL, free_attempts INTEGER NOT NULL);
    CREATE TABLE people (tag BLOB PRIMARY KEY, name BLOB NOT NULL, record BLOB NOT NULL);
    CREATE TABLE failures (tag BLOB PRIMARY KEY, count INTEGER NOT NULL, latest REAL NOT NULL);
"""
# These are no script, because running a script would first commit the transaction that upgrades a store.
TABLES_OF_FORMAT_3 = (
    "PRAGMA user_version = 3",
    "CREATE TABLE state (place TEXT NOT NULL, backup_of TEXT NOT NULL, log BLOB NOT NULL)",
    "CREATE TABLE changes (number INTEGER PRIMARY KEY, entry BLOB NOT NULL)",
    "CREATE TABLE verifications (number INTEGER PRIMARY KEY, entry BLOB NOT NULL)",
)
# A write-ahead log would keep a revoked record. EXTRA makes the journal's removal, which is the commit, durable.
PRAGMAS = "PRAGMA journal_mode = DELETE; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"
SIGNS_OF_DAMAGE = ("CORRUPT", "NOTADB", "ERROR", "CONSTRAINT", "MISMATCH")


def refuse_existing(path: Path) -> None:
    """Raise an error unless a new file can be made at this path."""
    if path.exists():
        raise FaceveilError(f"{path} exists already, and a store is never overwritten: choose another path")
    if not path.parent.is_dir():
        raise FaceveilError(f"the folder {path.parent} does not exist: create it first")


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield an empty database, which appears at `path` only once it is whole."""
    refuse_existing(path)
    with _explained_errors(path), disk.new_file(path) as draft, closing(_connect(draft)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        yield connection


def add_tables_of_format_3(connection: sqlite3.Connection, place: str) -> None:
    for statement in TABLES_OF_FORMAT_3:
        connection.execute(statement)
    connection.execute("INSERT INTO state VALUES (?, '', x'')", (place,))


def starts_like_a_database(path: Path) -> bool:
    """Return whether the file starts as an SQLite file does, as far as it goes. An empty file does."""
    with path.open("rb") as file:
        return SQLITE_MAGIC.startswith(file.read(len(SQLITE_MAGIC)))


class Database:
    """An open store file. Its threads share one connection, which they may use only inside a `transaction`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FaceveilError(f"there is no store at {path}: create one with faceveil init")
        if path.stat().st_size < HEADER_BYTES:
            raise Damaged(f"{path} is empty or cut short: restore a backup")
        self.path = path
        self._turn = Lock()
        self._is_closed = False
        with _explained_errors(path):
            self.connection = _connect(path)
            try:
                self.format()  # This comes first, so that a file of a newer format is refused untouched.
                self.connection.executescript(PRAGMAS)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self.connection.close()

    @contextmanager
    def transaction(self, begin: str) -> Iterator[None]:
        """Run the block in a transaction that starts with the statement `begin`. An error rolls it back."""
        with self._turn:
            if self._is_closed:
                raise FaceveilError(f"this Store of {self.path} was closed: open it again")
            with _explained_errors(self.path), self.connection:
                self.connection.execute(begin)
                yield

    def format(self) -> int:
        """Return the file's format. Each transaction asks again, since another process may have upgraded the file."""
        (application,) = self.connection.execute("PRAGMA application_id").fetchone()
        (version,) = self.connection.execute("PRAGMA user_version").fetchone()
        if application != APPLICATION_ID or version < 1:
            raise FaceveilError(f"{self.path} is not a faceveil store: create one with faceveil init")
        if version > NEWEST_FORMAT:
            raise FaceveilError(f"{self.path} has format {version}, newer than this release reads: upgrade faceveil")
        if version == 1 and sqlite3.sqlite_version_info < STRICT_TABLES_SINCE:
            raise FaceveilError(
                f"{self.path} has format 1, which needs SQLite 3.37, and this Python has {sqlite3.sqlite_version}: "
                "use a newer Python, such as the conda environment's"
            )
        return version


def _connect(path: Path) -> sqlite3.Connection:
    # SQLite gets a plain path, since it refuses the file://host/ URI of a network share.
    return sqlite3.connect(path.absolute(), timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


@contextmanager
def _explained_errors(path: Path) -> Iterator[None]:
    """Turn the errors that SQLite raises in the block into messages that name the cause and the cure."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        kind = name.split("_")[1]
        if kind in SIGNS_OF_DAMAGE:
            raise Damaged(f"{path} is damaged, is cut short or is no store ({error}): restore a backup") from None
        if kind == "BUSY":
            raise FaceveilError(
                f"another command holds the store {path}, and did not finish within {BUSY_SECONDS} s: try again"
            ) from None
        if name == "SQLITE_READONLY_DBMOVED":
            raise FaceveilError(f"{path} was moved or replaced while this Store had it open: open it again") from None
        raise FaceveilError(f"{path} cannot be used ({error}): check its disk and permissions") from None
