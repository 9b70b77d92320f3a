"""Whose face a file shows, from its path. Where the paths allow several readings, the user must choose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, NoReturn

from faceveil.core.errors import FaceveilError

# Parts of a file's name that may be the person. Numbers are the surest marks, so these come first.
BY_NUMBERS = (
    r"(\D+?)[-_. (]+\d",  # Ann_Lee_0001.jpg
    r"(\D*\d+)",  # subject01.happy, person_7_01.jpg
    r"(\D*\d+\D+\d+)",  # site1_07_01.jpg
    r"((?:\D*\d+){3})",
)
# Then the first of these that makes people.
BY_WORDS = (
    r"(\D+?)[-_. (]*\d",  # ann1.jpg
    r"(.+)[-_ ]",  # Ann_Lee_smiling.jpg
    r"([^-_. ]+)",  # ann.happy
)
FIRST_WORD = BY_WORDS[-1]
AFTER_A_NUMBER = r"\D*\d+[-_. ]+(\D+?)[-_. (]*(?:\d|\.\w+$)"  # day1_ann_01.jpg
WHOLE_NAME = r"(.+)\.\w+$"
FOLDER = r"([^/]+)/[^/]+$"
SKIP_FOLDERS = r"(?:.*/)?+"

# Names that tell when or how a photo was taken, and not of whom.
OCCASION = re.compile(
    r"((mon|tues|wednes|thurs|fri|satur|sun)?day|week|sess(ion)?|visit|round|take|shot|cam(era)?|train(ing)?|"
    r"test(ing)?|val(id|idation)?|enroll?(ment)?|gallery|probes?)[-_ ]?\d*|(19|20)\d\d([-_.]?\d\d){2}",
    re.IGNORECASE,
)
NOT_A_NAME = re.compile(
    r"[\W\d_]*\w?[\W\d_]*|(img|image|dscn?f?|pxl|pic|picture|photo|face|frame|sample|scan|screenshot|whatsapp|selfie|"
    r"front|frontal|left|right|up|down|side|profile|neutral|normal|smile|smiling|happy|sad|glasses)([\W\d_].*)?",
    re.IGNORECASE,
)
IMAGE_SUFFIX = re.compile(r"\.(jpe?g|png|p[gpn]m|gif|bmp|tiff?|webp|avif|hei[cf])$", re.IGNORECASE)


class Reading(NamedTuple):
    pattern: str
    subjects: list[str]  # for each path

    @property
    def people(self) -> set[str]:
        return set(self.subjects) - {""}

    @property
    def partition(self) -> tuple[int, ...]:
        """Equal for readings that group the files alike, whatever they call the groups."""
        numbers: dict[str, int] = {}
        return tuple(numbers.setdefault(subject, len(numbers)) for subject in self.subjects)


def subjects_of(paths: Sequence[str], pattern: str | None) -> list[str]:
    """The person in each image, or "" where its path names nobody."""
    if pattern:
        return _given_reading(paths, pattern).subjects
    if len({path.rpartition("/")[0] for path in paths}) > 1:
        return _by_folder(paths)
    readings = _name_readings(paths)
    if not readings:
        raise FaceveilError(
            f"the images ({paths[0]!r}, ...) lie in one folder and seem to show one person only: give each person a "
            "folder, or set subject_pattern to a regular expression with a (group) around the person's name"
        )
    return readings[0].subjects if len(readings) == 1 else _ask(readings)


def _given_reading(paths: Sequence[str], pattern: str) -> Reading:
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
    return Reading(pattern, [match[1] or "" if (match := re.search(pattern, path)) else "" for path in paths])


def _in_names(paths: Sequence[str], pattern: str) -> Reading:
    return _reading(paths, f"^{SKIP_FOLDERS if any('/' in path for path in paths) else ''}{pattern}")


def _name_readings(paths: Sequence[str]) -> list[Reading]:
    """The different ways in which the files' names make people."""
    stems = [IMAGE_SUFFIX.sub("", path) for path in paths]

    def share_in_company(reading: Reading) -> float:
        """Of the files, those whose person has another photo. 0 if the reading misses many, or finds one person."""
        if reading.subjects.count("") > len(paths) // 10 or len(reading.people) < 2:
            return 0
        photos = _companions(reading.subjects, stems)
        return sum(len(photos[subject]) > 1 for subject in reading.subjects if subject) / len(paths)

    by_numbers, by_words = ([_in_names(paths, pattern) for pattern in kind] for kind in (BY_NUMBERS, BY_WORDS))
    likely = [reading for reading in by_numbers if share_in_company(reading) >= 0.5]
    if not likely:  # most people may have one photo only
        likely = [reading for reading in by_numbers if share_in_company(reading)][:1]
        likely += [reading for reading in by_words if share_in_company(reading) >= 0.5][:1]
    likely = likely or [reading for reading in by_words if share_in_company(reading)][:1]
    # In 1_ann and day1_ann, what leads may count the photos rather than the people.
    later_word = _in_names(paths, AFTER_A_NUMBER)
    leads_weakly = not likely or _mostly(name.isdigit() or OCCASION.fullmatch(name) for name in likely[0].people)
    if leads_weakly and share_in_company(later_word) >= 0.5 and not _are_no_names(later_word):
        likely.append(later_word)
    # In ann_beach_1 and ann_work_1, the second word may be an occasion rather than a surname.
    first_word = _in_names(paths, FIRST_WORD)
    if likely and share_in_company(first_word) and _splits(likely[0], first_word):
        likely.append(first_word)
    distinct: dict[tuple[int, ...], Reading] = {}
    for reading in likely:
        distinct.setdefault(reading.partition, reading)
    return list(distinct.values())


def _by_folder(paths: Sequence[str]) -> list[str]:
    folders = Reading(FOLDER, _folder_names(paths))
    readings = _name_readings(paths) or [_in_names(paths, WHOLE_NAME)]
    rivals = [reading for reading in readings if _splits(reading, folders)]
    if _mostly(OCCASION.fullmatch(name) for name in folders.people):
        rivals = [reading for reading in rivals if len(reading.people) < len(paths)]
        if len(rivals) == 1 and not _are_no_names(rivals[0]):
            return rivals[0].subjects
    elif _mostly(folder in path.rpartition("/")[2] for folder, path in zip(folders.subjects, paths, strict=True)):
        rivals = []
    else:  # people outnumber poses, and have more than one photo
        rivals = [reading for reading in rivals if len(folders.people) <= len(reading.people) <= len(paths) / 2]
        rivals = [reading for reading in rivals if not _are_no_names(reading)]
    return _ask([folders, *rivals]) if rivals else folders.subjects


def _folder_names(paths: Sequence[str]) -> list[str]:
    parents = [PurePosixPath(path).parent for path in paths]
    root = Counter(parent.parent for parent in parents if parent.name).most_common(1)[0][0]
    names = {}
    for parent in dict.fromkeys(parents):
        if root.is_relative_to(parent):
            names[parent] = ""
        elif parent.parent == root:
            names[parent] = parent.name
        else:
            depths = range(min(3, max(len(parent.parts) for parent in parents)))
            levels = [_reading(paths, f"^{'[^/]+/' * depth}([^/]+)/") for depth in depths]
            _ask([reading for reading in levels if len(reading.people) > 1] or levels)
    return [names[parent] for parent in parents]


def _companions(keys: Sequence[str], values: Sequence[str]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        found[key].add(value)
    return found


def _splits(finer: Reading, coarser: Reading) -> bool:
    """Whether most people of one reading are several in the other."""
    return _mostly(len(parts - {""}) > 1 for parts in _companions(coarser.subjects, finer.subjects).values())


def _are_no_names(reading: Reading) -> bool:
    return _mostly(NOT_A_NAME.fullmatch(name) or OCCASION.fullmatch(name) for name in reading.subjects)


def _mostly(answers: Iterable[object]) -> bool:
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


def _ask(readings: Sequence[Reading]) -> NoReturn:
    choices = [
        f"'{reading.pattern}' for {len(reading.people)} people ({', '.join(sorted(reading.people)[:2])}, ...)"
        for reading in readings
    ]
    raise FaceveilError(
        f"it is unclear which part of the paths names the person: set subject_pattern to {' or to '.join(choices)}"
    )
