"""Say what became of each input: in samples.csv, in the report, and at the start of a run."""

from collections import Counter
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from faceveil.core.arrays import Array
from faceveil.data.copies import usual_distances
from faceveil.data.listing import FAILURES_TO_ACQUIRE, IGNORED, JOINED, LACKS_TRAIT, NEVER_SAMPLES
from faceveil.data.samples import Samples

if TYPE_CHECKING:
    import pandas as pd

TOO_FEW = "needs more samples than enroll_samples to enroll and probe: serves as an impostor only"
SURPLUS = "more enroll rows than enroll_samples: not enrolled"
SHOWN = 5  # A sentence gives this many names, and counts the rest.
BURST_SHARE = 0.07  # Frames of a burst are closer than this share of the usual distance between two people.


def sample_table(samples: Samples, enrollable: Array, surplus: Array) -> pd.DataFrame:
    """Return a row for each entry of the listing, with its status. The table names people, so it is not for passing on.

    Args:
        samples: the data.
        enrollable: for each person, whether they have enough samples to enroll.
        surplus: the indices of the samples that have the role "enroll" and are not needed.
    """
    import pandas as pd

    listing = pd.DataFrame(samples.listing)
    used = listing.reason == ""
    table = listing[["source", "subject"]].assign(status=np.where(used, "used", "skipped"), reason=listing.reason)
    table.loc[listing.reason == JOINED, "status"] = "joined"
    table.loc[used, "reason"] = np.where(enrollable[samples.people], "", TOO_FEW)
    table.loc[np.flatnonzero(used)[surplus], "reason"] = SURPLUS
    table["same_as"] = np.where(listing.same_as >= 0, samples.listing["source"][listing.same_as], "")
    return table


def grouping(samples: Samples) -> pd.DataFrame:
    """Return a row for each person, with the number of their samples and the first three of them."""
    import pandas as pd

    sources = pd.DataFrame(samples.used).groupby("subject").source
    return sources.agg(samples="size", first=lambda names: ", ".join(names[:3]))


def describe_grouping(samples: Samples) -> str:
    """Return a few lines by which a user can check that the people were told apart rightly. The lines hold names."""
    counts = Counter(sorted(samples.subjects.tolist()))
    fewest = min(counts.values())
    most = max(counts.values())
    each = fewest if fewest == most else f"{fewest} to {most}"
    lines = [
        f"{_samples_of_people(samples)}, {each} each, told apart by {_told_apart_by(samples)}.",
        *_names("People", [f"{name!r} ({count})" for name, count in counts.items()]),
        *_skipped(samples),
        *_ungrouped(samples),
        *_names("No usable sample", [repr(name) for name in _people_without_samples(samples)]),
        *_names("Lacking a trait", [repr(name) for name in _people_lacking_a_trait(samples)]),
        *_names("Ignored", samples.listing["source"][samples.listing["reason"] == IGNORED].tolist()),
    ]
    if look_like_bursts(samples):
        lines.append("Each person's vectors are nearly equal. If they come from one burst, every rate is flattered.")
    return "\n".join(lines)


def look_like_bursts(samples: Samples) -> bool:
    """Return whether a person's embeddings lie far closer together than those of different occasions do."""
    for trait in samples.of_each_trait:
        if not trait.are_photos:  # Bursts of photos were found and skipped when they were read.
            genuine, impostor = usual_distances(trait.values, trait.people)
            if 0 < genuine < BURST_SHARE * impostor:
                return True
    return False


def describe_samples(samples: Samples, enrollable: Array, face_counts: Array | None = None) -> str:
    """Return sentences for the report that count the samples and the failures. They hold no names.

    Args:
        samples: the data.
        enrollable: for each person, whether they have enough samples to enroll.
        face_counts: the number of faces in each photo, if a face model looked for them.
    """
    failed = np.isin(samples.listing["reason"], FAILURES_TO_ACQUIRE).sum()
    presented = np.sum(~np.isin(samples.listing["reason"], NEVER_SAMPLES))
    lost = len(_people_without_samples(samples))
    unenrolled = int(np.sum(~enrollable)) + lost
    sentences = [
        f"{_samples_of_people(samples)} {'is' if len(samples.values) == 1 else 'are'} used.",
        f"Failures to acquire: {failed} ({failed / presented:.2%}).",
        f"Failures to enroll, for too few samples: {_counted(unenrolled, 'person', 'people')} "
        f"({unenrolled / (len(enrollable) + lost):.2%}).",
        *_skipped(samples),
        *_ungrouped(samples),
    ]
    if lacking := len(_people_lacking_a_trait(samples)):
        sentences.append(f"Left out for lacking a trait: {_counted(lacking, 'person', 'people')}.")
    if face_counts is not None:
        crowded = _counted(int(np.sum(face_counts > 1)), "photo shows", "photos show")
        sentences.append(f"{crowded} several faces, of which the most central was taken.")
    return " ".join(sentences)


def _told_apart_by(samples: Samples) -> str:
    """Return a phrase that says what names each sample's person."""
    samples = samples.of_each_trait[0]
    source = str(samples.used["source"][0])
    subject = str(samples.subjects[0])
    if source != samples.files[0]:
        return "their subjects"
    part = "folder" if PurePosixPath(source).parent.name == subject else "a part of the path"
    return f"{part} ({source!r} shows {subject!r})"


def _people_without_samples(samples: Samples) -> list[str]:
    named = samples.listing["subject"][~np.isin(samples.listing["reason"], NEVER_SAMPLES)]
    accounted_for = {"", *samples.subjects.tolist(), *_people_lacking_a_trait(samples)}
    return sorted(set(named.tolist()) - accounted_for)


def _people_lacking_a_trait(samples: Samples) -> list[str]:
    return sorted(set(samples.listing["subject"][samples.listing["reason"] == LACKS_TRAIT].tolist()))


def _skipped(samples: Samples) -> list[str]:
    """Return a sentence that counts the skipped inputs by their reason, or no sentence if none was skipped."""
    reasons = Counter(reason for reason in samples.listing["reason"].tolist() if reason not in ("", IGNORED, JOINED))
    counts = [f"{count:,} ({reason})" for reason, count in reasons.items()]
    return [f"Skipped: {', '.join(counts)}."] if counts else []


def _ungrouped(samples: Samples) -> list[str]:
    """Return a sentence that counts the people in no group, or no sentence unless only some people have one."""
    people = set(samples.subjects[(samples.groups == "") & ~samples.used["background"]])
    return [f"In no group: {_counted(len(people), 'person', 'people')}."] if people and any(samples.groups) else []


def _samples_of_people(samples: Samples) -> str:
    people = _counted(len(set(samples.subjects.tolist())), "person", "people")
    return f"{_counted(len(samples.subjects), 'sample', 'samples')} of {people}"


def _counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


def _names(heading: str, names: list[str]) -> list[str]:
    """Return a sentence that gives the first few of these names, or no sentence if there are none."""
    rest = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return [f"{heading}: {', '.join(names[:SHOWN])}{rest}."] if names else []
