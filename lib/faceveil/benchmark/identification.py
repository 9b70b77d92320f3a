"""Who is this? Each probe is searched among all the records that it was compared with."""

import numpy as np

from faceveil.benchmark.recognition import Recognition, Rows
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study
from faceveil.core import metrics
from faceveil.core.scores import Scores

RANKS = 20
FALSE_ALARM_RATES = (0.1, 0.01)


def identification(study: Study, recognition: Recognition, settings: Settings) -> Rows:
    """The rows of identification.csv. A scheme that only accepts or rejects cannot rank."""
    if not recognition.is_graded:
        return []
    return [
        {"scenario": row["scenario"], "repeat": row["repeat"]}
        | search(recognition.scores(row["repeat"], row["scenario"]))
        for row in recognition.rows
    ]


def search(scores: Scores) -> dict[str, float]:
    """The share of probes whose owner is within each rank, and the share missed at each false-alarm rate.

    Tied records share their ranks evenly. For the open set, every probe is also searched without its owner's record: a
    false alarm is such a search that finds someone within the threshold.
    """
    probes, probe = np.unique(scores.row, return_inverse=True)
    same = scores.claimed == scores.owner
    own, nearest_other = np.full(len(probes), np.nan), np.full(len(probes), np.inf)
    own[probe[same]] = scores.genuine
    np.minimum.at(nearest_other, probe[~same], scores.impostor)

    mated, own_of_impostor = ~np.isnan(own), own[probe[~same]]
    nearer = np.bincount(probe[~same], scores.impostor < own_of_impostor, len(probes))[mated]
    tied = np.bincount(probe[~same], scores.impostor == own_of_impostor, len(probes))[mated]

    def within(rank: int) -> np.ndarray:
        return ((rank - nearer) / (tied + 1)).clip(0, 1)

    found = {f"rank{rank}": float(within(rank).mean()) for rank in range(1, RANKS + 1)}
    for rate in FALSE_ALARM_RATES:
        threshold = metrics.fmr_threshold(impostor=nearest_other, fmr=rate)
        hits = within(1) * (own[mated] <= threshold)
        found[f"fnir_at_{rate:g}"] = np.nan if np.isnan(threshold) else 1 - float(hits.mean())
    return found | {"gallery": round(len(scores.distance) / len(probes)), "probes": int(mated.sum())}
