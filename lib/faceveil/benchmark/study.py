"""A study: its samples, how they are split, and their feature vectors in each split."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from faceveil.benchmark.design import GIVEN, choose_protocol, feature_kinds, feature_name, settle
from faceveil.benchmark.pairs import fold_splits
from faceveil.benchmark.weights import choose_weights
from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.errors import FaceveilError
from faceveil.core.params import Params
from faceveil.core.protocols import Protocol, Split
from faceveil.core.space import Space, Trait
from faceveil.core.threads import in_threads
from faceveil.data import Samples, load_samples
from faceveil.data.groups import read_groups
from faceveil.data.listing import NO_FACE
from faceveil.data.pairs import Pairs, read_pairs
from faceveil.data.traits import read_traits
from faceveil.features.extractor import Extractor
from faceveil.features.fit import FITTED, fit_extractors, needs_fitting
from faceveil.features.fusion import fuse, fused_length, lay_out
from faceveil.features.models import FaceModel, face_model

EVERY_SPLIT = "all"  # the key of vectors that no split has fitted
SMALL_INPUT_BYTES = 50 * 10**6  # larger samples are fitted one split at a time, to spare memory


@dataclass(frozen=True)
class Features:
    """One feature type of a study."""

    # For each split's key, samples x features as that split's extractor gives them. Fused vectors are not kept, since
    # they are quick to make from those of their traits.
    vectors: Arrays
    extractor: Extractor  # of the first split, which turns recovered features back into pictures

    def of(self, split: Split) -> Array:
        """Return samples x features, as one split has them."""
        return self.vectors[EVERY_SPLIT if EVERY_SPLIT in self.vectors else split.key]


@dataclass(frozen=True, repr=False)
class Study:
    """All that schemes are measured on. `make_study` makes one."""

    samples: Samples
    params: Params  # with all that was chosen to suit the data filled in
    pairs: Pairs | None = None
    features: dict[str, Features] = field(default_factory=dict)
    embeddings: Arrays = field(default_factory=dict)  # samples x values, for each feature type of a face model
    face_counts: Array | None = None  # how many faces a face model found in each photo
    weights: Arrays = field(default_factory=dict)  # for each split's key, the weight of each trait in the fused vectors
    generators: dict[str, dict[str, Arrays]] = field(default_factory=dict)  # as `training.generators` trains them

    @cached_property
    def protocol(self) -> Protocol:
        return choose_protocol(self.samples, self.params)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The entry of the parameter `features` behind each feature type, apart from the fused one."""
        return feature_kinds(self.samples, self.params)

    @property
    def fused(self) -> str | None:
        """The name of the feature type that fuses all traits, such as "face+voice", if there are several."""
        return "+".join(self.samples.traits) if len(self.samples.traits) > 1 else None

    @cached_property
    def lengths(self) -> dict[str, int]:
        """The name of each feature type, and the length of its vectors. It is known before any are extracted."""
        fitted = {"pca": self.params.pca_size or 0, "binary": self.params.binary_size}
        lengths = {}
        for name, kind in self.kinds.items():
            model = face_model(kind)
            lengths[name] = model.length if model else fitted.get(kind, self.samples.behind(name).values[0].size)
        if self.fused:
            lengths[self.fused] = fused_length(lengths.values())
        return lengths

    @cached_property
    def face_models(self) -> dict[str, FaceModel]:
        """The face model of each feature type that holds one's embeddings."""
        return {name: model for name, kind in self.kinds.items() if (model := face_model(kind))}

    def has_bits(self, features: str) -> bool:
        """Return whether the vectors of this feature type are bits rather than real numbers."""
        kind = self.kinds.get(features)
        return kind == "binary" or (kind == GIVEN and self.samples.behind(features).are_bits)

    @property
    def shows_faces(self) -> bool:
        """Whether the report may show faces: only ORL's, which are public, unless the user asks."""
        return self.samples.is_embedded_orl if self.params.report_faces is None else self.params.report_faces

    @cached_property
    def bare_splits(self) -> list[Split]:
        """Each split of the protocol, without feature vectors."""
        return [self.protocol.split(repeat) for repeat in range(self.protocol.repeats)]

    @cached_property
    def pair_folds(self) -> dict[int, Split]:
        """For each fold of the pairs, a split without feature vectors that fits on the other folds."""
        return {} if self.pairs is None else fold_splits(self.pairs, self.protocol)

    def split(self, features: str, repeat: int = 0) -> Split:
        """Return the split of this number, with the vectors of one feature type."""
        return self.with_vectors(self.bare_splits[repeat], features)

    def with_vectors(self, split: Split, features: str) -> Split:
        """Return a bare split and its rehearsals with the vectors of one feature type filled in."""
        traits: tuple[Trait, ...] = ()
        if features == self.fused:
            traits = lay_out({name: self.lengths[name] for name in self.kinds}, self.weights[split.key])
            vectors = fuse([self.features[name].of(split) for name in self.kinds], split.fit_rows, traits)
        else:
            vectors = self.features[features].of(split)
        cohort = replace(split.evaluation, vectors=vectors, seed=(*split.evaluation.seed, features))
        rehearsals = tuple(self.with_vectors(rehearsal, features) for rehearsal in split.rehearsals)
        return replace(split, evaluation=cohort, rehearsals=rehearsals, traits=traits)


def read_samples(params: Params) -> Samples:
    """Read the data that the parameters name, with its background set and its groups."""
    if isinstance(params.data, dict):
        return with_groups(read_traits(params.data, params), params)
    return with_groups(load_samples(params.data, params.background, params.subject_pattern), params)


def with_groups(samples: Samples, params: Params) -> Samples:
    """Return the samples in the groups of the file that the parameters name, if they name one."""
    return samples.with_groups(read_groups(params.groups)) if params.groups else samples


def outline_study(samples: Samples, params: Params) -> Study:
    """Return a study without features. That is quick, and enough to refuse parameters that cannot work."""
    return Study(samples, settle(samples, params), read_pairs(params.pairs, samples) if params.pairs else None)


def make_study(samples: Samples, params: Params, cache: Path | None = None) -> Study:
    """Choose the protocol, draw the splits, and extract the features.

    Args:
        samples: the photos or embeddings, with the person in each.
        params: the parameters of notebooks 01 and 02 shape the study. It keeps the others for measuring and attacking.
        cache: a private file in which the embeddings of photos are kept from one call to the next.
    """
    settled = settle(samples, params)
    samples, embeddings, face_counts = embed(samples, settled, cache)
    # Photos without a face have gone, so the samples may now allow fewer components.
    study = outline_study(samples, settled.updated(pca_size=params.pca_size))
    study = replace(study, embeddings=embeddings, face_counts=face_counts)
    if not samples.traits:
        return replace(study, features=_extract_features(study))
    study = replace(study, features={name: _extract_trait(study, name) for name in samples.traits})
    if not study.fused:
        return study
    fused = Features({}, Extractor(np.zeros(1), None, Space("real")))
    weights = choose_weights([*study.bare_splits, *study.pair_folds.values()], study.features.values())
    return replace(study, features=study.features | {study.fused: fused}, weights=weights)


def embed(samples: Samples, params: Params, cache: Path | None = None) -> tuple[Samples, Arrays, Array | None]:
    """Run each face model among `params.features` on the photos.

    Returns:
        The N samples in which every model found a face, so that all feature types are measured on the same ones. Then
        N x n embeddings for each feature type of a face model. Last, the number of faces in each photo, or None if no
        model has looked for any.
    """
    embeddings = {}
    counts = []
    for name, kind in feature_kinds(samples, params).items():
        model = face_model(kind)
        inputs = samples.behind(name)
        if model and inputs.are_photos:
            from faceveil.benchmark.acquire import embed_photos

            if samples.traits and name not in params.trait_paths:
                raise FaceveilError(f"{model.name} needs the photos at full size: give the trait {name} as a path")
            sources = [params.trait_paths[name]] if samples.traits else params.sources
            faces = embed_photos(inputs, sources, model, cache)
            embeddings[name] = faces["embedding"]
            counts.append(faces["count"])
        elif model:  # The user says that these vectors are the model's.
            embeddings[name] = inputs.values
    if not counts:
        return samples, embeddings, None
    has_face = np.min(counts, axis=0) > 0
    embeddings = {name: values[has_face] for name, values in embeddings.items()}
    return samples.without(~has_face, NO_FACE), embeddings, counts[0]


def fit_split(study: Study, split: Split) -> dict[str, Extractor]:
    """Return an extractor for each of the study's feature types, fitted on the rows that this split may fit on."""
    rng = seeded(study.params.seed, "features", split.repeat)
    samples = study.samples
    return fit_extractors(samples.values[split.fit_rows], samples.people[split.fit_rows], study.params, rng)


def _extract_features(study: Study) -> dict[str, Features]:
    """Extract embeddings once. Fit eigenfaces and codes anew for each split, rehearsal and fold of the pairs."""
    values = study.samples.values
    splits: dict[str, Split] = {}
    for split in (*study.bare_splits, *study.pair_folds.values()):
        splits |= {part.key: part for part in (split, *split.rehearsals)}

    first_extractors = fit_split(study, study.bare_splits[0])

    def extract(split: Split) -> Arrays:
        extractors = first_extractors if split is study.bare_splits[0] else fit_split(study, split)
        return {name: extractor(values) for name, extractor in extractors.items() if name in FITTED}

    for_each = in_threads if values.nbytes < SMALL_INPUT_BYTES else map
    extracted = list(for_each(extract, splits.values())) if needs_fitting(study.params) else []

    features = {}
    for name, extractor in zip(study.lengths, first_extractors.values(), strict=True):
        if study.has_bits(name):
            extractor = replace(extractor, space=replace(extractor.space, kind="bits"))
        if name in FITTED:
            vectors = {key: of_split[name] for key, of_split in zip(splits, extracted, strict=True)}
        else:
            vectors = {EVERY_SPLIT: extractor(study.embeddings.get(name, values))}
        features[name] = Features(vectors, extractor)
    return features


def _extract_trait(study: Study, name: str) -> Features:
    """Return one trait's features, as a study of that trait alone has them. Its people and splits are the same."""
    kind = study.kinds[name]
    embeddings = {feature_name(kind): study.embeddings[name]} if name in study.embeddings else {}
    alone = Study(study.samples.traits[name], study.params.updated(features=kind), study.pairs, embeddings=embeddings)
    (features,) = _extract_features(alone).values()
    return features
