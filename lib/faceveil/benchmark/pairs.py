"""Accuracy on pairs, as LFW defines it. The first photo of a pair enrolls, and the second is the probe.

The pairs come in folds, and each fold is judged with a fit and a threshold from the other folds.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from faceveil.benchmark.tuning import as_json, choose_settings
from faceveil.core.arrays import Array, blocks, seeded, take
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.protocols import NO_VECTORS, Protocol, Split, rehearsals_by_halves
from faceveil.data.pairs import Pairs
from faceveil.schemes import Scheme
from faceveil.schemes.base import TOKEN, Simulated
from faceveil.schemes.scoring import NORMAL, has_token, scenarios

if TYPE_CHECKING:
    from faceveil.benchmark.recognition import Recognition
    from faceveil.benchmark.study import Study

BATCH = 100  # so many pairs share a key, since keys are slow to draw and each pair's distance has the same law
DISTINCT_KEYS = 20
SQUARE = 10  # so many pairs are compared in one call


def fold_splits(pairs: Pairs, protocol: Protocol) -> dict[int, Split]:
    """Return for each fold a split without vectors, which fits only on photos that are not in that fold.

    Sizes are slow to choose. So the first half of the folds share rehearsals on the second half, and vice versa.
    """
    photos = np.column_stack([pairs.first, pairs.second])  # -1 where a photo gave no face
    seed = (protocol.seed, "pairs")

    def rows_outside(folds: Array | int) -> Array:
        inside = np.isin(pairs.fold, folds)
        return np.setdiff1d(photos[~inside], np.r_[photos[inside].ravel(), -1])

    nobody = Cohort(NO_VECTORS, protocol.owners, np.empty((0, 1), int), np.empty(0, int), seed)
    splits = {}
    for half in np.array_split(np.unique(pairs.fold), 2):
        rehearsals = rehearsals_by_halves(protocol.owners, rows_outside(half), 1, seed)
        for fold in half.tolist():
            splits[fold] = Split(0, rows_outside(fold), nobody, rehearsals)
    return splits


def pair_accuracy(study: Study, recognition: Recognition) -> list[dict[str, Any]]:
    """Return the rows of pairs.csv, one for each fold and scenario."""
    configuration = recognition.configuration
    pairs = study.pairs
    if pairs is None or not configuration.is_headline:
        return []
    rows = []
    sized_in: dict[tuple[str, ...], Scheme] = {}  # by the rehearsals that chose the size
    # A scheme that learns nothing gives the same distances in every fold that has the same size and vectors.
    # The vectors are kept beside the distances, so that no other vectors can get their id.
    known: dict[tuple[int, int, str], tuple[Array, Array]] = {}
    for fold, bare_split in study.pair_folds.items():
        split = study.with_vectors(bare_split, configuration.features)
        if len(split.fit_rows) < 2:
            raise FaceveilError(
                f"fold {fold} of the pairs leaves no other photos to fit on: use folds that share fewer"
            )
        rehearsals = tuple(rehearsal.key for rehearsal in split.rehearsals)
        if rehearsals not in sized_in:
            choice = choose_settings(configuration, split.rehearsals, study.params.fmr)
            sized_in[rehearsals] = replace(configuration.scheme, **choice.settings)
            settings = as_json(configuration, choice.settings)
        scheme = split.fit(sized_in[rehearsals])
        vectors = split.evaluation.vectors
        is_tested = pairs.fold == fold

        for scenario in scenarios(scheme):
            threshold = scheme.fixed_threshold
            if threshold is None:
                key = (id(scheme), id(vectors), scenario)
                distances = known[key][0] if key in known else pair_distances(scheme, vectors, pairs, scenario)
                if scheme is sized_in[rehearsals]:
                    known[key] = (distances, vectors)
                threshold = most_accurate_threshold(distances[~is_tested], pairs.same[~is_tested])
            else:
                distances = pair_distances(scheme, vectors, pairs, scenario, is_tested)
            accepted = distances[is_tested] <= threshold
            same = pairs.same[is_tested]
            row = {
                "scenario": scenario,
                "fold": fold,
                "accuracy": np.mean(accepted == same),
                "threshold": threshold,
                "false_matches": np.sum(accepted & ~same),
                "false_non_matches": np.sum(~accepted & same),
                "pairs": len(same),
                "without_face": np.sum(np.isinf(distances[is_tested])),
                "settings": settings,
            }
            rows.append(row)
    return rows


def pair_distances(scheme: Scheme, vectors: Array, pairs: Pairs, scenario: str, wanted: Array | bool = True) -> Array:
    """Return a distance for each pair. It is infinite, a rejection, where a photo has no face or `wanted` is false."""
    usable = np.flatnonzero((pairs.first >= 0) & (pairs.second >= 0) & wanted)
    distances = np.full(len(pairs.same), np.inf)
    for number, part in enumerate(blocks(len(usable), 1, BATCH)):
        batch = usable[part]
        samples = vectors[pairs.first[batch], None].astype(float)
        probes = vectors[pairs.second[batch]].astype(float)
        if isinstance(scheme, Simulated) and not has_token(scheme):
            distances[batch] = scheme.simulate(samples, probes, _key_rng(number)).diagonal()
            continue
        records = scheme.enroll(samples, [_key_rng(number) for _ in batch])
        tokens = None
        if has_token(scheme) and scenario == NORMAL:  # a stranger brings another token
            tokens = records[TOKEN].copy()
            tokens[~pairs.same[batch]] = scheme.enroll(samples[:1], [_key_rng(number + 1)])[TOKEN]
        # Only the diagonal is wanted, but a call for each pair would cost more than small squares do.
        for square in blocks(len(batch), 1, SQUARE):
            own_tokens = None if tokens is None else tokens[square]
            distances[batch[square]] = scheme.distance(take(records, square), probes[square], own_tokens).diagonal()
    return distances


def most_accurate_threshold(distances: Array, same: Array) -> float:
    """Return the threshold that judges the most pairs rightly. It lies midway between two of their distances."""
    levels = np.unique(distances[np.isfinite(distances)])
    candidates = np.r_[levels[0] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1]]
    true_matches = np.sort(distances[same]).searchsorted(candidates, "right")
    false_matches = np.sort(distances[~same]).searchsorted(candidates, "right")
    return float(candidates[np.argmax(true_matches - false_matches)])


def _key_rng(batch: int) -> Generator:
    return seeded("pairs", batch % DISTINCT_KEYS)
