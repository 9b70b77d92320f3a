"""Fit the feature extractors of one split."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.space import Space
from faceveil.features.binary import evolve_code
from faceveil.features.extractor import Extractor
from faceveil.features.pca import fit_eigenfaces

if TYPE_CHECKING:
    from faceveil.core.params import Params

FITTED = ("pca", "binary")  # every other feature type is an embedding, which is only brought to unit length
USUAL_PCA_SIZE = 100


def needs_fitting(params: Params) -> bool:
    return any(name in FITTED for name in params.features)


def fit_extractors(inputs: Array, people: Array, params: Params, rng: Generator) -> dict[str, Extractor]:
    """Return an extractor for each of `params.features`.

    Args:
        inputs: the N samples that may be fitted on, as N x height x width pictures or N x n embeddings.
        people: the number of the person in each of the N samples.
        params: the feature types and their sizes.
        rng: the randomness of the genetic algorithm.
    """
    scaled = params.scale_features
    extractors = dict.fromkeys(params.features, Extractor(np.zeros(1), None, Space("real", scaled)))
    if not needs_fitting(params):
        return extractors
    eigenfaces = fit_eigenfaces(inputs, params.pca_size or USUAL_PCA_SIZE)
    if "pca" in extractors:
        extractors["pca"] = eigenfaces.extractor(whitening=params.pca_whitening, scaled=scaled)
    if "binary" in extractors:
        extractors["binary"] = evolve_code(
            eigenfaces,
            inputs,
            people,
            bits=params.binary_size,
            generations=params.ga_generations,
            rng=rng,
            scaled=scaled,
        ).extractor
    return extractors
