"""Settle what the user left open, to suit the data, and refuse what the data cannot give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from faceveil.core.errors import FaceveilError, unknown
from faceveil.core.protocols import Protocol, usual_enroll_samples
from faceveil.data import Samples
from faceveil.features.fit import FITTED, FeatureSettings
from faceveil.features.models import FACE_MODELS, face_model

GIVEN = "given"
USUAL_PCA_SIZE = 100


def choose_protocol(
    samples: Samples,
    *,
    protocol: Literal["auto", "paper", "disjoint"] = "auto",
    enroll_samples: int | None = None,
    repeats: int = 10,
    seed: int = 0,
) -> Protocol:
    in_background, roles = samples.used["background"], samples.used["role"]
    has_background, has_roles = in_background.any(), (roles[~in_background] != "").any()
    if has_background and protocol == "paper":
        raise FaceveilError("protocol 'paper' fits on the evaluated people: leave out either it or background")
    if protocol == "auto":
        protocol = "paper" if (samples.is_embedded_orl or has_roles) and not has_background else "disjoint"
    if has_roles and (protocol == "paper" or has_background):  # nothing is left to chance
        repeats = 1
    size = enroll_samples or usual_enroll_samples(samples.people[~in_background], roles[~in_background])
    return Protocol(samples.people, roles, in_background, protocol, size, repeats, seed)


def choose_features(
    samples: Samples, protocol: Protocol, settings: FeatureSettings, pca_size: int | None = None
) -> FeatureSettings:
    """Fill in `settings.features` if it is empty, and the PCA size unless one is given."""
    names = settings.features or (FITTED if samples.are_photos else (GIVEN,))
    _check_feature_types(names, samples)
    settings = replace(settings, features=names)
    fitted_rows = [
        protocol.split(repeat).fit_rows for repeat in range(protocol.repeats if settings.needs_fitting else 1)
    ]
    if not settings.needs_fitting:
        return settings
    if "binary" in names and len(np.unique(samples.people[fitted_rows[0]])) == len(fitted_rows[0]):
        raise FaceveilError("features 'binary' learns from two or more samples of a person: raise enroll_samples")
    most = min(min(map(len, fitted_rows)) - 1, samples.values[0].size)
    if pca_size and pca_size > most:
        raise FaceveilError(f"pca_size {pca_size} is more than these samples allow: use {most} or fewer")
    rounded = most - most % 10 or most  # a round number has more shapes
    return replace(settings, pca_size=pca_size or min(USUAL_PCA_SIZE, rounded))


def feature_name(features: str) -> str:
    """As tables and files have it, which for a user's model is not its path."""
    return model.name if (model := face_model(features)) else features


def feature_lengths(samples: Samples, settings: FeatureSettings) -> dict[str, int]:
    lengths = {"pca": settings.pca_size, "binary": settings.binary_size, GIVEN: samples.values[0].size}
    found = {}
    for name in settings.features:
        model = face_model(name)
        found[feature_name(name)] = model.length if model else lengths[name]
    return found


def _check_feature_types(names: Sequence[str], samples: Samples) -> None:
    for name in names:
        if model := face_model(name):
            if not samples.are_photos:
                raise FaceveilError(f"features {name!r} needs photos: for embeddings use 'given'")
            model.require()
        elif name == GIVEN and samples.are_photos:
            raise FaceveilError("features 'given' needs an embeddings file: for photos use sface, dlib, pca or binary")
        elif name not in (GIVEN, *FITTED):
            raise unknown("feature type", name, [*FITTED, *FACE_MODELS, GIVEN])
    if len({feature_name(name) for name in names}) < len(names):
        raise FaceveilError(f"two of the features {list(names)} have the same name: rename one model's file")
