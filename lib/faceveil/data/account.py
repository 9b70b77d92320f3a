"""What became of each input, for samples.csv, for the report and for the start of a run."""

from collections import Counter
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from faceveil.core.arrays import Array
from faceveil.data.copies import usual_distances
from faceveil.data.listing import FAILURES_TO_ACQUIRE, IGNORED, NEVER_SAMPLES
from faceveil.data.samples import Samples

if TYPE_CHECKING:
    import pandas as pd

TOO_FEW = "needs more samples than enroll_samples to enroll and probe: serves as an impostor only"
SURPLUS = "more enroll rows than enroll_samples: not enrolled"
SHOWN = 5
BURST_SHARE = 0.07


def sample_table(samples: Samples, enrollable: Array, surplus: Array) -> pd.DataFrame:
    """A row for each entry of the listing. `enrollable` has a boolean for each person; `surplus` indexes the samples.

    It names people, so it is not for passing on.
    """
    import pandas as pd

    listing = pd.DataFrame(samples.listing)
    used = listing.reason == ""
    table = listing[["source", "subject"]].assign(status=np.where(used, "used", "skipped"), reason=listing.reason)
    table.loc[used, "reason"] = np.where(enrollable[samples.people], "", TOO_FEW)
    table.loc[np.flatnonzero(used)[surplus], "reason"] = SURPLUS
    table["same_as"] = np.where(listing.same_as >= 0, samples.listing["source"][listing.same_as], "")
    return table


def grouping(samples: Samples) -> pd.DataFrame:
    """Each person, with the number and the first few of their samples."""
    import pandas as pd

    sources = pd.DataFrame(samples.used).groupby("subject").source
    return sources.agg(samples="size", first=lambda names: ", ".join(names[:3]))


def describe_grouping(samples: Samples) -> str:
    """A few lines by which to see that people were told apart rightly. They hold names."""
    names, counts = np.unique(samples.subjects, return_counts=True)
    each = f"{counts.min()}" if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
    firsts = [f"{name!r} ({count})" for name, count in zip(names[:SHOWN].tolist(), counts, strict=False)]
    lines = [
        f"{_samples_of_people(samples)}, {each} each, told apart by {_told_apart_by(samples)}.",
        f"People: {_some(firsts, len(names))}.",
    ]
    reasons = samples.listing["reason"]
    if skipped := _skipped(samples):
        lines.append(skipped)
    if lost := _people_without_samples(samples):
        lines.append(f"No usable sample: {_some([repr(name) for name in lost], len(lost))}.")
    if ignored := samples.listing["source"][reasons == IGNORED].tolist():
        lines.append(f"Ignored: {_some(ignored, len(ignored))}.")
    if look_like_bursts(samples):
        lines.append("Each person's vectors are nearly equal. If they come from one burst, every rate is flattered.")
    return "\n".join(lines)


def look_like_bursts(samples: Samples) -> bool:
    """Whether a person's embeddings lie far closer together than those of photos from different occasions do."""
    if samples.are_photos:  # their bursts are found, and skipped
        return False
    genuine, impostor = usual_distances(samples.values, samples.people)
    return 0 < genuine < BURST_SHARE * impostor


def describe_samples(samples: Samples, enrollable: Array, face_counts: Array | None = None) -> str:
    """Counts only, with no names. `enrollable` has a boolean for each person, `face_counts` a number for each photo."""
    reasons = samples.listing["reason"]
    failed, presented = np.isin(reasons, FAILURES_TO_ACQUIRE).sum(), np.sum(~np.isin(reasons, NEVER_SAMPLES))
    lost = len(_people_without_samples(samples))
    unenrolled = int(np.sum(~enrollable)) + lost
    sentences = [
        f"{_samples_of_people(samples)} {'is' if len(samples.values) == 1 else 'are'} used.",
        f"Failures to acquire: {failed} ({failed / presented:.2%}).",
        f"Failures to enroll, for too few samples: {_counted(unenrolled, 'person', 'people')} "
        f"({unenrolled / (len(enrollable) + lost):.2%}).",
    ]
    if skipped := _skipped(samples):
        sentences.append(skipped)
    if face_counts is not None:
        crowded = _counted(int(np.sum(face_counts > 1)), "photo shows", "photos show")
        sentences.append(f"{crowded} several faces, of which the most central was taken.")
    return " ".join(sentences)


def _told_apart_by(samples: Samples) -> str:
    source, subject = str(samples.used["source"][0]), str(samples.subjects[0])
    if source != samples.files[0]:
        return "their subjects"
    part = "folder" if PurePosixPath(source).parent.name == subject else "a part of the path"
    return f"{part} ({source!r} shows {subject!r})"


def _people_without_samples(samples: Samples) -> list[str]:
    named = samples.listing["subject"][~np.isin(samples.listing["reason"], NEVER_SAMPLES)]
    return sorted(set(named.tolist()) - set(samples.subjects.tolist()) - {""})


def _skipped(samples: Samples) -> str:
    reasons = Counter(reason for reason in samples.listing["reason"].tolist() if reason not in ("", IGNORED))
    return f"Skipped: {', '.join(f'{count:,} ({reason})' for reason, count in reasons.items())}." if reasons else ""


def _samples_of_people(samples: Samples) -> str:
    people = _counted(len(set(samples.subjects.tolist())), "person", "people")
    return f"{_counted(len(samples.subjects), 'sample', 'samples')} of {people}"


def _counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


def _some(firsts: list[str], total: int) -> str:
    return ", ".join(firsts[:SHOWN]) + (f" and {total - SHOWN:,} more" if total > SHOWN else "")
