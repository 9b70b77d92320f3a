"""Whether one person's samples show two people. A record made from them would accept both."""

import numpy as np

from faceveil.core.arrays import Array, unit
from faceveil.store.errors import BadSample
from faceveil.store.known_models import FEATURES, load_whitening
from faceveil.store.system import System

# Cosines of whitened embeddings, chosen on every second person of LFW. tests/store/test_mixture.py measures the others.
APART = 0.2  # the two sides' means are less alike than this
TOGETHER = 0.3  # and on each side a sample is, on average, more like its nearest than this, which noise is not
SMALLEST_SIDE = 2  # a single odd sample is as likely to be a poor photo
MOST_SAMPLES = 500  # that are looked at, since the work grows with their square


def refuse_two_people(system: System, inputs: Array, labels: list[str]) -> None:
    """Only for the face models that the limits were measured on. Format 1 does not say which model it has."""
    if system.features not in FEATURES or not system.model_identity:
        return
    rows = np.arange(0, len(inputs), -(-len(inputs) // MOST_SAMPLES))
    if sides := two_people(system.features, inputs[rows]):
        one, other = (_listed([labels[row] for row in rows[side]]) for side in sides)
        raise BadSample(f"the samples show two people, one in {one} and another in {other}: give one person's only")


def two_people(features: str, embeddings: Array) -> list[Array]:
    """The rows of each, or nothing. The preset's whitening makes the limits hold whatever the store's scheme."""
    fitted = load_whitening(features)
    return _two_sides(unit((unit(embeddings) - fitted["centre"]) @ fitted["whitening"]))


def _two_sides(faces: Array) -> list[Array]:
    """Each face, with those most like it, is tried against the rest."""
    if len(faces) < 2 * SMALLEST_SIDE:
        return []
    alike, total = faces @ faces.T, faces.sum(0)
    sizes = np.arange(SMALLEST_SIDE, len(faces) - SMALLEST_SIDE + 1)
    orders, between = np.argsort(-alike), []
    for order in orders:
        sums = faces[order].cumsum(0)[sizes - 1]
        between.append((unit(sums) * unit(total - sums)).sum(1))
    best, cut = divmod(int(np.argmin(between)), len(sizes))
    sides = [np.sort(side) for side in np.split(orders[best], [sizes[cut]])]
    np.fill_diagonal(alike, -1)
    together = min(alike[np.ix_(side, side)].max(1).mean() for side in sides)
    return sorted(sides, key=min) if between[best][cut] < APART and together > TOGETHER else []


def _listed(labels: list[str]) -> str:
    return ", ".join(labels[:5]) + (f" (and {len(labels) - 5} more)" if len(labels) > 5 else "")
