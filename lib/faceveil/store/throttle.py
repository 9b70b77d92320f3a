"""Make a name wait after failed verifications, for longer each time."""

import math
import sqlite3
import time
from threading import Lock

from faceveil.store.errors import Throttled

FREE_ATTEMPTS = 5
FIRST_WAIT, LONGEST_WAIT = 30, 3600  # seconds

_turns = [Lock() for _ in range(256)]


def turn_of(name: str) -> Lock:
    """Return a lock that lets one thread at a time attempt this name, since attempts in progress count as failed."""
    return _turns[hash(name) % len(_turns)]


def count_attempt(connection: sqlite3.Connection, name: str, tag: bytes, free_attempts: int) -> None:
    """It counts as failed until it succeeds, so that neither a kill nor a race earns an extra try."""
    query = "SELECT CAST(total(count) AS INTEGER), total(latest) FROM failures WHERE tag = ?"
    (count, latest), now = connection.execute(query, (tag,)).fetchone(), time.time()
    if count >= free_attempts:
        wait = min(FIRST_WAIT * 2 ** min(count - free_attempts, 16), LONGEST_WAIT)
        if now < latest + wait:  # also where the clock was set back
            left = math.ceil(min(latest + wait - now, 2**31))
            raise Throttled(
                f"{count} verifications of {name!r} have failed or are still running: wait {left} s, or run "
                "faceveil unlock",
                left,
            )
    connection.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", (tag, count + 1, max(now, latest)))


def forget_failures(connection: sqlite3.Connection, tag: bytes) -> None:
    connection.execute("DELETE FROM failures WHERE tag = ?", (tag,))
