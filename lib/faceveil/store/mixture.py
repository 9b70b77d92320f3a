"""Notice when the samples for one record show two people. A record that was made from them would accept both."""

import math

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.store.errors import BadSample
from faceveil.store.known_models import FEATURES, load_whitening
from faceveil.store.system import System

# The two limits are cosines of whitened embeddings. They were chosen on every second person of LFW, and
# tests/store/test_mixture.py measures them on the others.
APART = 0.2  # The means of two people's samples are less alike than this.
TOGETHER = 0.3  # On average, a person's sample is more like their nearest other sample than this. Noise is not.
SMALLEST_SIDE = 2  # A single odd sample is as likely to be a poor photo as another person.
MOST_SAMPLES = 500  # No more samples than this are looked at, since the work grows with the square of their number.


def refuse_two_people(system: System, inputs: Array, titles: list[str]) -> None:
    """Raise `BadSample` if the N x values inputs show two people. The message calls the inputs by their N `titles`."""
    # The limits hold only for the models that they were measured on, and format 1 does not say which model it has.
    if system.features not in FEATURES or not system.model_identity:
        return
    step = math.ceil(len(inputs) / MOST_SAMPLES)
    if sides := two_people(system.features, inputs[::step]):
        one, other = (_listed([titles[row * step] for row in side]) for side in sides)
        raise BadSample(f"the samples show two people, one in {one} and another in {other}: give one person's only")


def two_people(features: str, embeddings: Array) -> list[Array]:
    """Return the rows of each person if the N x values embeddings clearly show two people, and otherwise []."""
    if len(embeddings) < 2 * SMALLEST_SIDE:
        return []
    # The model's own whitening makes the limits hold whatever the store's scheme is.
    fitted = load_whitening(features)
    faces = unit((unit(embeddings) - fitted["centre"]) @ fitted["whitening"])
    cosines = faces @ faces.T

    # Each face, together with those most like it, is tried as one side, against all the rest as the other.
    rankings = np.argsort(-cosines)
    sizes = np.arange(SMALLEST_SIDE, len(faces) - SMALLEST_SIDE + 1)
    total = faces.sum(0)
    between_sides = []
    for ranking in rankings:
        sums = faces[ranking].cumsum(0)[sizes - 1]
        between_sides.append((unit(sums) * unit(total - sums)).sum(1))
    best_face, best_size = divmod(np.argmin(between_sides), len(sizes))
    sides = [np.sort(side) for side in np.split(rankings[best_face], [sizes[best_size]])]

    np.fill_diagonal(cosines, -1)  # A face must not count as its own nearest.
    within_sides = min(cosines[np.ix_(side, side)].max(1).mean() for side in sides)
    if np.min(between_sides) < APART and within_sides > TOGETHER:
        return sorted(sides, key=min)
    return []


def _listed(titles: list[str]) -> str:
    first_five = ", ".join(titles[:5])
    return f"{first_five} (and {len(titles) - 5} more)" if len(titles) > 5 else first_five
