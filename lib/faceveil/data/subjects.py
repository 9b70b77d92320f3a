"""Whose face a file shows, from its path."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from faceveil.core.errors import FaceveilError

# For one flat folder, the first of these that groups the files into people.
FLAT_PATTERNS = (
    r"(.+?)(?:[-_. ]+\(?\d+\)?)+(?:\.\w+)?$",  # Ann_Lee_0001.jpg
    r"(.+)[-_. ]+\d+(?:\.\w+)?$",  # person_7_01.jpg
    r"([^.]+)\.",  # subject01.happy
    r"(.+)[-_ ]",  # Ann_Lee_smiling.jpg
    r"([^-_. ]+)",
)


def subjects_of(paths: Sequence[str], pattern: str | None) -> list[str]:
    """The person in each image, or "" where its path names nobody."""
    if pattern:
        return [match[1] or "" if (match := re.search(pattern, path)) else "" for path in paths]
    files = [PurePosixPath(path) for path in paths]
    if len({file.parent for file in files}) == 1:
        return _by_file_name([file.name for file in files])
    return _by_folder(files)


def _by_file_name(names: Sequence[str]) -> list[str]:
    for pattern in FLAT_PATTERNS:
        subjects = [match[1] if (match := re.match(pattern, name)) else "" for name in names]
        if subjects.count("") <= len(names) // 10 and 1 < len(set(subjects) - {""}) < len(names) - subjects.count(""):
            _refuse_a_grid(set(subjects) - {""})
            return subjects
    raise FaceveilError(
        f"the images ({names[0]!r}, ...) lie in one folder and seem to show one person only: give each person a "
        "folder, or set subject_pattern to a regular expression with a (group) around the person's name"
    )


def _refuse_a_grid(subjects: set[str]) -> None:
    """In ann_smile, ann_sad, bo_smile, bo_sad, the second part may be a condition rather than part of a name."""
    firsts, rests = zip(*(re.sub(r"[-. ]", "_", name).partition("_")[::2] for name in subjects), strict=True)
    if all(rests) and all(1 < len(set(parts)) <= len(subjects) / 2 for parts in (firsts, rests)):
        raise FaceveilError(
            f"it is unclear which part of names like {min(subjects)!r} is the person: set subject_pattern to a "
            "regular expression with a (group) around it"
        )


def _by_folder(files: Sequence[PurePosixPath]) -> list[str]:
    root = Counter(file.parent.parent for file in files if file.parent.name).most_common(1)[0][0]
    subjects = []
    for file in files:
        if root.is_relative_to(file.parent):
            subjects.append("")
        elif file.parent.parent == root:
            subjects.append(file.parent.name)
        else:
            raise FaceveilError(
                f"it is unclear which folder of {str(file)!r} names the person: put all people's folders side by "
                "side, or set subject_pattern to a regular expression with a (group) around the person's name"
            )
    return subjects
