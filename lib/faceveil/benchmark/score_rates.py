"""Work out the error rates of scores that another program computed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from faceveil.core import metrics
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.core.intervals import Interval, intervals
from faceveil.core.scores import Scores
from faceveil.data.score_files import Comparisons

TARGET_FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
UNCLEAR = 0.05  # An AUC this near to one half does not tell which way round the scores are.


class RatedScores(NamedTuple):
    genuine: Array  # These scores are distances, so a file's similarities have been negated.
    impostor: Array
    similarity: bool  # Whether the file's higher scores are the more alike.
    was_told: bool  # Whether the user said so.
    people: int  # The number of people that the file names, which may be 0.
    eer: float
    eer_interval: Interval | None
    table: pd.DataFrame  # One row for each operating point, with its threshold on the file's own scale.


def rate_scores(comparisons: Comparisons, similarity: bool | None = None) -> RatedScores:
    """Return the EER and the rates at each operating point, with intervals if the comparisons name people.

    Args:
        comparisons: what `read_scores` gave.
        similarity: whether higher scores are the more alike. By default, the genuine ones are taken to be.
    """
    scores, is_genuine, people, _ = comparisons
    was_told = similarity is not None
    if similarity is None:
        similarity = _genuine_are_higher(scores, is_genuine)
    sign = -1 if similarity else 1
    distances = sign * scores
    genuine = distances[is_genuine]
    impostor = distances[~is_genuine]

    thresholds = {"equal error": metrics.eer_threshold(genuine=genuine, impostor=impostor)}
    for fmr in TARGET_FMRS:
        if not np.isnan(threshold := metrics.fmr_threshold(impostor=impostor, fmr=fmr)):
            thresholds[f"FMR at most {100 * fmr:g}%"] = threshold
    rows = []
    eer_interval = None
    for point, threshold in thresholds.items():
        rates = metrics.rates(genuine=genuine, impostor=impostor, threshold=threshold)
        # The last score that is accepted gives the same rates as the threshold, and survives being printed.
        last_accepted = pd.Series(distances[distances <= threshold]).max()
        row = {"point": point, "threshold": sign * last_accepted, "FMR": rates.fmr, "FNMR": rates.fnmr}
        if people is not None:
            limits = intervals(Scores(people[:, 0], np.arange(len(scores)), people[:, 1], distances), threshold)
            eer_interval = limits["eer"]
            row["FMR low"], row["FMR high"] = limits["fmr"]
            row["FNMR low"], row["FNMR high"] = limits["fnmr"]
        rows.append(row)
    eer = metrics.eer(genuine=genuine, impostor=impostor)
    people_count = 0 if people is None else len(np.unique(people))
    return RatedScores(genuine, impostor, similarity, was_told, people_count, eer, eer_interval, pd.DataFrame(rows))


def _genuine_are_higher(scores: Array, is_genuine: Array) -> bool:
    auc = metrics.auc(positive=scores[is_genuine], negative=scores[~is_genuine])
    if abs(auc - 0.5) < UNCLEAR:
        raise FaceveilError(
            "genuine and impostor scores are too alike to tell which way round they are: add --similarity or --distance"
        )
    return auc > 0.5
