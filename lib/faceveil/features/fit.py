"""Fit the extractors of one split."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.space import Space
from faceveil.features.binary import Evolution, evolve_code
from faceveil.features.extractor import Extractor
from faceveil.features.pca import Eigenfaces, fit_eigenfaces
from faceveil.workbook.params import FeatureParams


class Fitted(NamedTuple):
    extractors: dict[str, Extractor]
    eigenfaces: Eigenfaces | None
    evolution: Evolution | None


def fit_extractors(inputs: Array, people: Array, params: FeatureParams, rng: Generator) -> Fitted:
    """From the samples that may be fitted on. Embeddings need no fitting: they are only brought to unit length."""
    wanted, scaled = params.features or [], params.scale_features
    extractors = dict.fromkeys(wanted, Extractor(np.zeros(1), None, Space("real", scaled)))
    eigenfaces = evolution = None
    if params.pca_size and {"pca", "binary"} & set(wanted):
        eigenfaces = fit_eigenfaces(inputs, params.pca_size)
        if "pca" in wanted:
            extractors["pca"] = eigenfaces.extractor(whitening=params.pca_whitening, scaled=scaled)
        if "binary" in wanted:
            evolution = evolve_code(
                eigenfaces,
                inputs,
                people,
                bits=params.binary_size,
                generations=params.ga_generations,
                rng=rng,
                scaled=scaled,
            )
            extractors["binary"] = evolution.evolved
    return Fitted({str(name): extractor for name, extractor in extractors.items()}, eigenfaces, evolution)
