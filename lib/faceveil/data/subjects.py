"""Tell from a photo's path whose face it shows.

A reading is one way to split the paths into people. Where several readings are plausible, the user must choose.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, NoReturn

from faceveil.core.errors import FaceveilError

# Each of these patterns takes a leading part of a file's name as the person. Numbers are the surest marks.
BY_NUMBERS = (
    r"(\D+?)[-_. (]+\d",  # Ann_Lee_0001.jpg
    r"(\D*\d+)",  # subject01.happy, person_7_01.jpg
    r"(\D*\d+\D+\d+)",  # site1_07_01.jpg
    r"((?:\D*\d+){3})",
)
FIRST_WORD = r"([^-_. ]+)"  # ann.happy
BY_WORDS = (
    r"(\D+?)[-_. (]*\d",  # ann1.jpg
    r"(.+)[-_ ]",  # Ann_Lee_smiling.jpg
    FIRST_WORD,
)
AFTER_A_NUMBER = r"\D*\d+[-_. ]+(\D+?)[-_. (]*(?:\d|\.\w+$)"  # day1_ann_01.jpg
WHOLE_NAME = r"(.+)\.\w+$"
FOLDER = r"([^/]+)/[^/]+$"
SKIP_FOLDERS = r"(?:.*/)?+"

# These names tell when or how a photo was taken, and not of whom.
OCCASION = re.compile(
    r"((mon|tues|wednes|thurs|fri|satur|sun)?day|week|sess(ion)?|visit|round|take|shot|cam(era)?|train(ing)?|"
    r"test(ing)?|val(id|idation)?|enroll?(ment)?|gallery|probes?)[-_ ]?\d*|(19|20)\d\d([-_.]?\d\d){2}",
    re.IGNORECASE,
)
TIME = re.compile(
    r"(?<!\d)(19|20)\d\d([-_.]?(0[1-9]|1[012])[-_.]?[0-3]\d|[-_.][01]\d(?!\d))|^(day|week|sess(ion)?|visit)[-_ ]?\d+$",
    re.IGNORECASE,
)
NOT_A_NAME = re.compile(
    r"[\W\d_]*\w?[\W\d_]*|(img|image|dscn?f?|pxl|pic|picture|photo|face|frame|sample|scan|screenshot|whatsapp|selfie|"
    r"front|frontal|left|right|up|down|side|profile|neutral|normal|smile|smiling|happy|sad|glasses)([\W\d_].*)?",
    re.IGNORECASE,
)
IMAGE_SUFFIX = re.compile(r"\.(jpe?g|png|p[gpn]m|gif|bmp|tiff?|webp|avif|hei[cf])$", re.IGNORECASE)


class Reading(NamedTuple):
    pattern: str  # The `subject_pattern` that gives this reading.
    subjects: list[str]  # The person in each path, or "" where the pattern does not match.
    people: set[str]


def subjects_of(paths: Sequence[str], pattern: str | None) -> list[str]:
    """Return the person in each photo, or "" where its path names nobody.

    Args:
        paths: each photo's path inside its folder or archive.
        pattern: the user's `subject_pattern`, if they gave one.
    """
    if pattern:
        return _given_reading(paths, pattern).subjects
    in_several_folders = len({PurePosixPath(path).parent for path in paths}) > 1
    readings = _folder_readings(paths) if in_several_folders else _name_readings(paths)
    if not readings:
        raise FaceveilError(
            f"the images ({paths[0]!r}, ...) lie in one folder and seem to show one person only: give each person a "
            "folder, or set subject_pattern to a regular expression with a (group) around the person's name"
        )
    if len(readings) > 1:
        _ask(readings)
    if _mostly(map(TIME.search, readings[0].people)):
        raise FaceveilError(
            f"the paths ({paths[0]!r}, ...) seem to tell when each photo was taken, and not of whom: give each person "
            f"a folder or, if these are people after all, set subject_pattern to '{readings[0].pattern}'"
        )
    return readings[0].subjects


def _given_reading(paths: Sequence[str], pattern: str) -> Reading:
    """Group the paths by the user's pattern, or refuse that pattern."""
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise FaceveilError(f"subject_pattern '{pattern}' is no regular expression ({error}): mend it") from None
    if groups != 1:
        raise FaceveilError(f"subject_pattern '{pattern}' needs one (group), around the person's name")
    reading = _reading(paths, pattern)
    if not reading.people:
        raise FaceveilError(f"subject_pattern '{pattern}' matches no path, such as {paths[0]!r}: mend it")
    return reading


def _reading(paths: Sequence[str], pattern: str) -> Reading:
    matches = [re.search(pattern, path) for path in paths]
    subjects = [match.groups("")[0] if match else "" for match in matches]
    return Reading(pattern, subjects, set(subjects) - {""})


def _name_reading(paths: Sequence[str], pattern: str) -> Reading:
    """Return the reading in which the pattern is matched at the start of each file's name."""
    folders = SKIP_FOLDERS if any("/" in path for path in paths) else ""
    return _reading(paths, f"^{folders}{pattern}")


def _name_readings(paths: Sequence[str]) -> list[Reading]:
    """Return the plausible readings of the files' names, without any two that group the files alike."""
    stems = [IMAGE_SUFFIX.sub("", path) for path in paths]

    def plausible(*patterns: str, share: float = 0) -> list[Reading]:
        """Return the readings that name several people, and give at least this share of the photos a companion."""
        readings = []
        for pattern in patterns:
            reading = _name_reading(paths, pattern)
            photos = _companions(reading.subjects, stems)
            in_company = sum(len(photos[subject]) > 1 for subject in reading.subjects if subject)
            misses_few = reading.subjects.count("") <= len(paths) // 10
            if misses_few and len(reading.people) > 1 and in_company >= max(1, share * len(paths)):
                readings.append(reading)
        return readings

    # If no number gives half of the photos a companion, then most people may have one photo only.
    readings = plausible(*BY_NUMBERS, share=0.5) or plausible(*BY_NUMBERS)[:1] + plausible(*BY_WORDS)[:1]
    # In 1_ann and day1_ann, the leading part may count the photos rather than the people.
    if not readings or _mostly(name.isdigit() or OCCASION.fullmatch(name) for name in readings[0].people):
        readings += filter(_gives_names, plausible(AFTER_A_NUMBER, share=0.5))
    # In ann_beach_1 and ann_work_1, the second word may be an occasion rather than a surname.
    if readings:
        readings += [reading for reading in plausible(FIRST_WORD) if _splits(readings[0], reading)]
    distinct: dict[tuple[str, ...], Reading] = {}
    for reading in readings:
        a_photo_of = dict(zip(reading.subjects, paths, strict=True))
        distinct.setdefault(tuple(a_photo_of[subject] for subject in reading.subjects), reading)
    return list(distinct.values())


def _folder_readings(paths: Sequence[str]) -> list[Reading]:
    """Return the plausible readings of photos in several folders: by folder, by the files' names, or both."""
    by_folder = _folder_reading(paths)
    by_name = _name_readings(paths) or [_name_reading(paths, WHOLE_NAME)]
    rivals = [reading for reading in by_name if _splits(reading, by_folder) and len(reading.people) < len(paths)]
    if _mostly(map(OCCASION.fullmatch, by_folder.people)):
        return rivals if len(rivals) == 1 and _gives_names(rivals[0]) else [by_folder, *rivals]
    if _mostly(folder in PurePosixPath(path).name for folder, path in zip(by_folder.subjects, paths, strict=True)):
        return [by_folder]
    # People outnumber poses, and each has more than one photo.
    rivals = [reading for reading in rivals if len(by_folder.people) <= len(reading.people) <= len(paths) / 2]
    return [by_folder, *filter(_gives_names, rivals)]


def _folder_reading(paths: Sequence[str]) -> Reading:
    """Return the reading in which each folder is a person. Unless all of them lie side by side, the user is asked."""
    folders = [PurePosixPath(path).parent for path in paths]
    root = Counter(folder.parent for folder in folders if folder.name).most_common(1)[0][0]
    if not all(folder.parent == root or root.is_relative_to(folder) for folder in set(folders)):
        depths = range(min(3, max(len(folder.parts) for folder in folders)))
        levels = [_reading(paths, f"^{'[^/]+/' * depth}([^/]+)/") for depth in depths]
        _ask([reading for reading in levels if len(reading.people) > 1] or levels)
    subjects = [folder.name if len(folder.parts) > len(root.parts) else "" for folder in folders]
    return Reading(FOLDER, subjects, set(subjects) - {""})


def _companions(keys: Sequence[str], values: Sequence[str]) -> dict[str, set[str]]:
    """Return the values that occur beside each key."""
    values_by_key = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        values_by_key[key].add(value)
    return values_by_key


def _splits(finer: Reading, coarser: Reading) -> bool:
    """Return whether most people of the coarser reading are several people in the finer one."""
    return _mostly(len(parts - {""}) > 1 for parts in _companions(coarser.subjects, finer.subjects).values())


def _gives_names(reading: Reading) -> bool:
    """Return whether the people of a reading could be people, unlike "IMG", "smile" or "day2"."""
    return not _mostly(NOT_A_NAME.fullmatch(name) or OCCASION.fullmatch(name) for name in reading.subjects)


def _mostly(answers: Iterable[object]) -> bool:
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


def _ask(readings: Sequence[Reading]) -> NoReturn:
    """Raise an error that offers the pattern of each way to read the paths."""
    choices = [
        f"'{reading.pattern}' for {len(reading.people)} people ({', '.join(sorted(reading.people)[:2])}, ...)"
        for reading in readings
    ]
    raise FaceveilError(
        f"it is unclear which part of the paths names the person: set subject_pattern to {' or to '.join(choices)}"
    )
