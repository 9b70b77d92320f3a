"""Choose what the user has left open, to suit the data, and refuse what the data cannot give."""

import numpy as np

from faceveil.core.errors import FaceveilError, unknown
from faceveil.core.params import Params
from faceveil.core.protocols import Protocol, usual_enroll_samples
from faceveil.data import Samples
from faceveil.features.fit import FITTED, USUAL_PCA_SIZE, needs_fitting
from faceveil.features.models import FACE_MODELS, face_model

GIVEN = "given"
NO_BACKGROUND = "background cannot be used with named traits: leave it out, and half of the people will serve for it"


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
    if samples.traits and params.background:
        raise FaceveilError(NO_BACKGROUND)
    if params.pair_people and len(samples.traits) < 2:
        raise FaceveilError("pair_people needs several traits, as in data: {face: PATH, voice: PATH}")
    kinds = feature_kinds(samples, params)
    _check_feature_types(kinds, samples, params.features)
    params = params.updated(
        protocol=protocol.name,
        enroll_samples=protocol.enroll_samples,
        repeats=protocol.repeats,
        features=list(kinds.values()),
    )
    fitted_rows = protocol.split(0).fit_rows
    if "binary" in params.features and len(np.unique(samples.people[fitted_rows])) == len(fitted_rows):
        raise FaceveilError("features 'binary' learns from two or more samples of a person: raise enroll_samples")
    return params.updated(pca_size=_pca_size(samples, protocol, params.pca_size) if needs_fitting(params) else None)


def feature_kinds(samples: Samples, params: Params) -> dict[str, str]:
    """Return the entry of `features` that makes each feature type, by that type's name in tables and files.

    Each trait is one feature type, which has the trait's name. A face model among `features` is for the trait `face`.
    """
    if not samples.traits:
        kinds = params.features or (FITTED if samples.are_photos else [GIVEN])
        return {feature_name(kind): kind for kind in kinds}
    models = [kind for kind in params.features if face_model(kind) and kind not in samples.traits]
    by_trait = {}
    for name, trait in samples.traits.items():
        if name in FACE_MODELS:
            by_trait[name] = name
        elif name == "face" and models:
            by_trait[name] = models[0]
        elif trait.are_photos:
            by_trait[name] = "binary" if "binary" in params.features else "pca"
        else:
            by_trait[name] = GIVEN
    return by_trait


def feature_name(features: str) -> str:
    """Return a feature type's name in tables and files. A user's face model has a name there instead of its path."""
    model = face_model(features)
    return model.name if model else features


def _pca_size(samples: Samples, protocol: Protocol, wanted: int | None) -> int:
    """Return the wanted number of components, or by default the usual number if every split has enough samples."""
    fewest_fitted = min(len(protocol.split(repeat).fit_rows) for repeat in range(protocol.repeats))
    photos = [trait for trait in samples.traits.values() if trait.are_photos]
    most = min(fewest_fitted - 1, *(each.values[0].size for each in photos or [samples]))
    if wanted and wanted > most:
        raise FaceveilError(f"pca_size {wanted} is more than these samples allow: use {most} or fewer")
    rounded = most - most % 10 or most  # a round number has more divisors, and so more shapes
    return wanted or min(USUAL_PCA_SIZE, rounded)


def _check_feature_types(kinds: dict[str, str], samples: Samples, asked: list[str]) -> None:
    """Refuse the feature types that were `asked` for, unless the samples can give each of them."""
    for kind in asked:
        if not face_model(kind) and kind not in (GIVEN, *FITTED):
            raise unknown("feature type", kind, [*FITTED, *FACE_MODELS, GIVEN])
        if kind not in kinds.values() and samples.traits:
            raise FaceveilError(
                f"features {kind!r} suits no trait: give one face model, which is for the trait that is named face, "
                "and pca or binary for all other photos. A further model needs a trait with that model's name"
            )
        if kind not in kinds.values():
            raise FaceveilError(f"two of the features {asked} have the same name: rename one model's file")
    if not (samples.traits or samples.are_photos) and sum(bool(face_model(kind)) for kind in asked) > 1:
        raise FaceveilError(
            "embeddings come from one face model: give a file for each, as in data: {sface: PATH, dlib: PATH}"
        )

    for name, kind in kinds.items():
        inputs = samples.behind(name)
        model = face_model(kind)
        if kind == GIVEN and inputs.are_photos:
            raise FaceveilError("features 'given' needs an embeddings file: for photos use sface, dlib, pca or binary")
        if model and inputs.are_photos:
            model.require()
        elif model and inputs.values.shape[1] != model.length:
            raise FaceveilError(
                f"these embeddings have {inputs.values.shape[1]} values, and those of {model.name} have "
                f"{model.length}: for another model's embeddings, leave features out"
            )
