"""Which embeddings say too little about a face to be matched.

A face model gives much the same embedding to everything that it cannot recognise, so two unusable photos of different
people match. Vectors of another model match each other for the same reason. The gate looks only at an embedding's
direction, so it treats a photo and its vector alike.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.store.known_models import FEATURES, FOLDER, load_whitening

REACH_MARGIN = 2  # a gate reaches this many times as far as 99% of other people's embeddings do
ROUND_REACH = 3  # where only the centre is known: the furthest faces of LFW lie at 1.8
EVEN_SHARE = 0.1  # of the mean variance is added to every axis, since a few people do not fill them all
FOREIGN_DEVIATIONS = 6  # from its usual cosine with another model's average, which no face reaches by chance


@dataclass(frozen=True)
class Gate:
    """The methods take N x values embeddings of any length, and return one answer for each."""

    centre: Array  # values: the mean of ordinary embeddings at unit length
    whitening: Array  # values x axes
    reach: float  # the greatest `spread` that passes
    damages: Array = field(default_factory=lambda: np.empty((0, 0)))  # axes x the ways in which photos were spoilt
    lean_limit: float = np.inf  # the greatest `lean` that passes

    def refuses(self, embeddings: Array) -> Array:
        return self.is_foreign(embeddings) | self.is_spoilt(embeddings)

    def is_foreign(self, embeddings: Array) -> Array:
        """Whether each lies far outside the ordinary embeddings, or points where another model's do."""
        averages = _averages_of_other_models(len(self.centre))
        usual_cosines = self.centre @ averages
        limits = usual_cosines + FOREIGN_DEVIATIONS / np.sqrt(len(self.centre))
        is_like_another_model = (unit(embeddings) @ averages > limits).any(axis=1)
        return is_like_another_model | (self.spread(embeddings) > self.reach)

    def is_spoilt(self, embeddings: Array) -> Array:
        if not self.damages.size:
            return np.zeros(len(embeddings), bool)
        return self.lean(embeddings) > self.lean_limit

    def spread(self, embeddings: Array) -> Array:
        """The squared distance from the centre, in units that make it about 1 for an ordinary embedding."""
        return (self.whitened(embeddings) ** 2).mean(axis=1)

    def lean(self, embeddings: Array) -> Array:
        """How far each points where spoilt photos do.

        This is a soft maximum over the damages, so that a new kind, which resembles several of them a little, counts.
        """
        return np.log(np.exp(unit(self.whitened(embeddings)) @ self.damages).mean(axis=1))

    def whitened(self, embeddings: Array) -> Array:
        return (unit(embeddings) - self.centre) @ self.whitening


@cache
def known_gate(features: str) -> Gate | None:
    """Return the gate that comes with a face model, or None for any other feature type."""
    if features not in FEATURES:
        return None
    with np.load(FOLDER / f"{features}-gate.npz") as fitted:
        return Gate(
            **load_whitening(features),
            reach=float(fitted["reach"]),
            damages=fitted["damages"].astype(float),
            lean_limit=float(fitted["lean_limit"]),
        )


def fit_gate(embeddings: Array, people: Array) -> Gate:
    """Fit a gate on N x values embeddings of two thirds of the N `people`, and set its reach on the other third."""
    from faceveil.core.covariance import principal_axes

    order = np.argsort(people, kind="stable")
    faces = unit(embeddings[order].astype(float))
    is_held_out = np.unique(people[order], return_inverse=True)[1] % 3 == 0
    centre = faces[~is_held_out].mean(axis=0)
    axes, variances = principal_axes(faces[~is_held_out])
    whitening = (axes / np.sqrt(variances + EVEN_SHARE * variances.mean())).astype(np.float32)
    spreads = Gate(centre, whitening, np.inf).spread(faces[is_held_out])
    return Gate(centre, whitening, REACH_MARGIN * float(np.quantile(spreads, 0.99)))


def round_gate(centre: Array) -> Gate:
    """Return a gate for embeddings of which only the mean at unit length is known."""
    variance = (1 - centre @ centre) / len(centre)
    return Gate(centre, np.eye(len(centre)) / np.sqrt(variance), ROUND_REACH)


@cache
def _averages_of_other_models(length: int) -> Array:
    """Values x models, at unit length. The first stands for all models whose values are never negative."""
    averages = [np.ones(length)]
    dlib_average = load_whitening("dlib")["centre"]
    if len(dlib_average) == length:
        averages.append(dlib_average)
    return unit(np.array(averages)).T
