"""From parameters to a study. `faceveil.evaluate`, `faceveil run` and the notebooks all take these steps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceveil.benchmark import design
from faceveil.benchmark.configuration import Configuration, SchemeList, configurations, requests
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Array
from faceveil.core.protocols import Protocol
from faceveil.data import Samples, load_samples
from faceveil.data.groups import read_groups
from faceveil.data.listing import NO_FACE
from faceveil.data.pairs import read_pairs
from faceveil.features.fit import FeatureSettings
from faceveil.features.models import face_model
from faceveil.workbook.params import Params


class Acquired(NamedTuple):
    samples: Samples  # less those in which a face model found no face
    embeddings: dict[str, Array]  # samples x values, for each face model
    face_counts: Array | None  # in each photo that was tried


def read_samples(params: Params) -> Samples:
    return with_groups(load_samples(params.data, params.background, params.subject_pattern), params)


def with_groups(samples: Samples, params: Params) -> Samples:
    return samples.with_groups(read_groups(params.groups)) if params.groups else samples


def choose_protocol(samples: Samples, params: Params) -> Protocol:
    return design.choose_protocol(
        samples,
        protocol=params.protocol,
        enroll_samples=params.enroll_samples,
        repeats=params.repeats,
        seed=params.seed,
    )


def choose_features(samples: Samples, params: Params) -> FeatureSettings:
    return design.choose_features(samples, choose_protocol(samples, params), feature_settings(params), params.pca_size)


def feature_settings(params: Params) -> FeatureSettings:
    """As they were given, or as `settled` has filled them in."""
    given = params.model_dump(include={"pca_whitening", "binary_size", "ga_generations", "scale_features"})
    return FeatureSettings(tuple(params.features or ()), params.pca_size or design.USUAL_PCA_SIZE, **given)


def settled(params: Params, protocol: Protocol, features: FeatureSettings | None = None) -> Params:
    """With what was chosen to suit the data written in."""
    params = params.updated(protocol=protocol.name, enroll_samples=protocol.enroll_samples, repeats=protocol.repeats)
    if features is None:
        return params
    return params.updated(features=features.features, pca_size=features.pca_size if features.needs_fitting else None)


def acquire(samples: Samples, params: Params, cache: Path | None = None) -> Acquired:
    return embedded(samples, params, choose_features(samples, params).features, cache)


def embedded(samples: Samples, params: Params, features: Sequence[str], cache: Path | None = None) -> Acquired:
    """A photo in which any face model finds no face is dropped for all feature types, so that they stay comparable."""
    found = {}
    for name in features:
        if model := face_model(name):
            from faceveil.benchmark.acquire import embed_photos

            found[name] = embed_photos(samples, params.sources, model, cache)
    if not found:
        return Acquired(samples, {}, None)
    counts = [faces["count"] for faces in found.values()]
    has_face = np.min(counts, axis=0) > 0
    embeddings = {name: faces["embedding"][has_face] for name, faces in found.items()}
    return Acquired(samples.without(~has_face, NO_FACE), embeddings, counts[0])


def bare_study(samples: Samples, params: Params) -> Study:
    """Before its features are extracted."""
    study = Study(samples, choose_protocol(samples, params))
    return replace(study, pairs=read_pairs(params.pairs, samples)) if params.pairs else study


def plan(params: Params, lengths: dict[str, int], schemes: SchemeList | None = None) -> list[Configuration]:
    """`schemes`, which may hold classes and objects, stands in for the parameter of that name."""
    asked = requests(params.schemes if schemes is None else schemes, params.scheme_settings, params.gan_settings)
    return configurations(asked, lengths, params.shapes)


def bench_settings(params: Params) -> Settings:
    given = params.model_dump(include={"fmr", "max_comparisons", "attack_repeats", "max_victims", "device", "seed"})
    return Settings(**given, attack_fmrs=tuple(params.attack_fmrs or [params.fmr]))


def shows_faces(samples: Samples, params: Params) -> bool:
    """Whether the report may. The ORL faces are public."""
    return samples.is_embedded_orl if params.report_faces is None else params.report_faces
