"""What the store's commands print: tables as CSV, and the account of a restore."""

import csv
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from faceveil.core.spreadsheets import as_text

if TYPE_CHECKING:
    from faceveil.store.backups import Restored


def print_csv(columns: Sequence[str], rows: Iterable[Iterable[str | datetime | None]]) -> None:
    """Print a table as CSV. Times are in ISO 8601, and text is escaped so that a spreadsheet does not run it."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(map(_cell, row))


def describe_restore(restored: Restored, store: Path) -> str:
    """Return the lines that tell the user how old the backup was, and what the restore did to whom."""
    from faceveil.display.units import duration

    seconds = time.time() - restored.backup_time.timestamp()
    age = duration(seconds) if seconds >= 120 else "under two minutes"
    lines = [
        f"Restored {store} from a backup of {restored.backup_time:%Y-%m-%d %H:%M} UTC, which is {age} old.",
        f"People enrolled now: {len(restored.enrolled):,}",
    ]
    names_by_heading = {
        "Revoked since the backup, and still revoked": restored.still_revoked,
        "Enrolled again, as no revocation of them is known": restored.brought_back,
        "Must enroll again, as the backup has no valid record of them": restored.must_enroll_again,
        "Enrolled here, but revoked or replaced in a copy at another path. If that was the real store, revoke": (
            restored.revoked_elsewhere
        ),
    }
    for heading, names in names_by_heading.items():
        if names:
            lines.append(f"{heading}: {listed(names)}")
    if restored.was_lost:
        lines.append(
            f"There was no working store at {store}, so this one is new. It has the key file's newest key, and its "
            "log ends at the backup. Anyone who enrolled after the backup must enroll again, and cannot be named here."
        )
    elif not restored.must_enroll_again:
        lines.append("Nobody must enroll again.")
    if restored.damaged_file:
        lines.append(f"The damaged file is now {restored.damaged_file}. It may hold records, so delete it when done.")
    return "\n".join(lines)


def listed(names: Iterable[str]) -> str:
    """Return the names in quotes, with commas between them."""
    return ", ".join(map(repr, names))


def _cell(value: str | datetime | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return as_text(value or "")
