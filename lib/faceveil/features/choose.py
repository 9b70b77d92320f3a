"""Which features suit the data, and how many."""

import numpy as np

from faceveil.core.errors import FaceveilError
from faceveil.core.protocols import make_split
from faceveil.data import Samples
from faceveil.features import dlib
from faceveil.workbook.params import Params

USUAL_PCA_SIZE = 100


def choose_features(samples: Samples, params: Params) -> Params:
    """Settle `features` and `pca_size`, and refuse what these samples cannot give."""
    features = params.features or (["pca", "binary"] if samples.are_photos else ["given"])
    if "given" in features and samples.are_photos:
        raise FaceveilError("features 'given' needs an embeddings file: for photos use pca, binary or dlib")
    if "dlib" in features:
        if not samples.are_photos:
            raise FaceveilError("features 'dlib' needs photos: for an embeddings file use 'given'")
        dlib.require()
    fitted = [make_split(samples, params, repeat).fit_rows for repeat in range(params.repeats)]
    if not {"pca", "binary"} & set(features):
        return params.updated(features=features)
    if "binary" in features and len(np.unique(samples.people[fitted[0]])) == len(fitted[0]):
        raise FaceveilError("features 'binary' learns from two or more samples of a person: raise enroll_samples")
    most = min(min(map(len, fitted)) - 1, samples.values[0].size)
    if (params.pca_size or 0) > most:
        raise FaceveilError(f"pca_size {params.pca_size} is more than these samples allow: use {most} or fewer")
    # A round number has more shapes.
    size = params.pca_size or min(USUAL_PCA_SIZE, most - most % 10 or most)
    return params.updated(features=features, pca_size=size)


def describe_features(samples: Samples, params: Params) -> str:
    kinds = {
        "pca": f"principal components, whitened by {params.pca_whitening:g}",
        "binary": f"bits, evolved for {params.ga_generations} generations from {params.pca_size} components",
        "dlib": "values of dlib's ResNet",
        "given": "values as they came",
    }
    parts = [f"{name} is {length} {kinds[name]}" for name, length in feature_lengths(samples, params).items()]
    if {"pca", "binary"} & set(params.features or []) and (resized := samples.used["resized"].sum()):
        parts.append(f"for PCA, {resized} images were brought to one size")
    return (
        f"{'; '.join(parts)}. Vectors are {'scaled to about unit length' if params.scale_features else 'not scaled'}."
    )


def feature_lengths(samples: Samples, params: Params) -> dict[str, int]:
    lengths = {"pca": params.pca_size or 0, "binary": params.binary_size, "dlib": dlib.LENGTH}
    return {name: lengths.get(name, samples.values[0].size) for name in params.features or []}
