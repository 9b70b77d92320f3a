"""What became of each input, for samples.csv and for the report."""

from collections import Counter

import numpy as np
import pandas as pd

from faceveil.core.arrays import Array
from faceveil.data.samples import FAILURES_TO_ACQUIRE, NOT_AN_IMAGE, Samples
from faceveil.display.tables import opaque, percent

TOO_FEW = "needs more samples than enroll_samples to enroll and probe: serves as an impostor only"
SURPLUS = "more enroll rows than enroll_samples: not enrolled"


def sample_table(samples: Samples, enrollable: Array, surplus: Array) -> pd.DataFrame:
    """Every file or row. It maps the opaque ids of the score files to people, so it is not for passing on."""
    listing = pd.DataFrame(samples.listing)
    used = listing.reason == ""
    table = listing[["source", "subject"]].assign(status=np.where(used, "used", "skipped"), reason=listing.reason)
    table.loc[used, "reason"] = np.where(enrollable[samples.people], "", TOO_FEW)
    table.loc[np.flatnonzero(used)[surplus], "reason"] = SURPLUS
    table.loc[used, "subject_id"] = opaque("s", samples.people).astype(str)
    table.loc[used, "probe_key"] = opaque("p", np.arange(used.sum())).astype(str)
    return table


def grouping(samples: Samples) -> pd.DataFrame:
    """Each person, with the number and the first few of their samples."""
    sources = pd.DataFrame(samples.used).groupby("subject").source
    return sources.agg(samples="size", first=lambda names: ", ".join(names[:3]))


def describe_samples(samples: Samples, enrollable: Array, face_counts: Array | None = None) -> str:
    """Counts only, with no names."""
    reasons = Counter(samples.listing["reason"].tolist())
    used, failed = reasons.pop(""), sum(reasons[reason] for reason in FAILURES_TO_ACQUIRE)
    presented = len(samples.listing["reason"]) - reasons[NOT_AN_IMAGE]
    sentences = [
        f"{used:,} samples of {len(enrollable):,} people are used.",
        f"Failures to acquire: {failed} ({percent(failed / presented)}).",
        f"Failures to enroll, for too few samples: {np.sum(~enrollable)} people ({percent(np.mean(~enrollable))}).",
    ]
    if reasons:
        sentences.append(f"Skipped: {', '.join(f'{count} ({reason})' for reason, count in reasons.items())}.")
    if face_counts is not None:
        sentences.append(f"{np.sum(face_counts > 1)} photos show several faces, of which the most central was taken.")
    return " ".join(sentences)
