"""Make a name wait after failed verifications, for longer each time."""

import math
import time
from threading import Lock

from faceveil.store.errors import Throttled
from faceveil.store.people import People

FREE_ATTEMPTS = 5
FIRST_WAIT_SECONDS = 30
LONGEST_WAIT_SECONDS = 3600

_turns = [Lock() for _ in range(256)]


def turn_of(name: str) -> Lock:
    """Return a lock that lets one thread at a time attempt this name, since attempts in progress count as failed."""
    return _turns[hash(name) % len(_turns)]


def count_attempt(people: People, name: str, free_attempts: int) -> None:
    """Raise `Throttled` if this name has to wait, and otherwise count one more failure for it.

    An attempt counts as failed until it succeeds, so that neither a kill nor a race earns an extra try.
    """
    tag = people.seal.tag(name)
    query = "SELECT CAST(total(count) AS INTEGER), total(latest) FROM failures WHERE tag = ?"
    count, latest = people.connection.execute(query, (tag,)).fetchone()
    now = time.time()
    if count >= free_attempts:
        doublings = min(count - free_attempts, 16)
        wait_ends = latest + min(FIRST_WAIT_SECONDS * 2**doublings, LONGEST_WAIT_SECONDS)
        if now < wait_ends:  # Setting the clock back only makes the wait longer.
            seconds_left = math.ceil(min(wait_ends - now, 2**31))
            raise Throttled(
                f"{count} verifications of {name!r} have failed or are still running: wait {seconds_left} s, or run "
                "faceveil unlock",
                seconds_left,
            )
    people.connection.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", (tag, count + 1, max(now, latest)))


def forget_failures(people: People, name: str) -> None:
    people.connection.execute("DELETE FROM failures WHERE tag = ?", (people.seal.tag(name),))
