"""The store's times, which are whole microseconds since 1970."""

import time
from datetime import UTC, datetime

SECOND = 10**6
DAY = 86_400 * SECOND


def now() -> int:
    return int(time.time() * SECOND)


def as_date(moment: int) -> datetime:
    return datetime.fromtimestamp(moment / SECOND, UTC)
