"""The people of a study, their splits, and their feature vectors in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from faceveil.benchmark.design import feature_name
from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.protocols import NO_VECTORS, Protocol, Split, rehearsals_by_halves
from faceveil.core.space import Space
from faceveil.core.threads import in_threads
from faceveil.data import Samples
from faceveil.data.pairs import Pairs
from faceveil.features.extractor import Extractor
from faceveil.features.fit import FITTED, FeatureSettings, Fitted, fit_extractors

EVERY_SPLIT = "all"
SMALL_INPUT_BYTES = 50 * 10**6  # larger samples are fitted one split at a time, to spare memory


@dataclass(frozen=True)
class Features:
    """One feature type. `vectors` maps a split's key to all samples x features, by that split's extractor."""

    vectors: Arrays
    extractor: Extractor  # of the first split, which turns recovered features back into pictures

    @property
    def length(self) -> int:
        return int(next(iter(self.vectors.values())).shape[1])

    @property
    def space(self) -> Space:
        return self.extractor.space


@dataclass(frozen=True)
class Study:
    samples: Samples
    protocol: Protocol
    pairs: Pairs | None = None
    features: Mapping[str, Features] = field(default_factory=dict)

    @cached_property
    def bare_splits(self) -> list[Split]:
        """Without vectors."""
        return [self.protocol.split(repeat) for repeat in range(self.protocol.repeats)]

    @cached_property
    def pair_folds(self) -> dict[int, Split]:
        """For each fold of the pairs, a split that fits on the samples of the other folds alone.

        Sizes are dear to choose, so the first half of the folds share rehearsals on the second half, and vice versa.
        """
        if self.pairs is None:
            return {}
        pairs, owners, seed = self.pairs, self.protocol.owners, (self.protocol.seed, "pairs")

        def rows_outside(folds: Array) -> Array:
            inside, photos = np.isin(pairs.fold, folds), np.column_stack([pairs.first, pairs.second])
            return np.setdiff1d(photos[~inside], np.r_[photos[inside].ravel(), -1])

        nobody = Cohort(NO_VECTORS, owners, np.empty((0, 1), int), np.empty(0, int), seed)
        splits = {}
        for half in np.array_split(np.unique(pairs.fold), 2):
            rehearsals = rehearsals_by_halves(owners, rows_outside(half), 1, seed)
            for fold in half.tolist():
                splits[fold] = Split(0, rows_outside(np.array([fold])), nobody, rehearsals)
        return splits

    def split(self, features: str, repeat: int = 0) -> Split:
        return self.with_vectors(self.bare_splits[repeat], features)

    def splits(self, features: str) -> Iterator[Split]:
        return (self.split(features, repeat) for repeat in range(self.protocol.repeats))

    def with_vectors(self, split: Split, features: str) -> Split:
        by_key = self.features[features].vectors
        vectors = by_key[EVERY_SPLIT] if EVERY_SPLIT in by_key else by_key[split.key]
        cohort = replace(split.evaluation, vectors=vectors, seed=(*split.evaluation.seed, features))
        rehearsals = tuple(self.with_vectors(rehearsal, features) for rehearsal in split.rehearsals)
        return replace(split, evaluation=cohort, rehearsals=rehearsals)


def fit_split(study: Study, settings: FeatureSettings, split: Split) -> Fitted:
    rows, rng = split.fit_rows, seeded(study.protocol.seed, "features", split.repeat)
    return fit_extractors(study.samples.values[rows], study.samples.people[rows], settings, rng)


def extract_features(study: Study, settings: FeatureSettings, embeddings: Mapping[str, Array] = {}) -> Study:
    """The study with its features. `embeddings` holds samples x values for each face model among them."""
    values, first = study.samples.values, study.bare_splits[0]
    fitted_names = [name for name in settings.features if name in FITTED]
    first_fit = fit_split(study, settings, first)

    def vectors_of(split: Split) -> list[Array]:
        fitted = first_fit if split is first else fit_split(study, settings, split)
        return [fitted.extractors[name](values) for name in fitted_names]

    splits: dict[str, Split] = {}
    for split in [*study.bare_splits, *study.pair_folds.values()] if fitted_names else []:
        splits |= {part.key: part for part in (split, *split.rehearsals)}
    each = in_threads if values.nbytes < SMALL_INPUT_BYTES else map
    extracted = dict(zip(splits, each(vectors_of, splits.values()), strict=True))

    features = {}
    for name, extractor in first_fit.extractors.items():
        if name in FITTED:
            vectors = {key: found[fitted_names.index(name)] for key, found in extracted.items()}
        else:
            vectors = {EVERY_SPLIT: extractor(embeddings.get(name, values))}
        features[feature_name(name)] = Features(vectors, extractor)
    return replace(study, features=features)
