"""Choose what the user has left open, to suit the data, and refuse what the data cannot give."""

import numpy as np

from faceveil.core.errors import FaceveilError, unknown
from faceveil.core.params import Params
from faceveil.core.protocols import Protocol, usual_enroll_samples
from faceveil.data import Samples
from faceveil.features.fit import FITTED, USUAL_PCA_SIZE, needs_fitting
from faceveil.features.models import FACE_MODELS, face_model

GIVEN = "given"


def choose_protocol(samples: Samples, params: Params) -> Protocol:
    """Return the rule by which these samples are split into background, enrollment samples and probes."""
    roles = samples.used["role"]
    in_background = samples.used["background"]
    has_background = in_background.any()
    has_roles = (roles[~in_background] != "").any()

    name = params.protocol
    if name == "auto":
        name = "paper" if (samples.is_embedded_orl or has_roles) and not has_background else "disjoint"
    if has_background and name == "paper":
        raise FaceveilError("protocol 'paper' fits on the evaluated people: leave out either it or background")

    every_split_is_the_same = has_roles and (name == "paper" or has_background)
    repeats = 1 if every_split_is_the_same else params.repeats
    size = params.enroll_samples or usual_enroll_samples(samples.people[~in_background], roles[~in_background])
    return Protocol(samples.people, roles, in_background, name, size, repeats, params.seed)


def settle(samples: Samples, params: Params) -> Params:
    """Return the parameters with the protocol, the feature types and the PCA size filled in."""
    protocol = choose_protocol(samples, params)
    params = params.updated(
        protocol=protocol.name,
        enroll_samples=protocol.enroll_samples,
        repeats=protocol.repeats,
        features=params.features or (FITTED if samples.are_photos else GIVEN),
    )
    _check_feature_types(params.features, samples)
    fitted_rows = protocol.split(0).fit_rows
    if "binary" in params.features and len(np.unique(samples.people[fitted_rows])) == len(fitted_rows):
        raise FaceveilError("features 'binary' learns from two or more samples of a person: raise enroll_samples")
    return params.updated(pca_size=_pca_size(samples, protocol, params.pca_size) if needs_fitting(params) else None)


def feature_name(features: str) -> str:
    """Return a feature type's name in tables and files. A user's face model has a name there instead of its path."""
    model = face_model(features)
    return model.name if model else features


def _pca_size(samples: Samples, protocol: Protocol, wanted: int | None) -> int:
    """Return the wanted number of components, or by default the usual number if every split has enough samples."""
    fewest_fitted = min(len(protocol.split(repeat).fit_rows) for repeat in range(protocol.repeats))
    most = min(fewest_fitted - 1, samples.values[0].size)
    if wanted and wanted > most:
        raise FaceveilError(f"pca_size {wanted} is more than these samples allow: use {most} or fewer")
    rounded = most - most % 10 or most  # a round number has more divisors, and so more shapes
    return wanted or min(USUAL_PCA_SIZE, rounded)


def _check_feature_types(names: list[str], samples: Samples) -> None:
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
        raise FaceveilError(f"two of the features {names} have the same name: rename one model's file")
