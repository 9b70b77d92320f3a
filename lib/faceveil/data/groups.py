"""Read a table that says which group each person belongs to."""

from pathlib import Path

from faceveil.core.errors import FaceveilError
from faceveil.data.cells import SUBJECT_COLUMNS
from faceveil.data.names import as_text, name_key
from faceveil.data.tables import read_lines, read_table

GROUP_COLUMNS = ("group", "groups")


def read_groups(path: str | Path) -> dict[str, str]:
    """Read a table with the columns `subject` and `group`.

    Args:
        path: the table. A person whose group is left empty in it has no group.

    Returns:
        Each person's group, by the person's name.
    """
    path = Path(path).expanduser()
    table = read_table(path, read_lines(path), _is_header)
    if not table:
        raise FaceveilError(f"{path} needs a header row with the columns 'subject' and 'group'")
    groups = table.column(GROUP_COLUMNS, "group")
    groups[:] = as_text(groups)
    subjects = table.column(SUBJECT_COLUMNS, "subject")
    table.check_names(subjects)
    table.check_names(groups)
    groups = groups[(groups != "") & (subjects != "")]
    if groups.empty:
        raise FaceveilError(f"{path} puts nobody in a group: add a row for each person")
    subjects = subjects[groups.index]
    group_keys = groups.map(name_key)
    first_groups = group_keys.groupby(subjects.map(name_key)).transform("first")
    table.refuse(subjects[group_keys != first_groups], "{} is in two groups; keep one")
    return dict(zip(subjects, groups, strict=True))


def _is_header(names: list[str]) -> bool:
    return any(name in SUBJECT_COLUMNS for name in names) and any(name in GROUP_COLUMNS for name in names)
