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
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(map(_cell, row))


def describe_restore(restored: Restored, store: Path) -> str:
    from faceveil.display.units import duration

    age = max(0, round(time.time() - restored.backup_time.timestamp()))
    lines = [
        f"Restored {store} from a backup of {restored.backup_time:%Y-%m-%d %H:%M} UTC, which is {duration(age)} old.",
        f"People enrolled now: {len(restored.enrolled):,}",
    ]
    if restored.still_revoked:
        lines.append(f"Revoked since the backup, and still revoked: {listed(restored.still_revoked)}")
    if restored.brought_back:
        lines.append(f"Enrolled again, as no revocation of them is known: {listed(restored.brought_back)}")
    if restored.must_enroll_again:
        names = listed(restored.must_enroll_again)
        lines.append(f"Must enroll again, as their records were newer than the backup: {names}")
    if restored.was_lost:
        lines.append(
            "The store was missing or damaged, so its log ends at the backup. Anyone who enrolled after the backup "
            "must enroll again, and cannot be named here."
        )
    elif not restored.must_enroll_again:
        lines.append("Nobody must enroll again.")
    if restored.damaged_file:
        lines.append(f"The damaged file is now {restored.damaged_file}. It may hold records, so delete it when done.")
    return "\n".join(lines)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _cell(value: str | datetime | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return as_text(value or "")
