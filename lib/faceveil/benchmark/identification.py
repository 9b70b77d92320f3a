"""Identification: each probe claims no name, and is searched among all the records that it was compared with."""

from typing import TYPE_CHECKING, Any

import numpy as np

from faceveil.benchmark.study import Study
from faceveil.core import metrics
from faceveil.core.arrays import Array
from faceveil.core.scores import Scores

if TYPE_CHECKING:
    from faceveil.benchmark.recognition import Recognition

RANKS = 20
FALSE_ALARM_RATES = (0.1, 0.01)


def identification(study: Study, recognition: Recognition) -> list[dict[str, Any]]:
    """Return the rows of identification.csv. A scheme that only accepts or rejects cannot rank, and has none."""
    if not recognition.is_graded:
        return []
    return [
        {"scenario": row.scenario, "repeat": row.repeat} | search(recognition.scores(row.repeat, row.scenario))
        for row in recognition.rates.itertuples()
    ]


def search(scores: Scores) -> dict[str, float]:
    """Return the share of probes whose owner is within each rank, and the share missed at each false-alarm rate.

    Tied records share their ranks evenly. For the open set, every probe is also searched without its owner's record. A
    false alarm is such a search that finds someone within the threshold.
    """
    probes, probe_of_comparison = np.unique(scores.row, return_inverse=True)
    is_genuine = scores.claimed == scores.owner
    probe_of_impostor = probe_of_comparison[~is_genuine]

    to_owner = np.full(len(probes), np.nan)  # each probe's distance from its owner's record
    to_owner[probe_of_comparison[is_genuine]] = scores.genuine
    to_nearest_other = np.full(len(probes), np.inf)
    np.minimum.at(to_nearest_other, probe_of_impostor, scores.impostor)

    has_record = ~np.isnan(to_owner)
    nearer = np.bincount(probe_of_impostor, scores.impostor < to_owner[probe_of_impostor], len(probes))[has_record]
    tied = np.bincount(probe_of_impostor, scores.impostor == to_owner[probe_of_impostor], len(probes))[has_record]

    def chance_within(rank: int) -> Array:
        return ((rank - nearer) / (tied + 1)).clip(0, 1)

    row = {f"rank{rank}": float(chance_within(rank).mean()) for rank in range(1, RANKS + 1)}
    for rate in FALSE_ALARM_RATES:
        threshold = metrics.fmr_threshold(impostor=to_nearest_other, fmr=rate)
        hits = chance_within(1) * (to_owner[has_record] <= threshold)
        row[f"fnir_at_{rate:g}"] = np.nan if np.isnan(threshold) else 1 - float(hits.mean())
    return row | {"gallery": round(len(scores.distance) / len(probes)), "probes": int(has_record.sum())}
