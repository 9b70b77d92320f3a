"""The pairs protocol of LFW: the first photo enrolls, the second probes, and each fold is judged by the others."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from faceveil.benchmark.recognition import Recognition, Rows
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study
from faceveil.benchmark.tuning import choose_settings
from faceveil.core.arrays import Array, blocks, seeded, take
from faceveil.core.errors import FaceveilError
from faceveil.data.pairs import Pairs
from faceveil.schemes import Scheme
from faceveil.schemes.base import TOKEN, Simulated
from faceveil.schemes.scoring import NORMAL, has_token, scenarios

BATCH = 100  # pairs that share a key: each pair's distance has the same law, and keys are dear to draw
DISTINCT_KEYS = 20
SQUARE = 10


def pair_accuracy(study: Study, recognition: Recognition, settings: Settings) -> Rows:
    """The rows of pairs.csv: one for each scenario and fold."""
    configuration, pairs = recognition.configuration, study.pairs
    if pairs is None or not configuration.is_headline:
        return []
    rows: Rows = []
    sized: dict[tuple[str, ...], Scheme] = {}
    known: dict[tuple[int, int, str], Array] = {}
    for fold, bare in study.pair_folds.items():
        split, tested = study.with_vectors(bare, configuration.features), pairs.fold == fold
        if len(split.fit_rows) < 2:
            raise FaceveilError(
                f"fold {fold} of the pairs leaves no other photos to fit on: use folds that share fewer"
            )
        rehearsed = tuple(rehearsal.key for rehearsal in split.rehearsals)
        if rehearsed not in sized:
            choice = choose_settings(configuration, split.rehearsals, settings.fmr)
            sized[rehearsed] = replace(configuration.scheme, **choice.settings)
        scheme, vectors = sized[rehearsed].fit(split.fitting_vectors), split.evaluation.vectors
        for scenario in scenarios(scheme):
            if scheme.fixed_threshold is not None:
                distances, threshold = pair_distances(scheme, vectors, pairs, tested, scenario), scheme.fixed_threshold
            else:
                # A scheme that learns nothing gives every fold the same distances.
                key = (id(scheme), id(vectors), scenario)
                distances = known[key] if key in known else pair_distances(scheme, vectors, pairs, True, scenario)
                if scheme is sized[rehearsed]:
                    known[key] = distances
                threshold = most_accurate_threshold(distances[~tested], pairs.same[~tested])
            accepted, same = distances[tested] <= threshold, pairs.same[tested]
            rows.append(
                {"scenario": scenario, "fold": fold, "accuracy": np.mean(accepted == same), "threshold": threshold}
                | {"false_matches": np.sum(accepted & ~same), "false_non_matches": np.sum(~accepted & same)}
                | {"pairs": len(same), "without_face": np.sum(np.isinf(distances[tested]))}
            )
    return rows


def pair_distances(scheme: Scheme, vectors: Array, pairs: Pairs, wanted: Array | bool, scenario: str) -> Array:
    """One for each pair. It is infinite, which is a rejection, where a photo gave no face or the pair is not wanted."""
    usable = np.flatnonzero((pairs.first >= 0) & (pairs.second >= 0) & wanted)
    distances = np.full(len(pairs.same), np.inf)
    for number, part in enumerate(blocks(len(usable), 1, BATCH)):
        batch = usable[part]
        samples, probes = vectors[pairs.first[batch], None].astype(float), vectors[pairs.second[batch]].astype(float)
        if isinstance(scheme, Simulated) and not has_token(scheme):
            distances[batch] = scheme.simulate(samples, probes, _key_rng(number)).diagonal()
            continue
        records = scheme.enroll(samples, [_key_rng(number) for _ in batch])
        tokens = None
        if has_token(scheme) and scenario == NORMAL:
            tokens = records[TOKEN].copy()
            tokens[~pairs.same[batch]] = scheme.enroll(samples[:1], [_key_rng(number + 1)])[TOKEN]
        # Only the diagonal is wanted, but a call for each pair would cost more than small squares do.
        for square in blocks(len(batch), 1, SQUARE):
            own_tokens = None if tokens is None else tokens[square]
            distances[batch[square]] = scheme.distance(take(records, square), probes[square], own_tokens).diagonal()
    return distances


def most_accurate_threshold(distances: Array, same: Array) -> float:
    """Midway between the two distances where the most pairs are judged rightly."""
    levels = np.unique(distances[np.isfinite(distances)])
    candidates = np.r_[levels[0] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1]]
    accepted = [np.sort(distances[side]).searchsorted(candidates, "right") for side in (same, ~same)]
    return float(candidates[np.argmax(accepted[0] - accepted[1])])


def _key_rng(batch: int) -> Generator:
    return seeded("pairs", batch % DISTINCT_KEYS)
