"""Fit the extractors of one split."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.core.space import Space
from faceveil.features.binary import Evolution, evolve_code
from faceveil.features.extractor import Extractor
from faceveil.features.pca import Eigenfaces, fit_eigenfaces

FITTED = ("pca", "binary")  # every other feature type is an embedding, which is only brought to unit length


@dataclass(frozen=True)
class FeatureSettings:
    """docs/parameters.md explains each."""

    features: tuple[str, ...]
    pca_size: int = 100
    pca_whitening: float = 0.25
    binary_size: int = 200
    ga_generations: int = 20
    scale_features: bool = True

    @property
    def needs_fitting(self) -> bool:
        return any(name in FITTED for name in self.features)


class Fitted(NamedTuple):
    extractors: dict[str, Extractor]
    eigenfaces: Eigenfaces | None
    evolution: Evolution | None


def fit_extractors(inputs: Array, people: Array, settings: FeatureSettings, rng: Generator) -> Fitted:
    """From the samples that may be fitted on (pictures or embeddings), and the person in each."""
    scaled = settings.scale_features
    extractors = dict.fromkeys(settings.features, Extractor(np.zeros(1), None, Space("real", scaled)))
    if not settings.needs_fitting:
        return Fitted(extractors, None, None)
    eigenfaces, evolution = fit_eigenfaces(inputs, settings.pca_size), None
    if "pca" in extractors:
        extractors["pca"] = eigenfaces.extractor(whitening=settings.pca_whitening, scaled=scaled)
    if "binary" in extractors:
        bits, generations = settings.binary_size, settings.ga_generations
        evolution = evolve_code(eigenfaces, inputs, people, bits=bits, generations=generations, rng=rng, scaled=scaled)
        extractors["binary"] = evolution.extractor
    return Fitted(extractors, eigenfaces, evolution)
