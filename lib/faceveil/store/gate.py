"""The gate refuses embeddings that say too little about a face to be matched.

A face model gives much the same embedding to everything that it cannot recognise, so two unusable photos of different
people match. Vectors of another model match each other for the same reason. The gate looks only at an embedding's
direction, so it treats a photo and its vector alike.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.store.known_models import FEATURES, FOLDER, load_whitening

# A gate reaches this many times as far as 99% of other people's embeddings do.
REACH_MARGIN = 2
# This is the reach of a gate that knows only the centre. The furthest faces of LFW lie at 1.8.
ROUND_REACH = 3
# This share of the mean variance is added to every axis, since a few people do not fill all the axes.
EVEN_SHARE = 0.1
# An embedding is another model's if its cosine with that model's average is this many standard deviations above the
# usual cosine. No face gets that far by chance.
FOREIGN_DEVIATIONS = 6


@dataclass(frozen=True)
class Gate:
    """A test of embeddings. Each method takes N x values embeddings, at any scale, and gives N answers.

    Args:
        centre: The mean of ordinary embeddings at unit length (values).
        whitening: The matrix that whitens ordinary embeddings (values x axes).
        reach: The greatest `spread` that passes.
        damages: The direction in which each way of spoiling a photo moves its whitened embedding (axes x ways).
        lean_limit: The greatest `lean` that passes.
    """

    centre: Array
    whitening: Array
    reach: float
    damages: Array = field(default_factory=lambda: np.empty((0, 0)))
    lean_limit: float = np.inf

    def refuses(self, embeddings: Array) -> Array:
        """Return whether each embedding is refused, either as another model's or as that of a spoilt photo."""
        is_refused = self.is_foreign(embeddings)
        if self.damages.size:
            is_refused |= self.lean(embeddings) > self.lean_limit
        return is_refused

    def is_foreign(self, embeddings: Array) -> Array:
        """Return whether each embedding lies far outside the ordinary ones, or points where another model's do."""
        averages = _averages_of_other_models(len(self.centre))
        usual_cosines = self.centre @ averages
        limits = usual_cosines + FOREIGN_DEVIATIONS / np.sqrt(len(self.centre))
        is_like_another_model = (unit(embeddings) @ averages > limits).any(axis=1)
        return is_like_another_model | (self.spread(embeddings) > self.reach)

    def spread(self, embeddings: Array) -> Array:
        """Return the squared distance from the centre, in units that make it about 1 for an ordinary embedding."""
        return (self.whitened(embeddings) ** 2).mean(axis=1)

    def lean(self, embeddings: Array) -> Array:
        """Return how far each embedding points in the directions in which spoilt photos do.

        This is a soft maximum over the damages, so that a new kind, which resembles several of them a little, counts.
        """
        return np.log(np.exp(unit(self.whitened(embeddings)) @ self.damages).mean(axis=1))

    def whitened(self, embeddings: Array) -> Array:
        """Return the embeddings at unit length, centred and whitened, as N x axes."""
        return (unit(embeddings) - self.centre) @ self.whitening


@cache
def known_gate(features: str) -> Gate | None:
    """Load the gate that comes with a face model.

    Args:
        features: The name of a feature type.

    Returns:
        The gate of "sface" or of "dlib", or None for any other feature type.
    """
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
    """Fit a gate for an unknown model on two thirds of the people, and set its reach on the other third.

    Args:
        embeddings: Ordinary embeddings of that model, as N x values.
        people: The person whom each of the N embeddings shows.

    Returns:
        A gate that refuses embeddings which are unlike these. It knows nothing of spoilt photos.
    """
    from faceveil.core.covariance import principal_axes

    order = np.argsort(people, kind="stable")
    faces = unit(embeddings[order].astype(float))
    person_numbers = np.unique_inverse(people[order]).inverse_indices
    is_held_out = person_numbers % 3 == 0
    fitted_faces = faces[~is_held_out]
    centre = fitted_faces.mean(axis=0)
    axes, variances = principal_axes(fitted_faces)
    whitening = (axes / np.sqrt(variances + EVEN_SHARE * variances.mean())).astype(np.float32)
    spreads = Gate(centre, whitening, np.inf).spread(faces[is_held_out])
    return Gate(centre, whitening, REACH_MARGIN * float(np.quantile(spreads, 0.99)))


def round_gate(centre: Array) -> Gate:
    """Return a gate for embeddings of which only the mean at unit length is known."""
    variance = (1 - centre @ centre) / len(centre)
    return Gate(centre, np.eye(len(centre)) / np.sqrt(variance), ROUND_REACH)


@cache
def _averages_of_other_models(length: int) -> Array:
    """Return the average embedding of each other model that has this length, at unit length, as values x models."""
    averages = [np.ones(length)]  # This stands for all models whose values are never negative.
    dlib_average = load_whitening("dlib")["centre"]
    if len(dlib_average) == length:
        averages.append(dlib_average)
    return unit(np.array(averages)).T
