"""Choose the weights of fused traits in a split's rehearsals, on samples that nothing was fitted on."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import nnls

from faceveil.core.arrays import Array, Arrays, unit
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected

if TYPE_CHECKING:
    from faceveil.benchmark.study import Features

SIGNIFICANT = 3  # A trait gets a weight only if it tells people apart by so many standard errors.


def choose_weights(splits: Iterable[Split], traits: Collection[Features]) -> Arrays:
    """Return the weight of each trait, by the key of each split. A rehearsal gets the weights of its split.

    The weights are equal where the people are too few for a rehearsal.
    """
    weights: Arrays = {}
    for split in splits:
        chosen = np.full(len(traits), 1 / len(traits))
        if split.rehearsals:
            # The comparisons are the same for each trait, and in the same order.
            scores = [Scores.pooled([_scores(trait, rehearsal) for rehearsal in split.rehearsals]) for trait in traits]
            genuine = np.column_stack([of_trait.genuine**2 for of_trait in scores])
            impostor = np.column_stack([of_trait.impostor**2 for of_trait in scores])
            chosen = discriminant(genuine, impostor)
        weights |= {part.key: chosen for part in (split, *split.rehearsals)}
    return weights


def _scores(trait: Features, rehearsal: Split) -> Scores:
    """Return the distances in one trait, centred and scaled as in a fused vector."""
    vectors = trait.of(rehearsal)
    centred = unit(vectors - vectors[rehearsal.fit_rows].mean(0))
    return score(Unprotected(), replace(rehearsal.evaluation, vectors=centred))


def discriminant(genuine: Array, impostor: Array) -> Array:
    """Return the weight of each trait. The weights are at least 0, and add up to 1.

    A fused squared distance is the weighted sum of the traits' squared distances. So the weights that set impostors
    furthest apart from owners are Fisher's linear discriminant. Where the comparisons cannot tell, all are equal.

    Args:
        genuine: comparisons x traits, the squared distances of owners' probes in each trait.
        impostor: the same for impostors' probes.
    """
    count = genuine.shape[1]
    if min(len(genuine), len(impostor)) < 2:
        return np.full(count, 1 / count)
    gaps = impostor.mean(0) - genuine.mean(0)
    # However small its weight, a trait can be read from an inverted record. So one that adds nothing must get none.
    is_useful = gaps > SIGNIFICANT * np.sqrt(genuine.var(0) / len(genuine) + impostor.var(0) / len(impostor))
    if not is_useful.any():
        return np.full(count, 1 / count)

    scatter = np.cov(genuine.T) + np.cov(impostor.T) + 1e-9 * np.eye(count)
    root = np.linalg.cholesky(scatter[np.ix_(is_useful, is_useful)])
    weights = np.zeros(count)
    weights[is_useful], _ = nnls(root.T, np.linalg.solve(root, gaps[is_useful]))
    return weights / weights.sum()
