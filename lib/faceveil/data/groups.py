"""A table of the group that each person belongs to."""

from pathlib import Path

from faceveil.core.errors import FaceveilError
from faceveil.data.delimited import column_names, has_subject, open_table, ragged, subject_column
from faceveil.data.names import as_text, name_key, tidy

GROUP_HEADERS = ("group", "groups")


def read_groups(path: str | Path) -> dict[str, str]:
    """Each subject's group, from a table with the columns `subject` and `group`. A group may be left empty."""
    path = Path(path).expanduser()
    table = open_table(path, lambda header: has_subject(header) and any(name in GROUP_HEADERS for name in header))
    if not table:
        raise FaceveilError(f"{path} needs a header row with the columns 'subject' and 'group'")
    subject_at = subject_column(path, table.header)
    group_at = next(column for column, name in enumerate(table.header) if name in GROUP_HEADERS)
    found: dict[str, tuple[str, str]] = {}
    for line, cells in table.rows:
        if len(cells) <= max(subject_at, group_at) or "".join(cells[len(table.header) :]).strip():
            raise ragged(path, line, len(cells), len(table.header))
        subject, group = as_text([tidy(cells[subject_at]), tidy(cells[group_at])])
        if not subject or not group or column_names(cells) == table.header:
            continue
        _, known = found.setdefault(name_key(subject), (subject, group))
        if name_key(known) != name_key(group):
            raise FaceveilError(f"{path}, line {line}: {subject!r} is in both {known!r} and {group!r}; keep one")
    if not found:
        raise FaceveilError(f"{path} puts nobody in a group: add a row for each person")
    return dict(found.values())
