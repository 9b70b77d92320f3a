"""Fuse several traits into one feature vector: centre each, scale it to unit length, weight it, and join them."""

from collections.abc import Iterable, Mapping

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.space import Space, Trait

# Zeros fill a fused vector up to a multiple of this, since the paper's scheme has a shape only for each divisor.
ROUND_LENGTH = 8


def fused_length(lengths: Iterable[int]) -> int:
    """Return the length of the vector that fuses traits of these lengths."""
    total = sum(lengths)
    return total + -total % ROUND_LENGTH


def lay_out(lengths: Mapping[str, int], weights: Iterable[float]) -> tuple[Trait, ...]:
    """Return the place of each trait in a fused vector, from each trait's length by its name, and their weights."""
    traits = []
    start = 0
    for (name, length), weight in zip(lengths.items(), weights, strict=True):
        traits.append(Trait(name, slice(start, start + length), float(weight)))
        start += length
    return tuple(traits)


def fuse(vectors: list[Array], fit_rows: Array, traits: tuple[Trait, ...]) -> Array:
    """Return samples x features of fused vectors.

    Args:
        vectors: samples x features for each trait. Row i of each is one sample.
        fit_rows: the samples whose mean is each trait's centre.
        traits: the place and the weight of each trait.
    """
    length = fused_length(of_trait.shape[1] for of_trait in vectors)
    joined = np.zeros((len(vectors[0]), length), np.float32)
    for trait, of_trait in zip(traits, vectors, strict=True):
        joined[:, trait.columns] = of_trait - of_trait[fit_rows].mean(0)
    return Space("real", traits=traits).at_length(joined)
