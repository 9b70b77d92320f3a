"""The error rates of scores that another program computed."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.core import metrics
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.core.intervals import Interval, intervals
from faceveil.core.scores import Scores
from faceveil.data.score_files import Comparisons

TARGET_FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
UNCLEAR = 0.05  # an AUC this near to one half does not tell which way round the scores are


class RatedScores(NamedTuple):
    genuine: Array  # as distances
    impostor: Array
    similarity: bool  # whether the file's higher scores are the more alike
    was_told: bool  # that by the user
    people: int  # 0 where none are named
    eer: float
    eer_interval: Interval | None
    table: pd.DataFrame  # one row for each operating point, with thresholds on the file's scale


def rate_scores(comparisons: Comparisons, similarity: bool | None = None) -> RatedScores:
    """Unless `similarity` says which way round the scores are, the genuine ones are taken to be the more alike."""
    scores, is_genuine, people, _ = comparisons
    higher_is_alike = _genuine_are_higher(scores, is_genuine) if similarity is None else similarity
    sign = -1 if higher_is_alike else 1
    distances = sign * scores
    genuine, impostor = distances[is_genuine], distances[~is_genuine]
    named = None if people is None else Scores(people[:, 0], np.arange(len(scores)), people[:, 1], distances)

    thresholds = {"equal error": metrics.eer_threshold(genuine=genuine, impostor=impostor)}
    for fmr in TARGET_FMRS:
        if not np.isnan(threshold := metrics.fmr_threshold(impostor=impostor, fmr=fmr)):
            thresholds[f"FMR at most {100 * fmr:g}%"] = threshold
    rows, eer_interval = [], None
    for point, threshold in thresholds.items():
        accepted, rates = (
            distances[distances <= threshold],
            metrics.rates(genuine=genuine, impostor=impostor, threshold=threshold),
        )
        # The last score that is accepted gives the same rates, and survives being printed.
        row: dict[str, Any] = {"point": point, "threshold": sign * accepted.max() if len(accepted) else np.nan}
        row |= {"FMR": rates.fmr, "FNMR": rates.fnmr}
        if named is not None:
            limits = intervals(named, threshold)
            eer_interval = limits["eer"]
            row["FMR low"], row["FMR high"] = limits["fmr"]
            row["FNMR low"], row["FNMR high"] = limits["fnmr"]
        rows.append(row)
    eer, count = metrics.eer(genuine=genuine, impostor=impostor), 0 if people is None else len(np.unique(people))
    return RatedScores(
        genuine, impostor, higher_is_alike, similarity is not None, count, eer, eer_interval, pd.DataFrame(rows)
    )


def _genuine_are_higher(scores: Array, is_genuine: Array) -> bool:
    auc = metrics.auc(positive=scores[is_genuine], negative=scores[~is_genuine])
    if abs(auc - 0.5) < UNCLEAR:
        raise FaceveilError(
            "genuine and impostor scores are too alike to tell which way round they are: add --similarity or --distance"
        )
    return auc > 0.5
