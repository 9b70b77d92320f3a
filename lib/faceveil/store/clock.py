"""The store's times, which are whole microseconds since 1970. The time 0 stands for one that is unknown."""

import time
from datetime import UTC, datetime

SECOND = 10**6
DAY = 86_400 * SECOND


def now() -> int:
    return int(time.time() * SECOND)


def as_date(moment: int) -> datetime | None:
    """Return the time as a date in UTC, or None if it is unknown."""
    return datetime.fromtimestamp(moment / SECOND, UTC) if moment else None
