"""Near-copies: a photo that was saved again, or the next frame of a burst.

An enrolled photo that comes back as a probe flatters every rate, and the store cannot keep what they promise.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from faceveil.core.arrays import Array, blocks, seeded, unit

if TYPE_CHECKING:
    from PIL.Image import Image

NEIGHBOURS = 3  # the nearest earlier samples that each is compared with

# Pictures: cosine distances between coarse sketches choose the pairs that are then compared closely.
SMALLEST_SIDE = 32
SKETCH_SIDE = 10
BURST_SKETCH, UNMOVED_SKETCH, RESAVED_SKETCH = 0.06, 0.005, 0.001
# What may be left after lining two up, in units of their contrast: on average, and where they differ most.
# The closest two photos of ORL, which are distinct, leave 0.067 and 0.28.
BURST_RESIDUE, RESAVED_RESIDUE = (0.05, 0.2), (0.05, 0.1)

# Vectors: cosine distances, as shares of what is usual for one person and for two.
SHORTEST_VECTOR = 32  # in fewer dimensions, distinct samples come close by chance
SHARE_OF_GENUINE, SHARE_OF_IMPOSTOR = 0.05, 0.002
USUAL_IMPOSTOR = 0.5  # assumed where only one person is known


def copies_among(samples: Sequence[Image] | Array) -> Array:
    """For each of one person's N photos, or N x n vectors, the index of the earlier one that it repeats, or -1.

    Give photos where there are any: a burst shows far more clearly in pixels than in embeddings.
    """
    if isinstance(samples, np.ndarray):
        values = samples
    else:
        from faceveil.data.images import fitted, small_grey

        greys = [small_grey(image) for image in samples]
        values = np.stack([fitted(grey, greys[0].size) for grey in greys])
    _, firsts, kinds = np.unique(values, axis=0, return_index=True, return_inverse=True)
    repeats = firsts[kinds] != np.arange(len(values))
    near = near_copies(values, np.zeros(len(values), int))
    return np.where(repeats & (near < 0), firsts[kinds], near)


def near_copies(values: Array, people: Array) -> Array:
    """For each of N pictures (N x H x W) or vectors (N x n), the first sample of which it is a near-copy, or -1.

    Vectors are compared within each person. A picture may also turn out to be another person's, saved again.
    """
    originals = np.full(len(values), -1)
    if len(values) < 2 or min(values.shape[1:]) < (SMALLEST_SIDE if values.ndim == 3 else SHORTEST_VECTOR):
        return originals

    def mark(rows: Array, points: Array, limit: float, confirm: Callable[[int, int], bool]) -> None:
        for later, earlier in _close_pairs(points, limit):
            row, other = rows[later], rows[earlier]
            if originals[row] < 0 and confirm(row, other):
                originals[row] = other

    order = np.argsort(people, kind="stable")
    by_person = [rows for rows in np.split(order, np.flatnonzero(np.diff(people[order])) + 1) if len(rows) > 1]
    if values.ndim == 2:
        limit = _vector_limit(values, people)
        for rows in by_person:
            mark(rows, unit(values[rows]), limit, lambda *_: True)
    else:
        sketches = np.array([_sketch(picture) for picture in values])

        def alike(limits: tuple[float, float], row: int, other: int) -> bool:
            if _beyond_a_move(sketches[row], sketches[other]) > UNMOVED_SKETCH:
                return False  # as most pairs are, at a tenth of the cost
            return bool(np.less(residue(values[row], values[other]), limits).all())

        for rows in by_person:
            mark(rows, sketches[rows], BURST_SKETCH, partial(alike, BURST_RESIDUE))
        mark(np.arange(len(values)), sketches, RESAVED_SKETCH, partial(alike, RESAVED_RESIDUE))
    for row in np.flatnonzero(originals >= 0):  # a copy of a copy
        if originals[originals[row]] >= 0:
            originals[row] = originals[originals[row]]
    return originals


def usual_distances(vectors: Array, people: Array) -> tuple[float, float]:
    """The cosine distance between N x n vectors of one person, and of two.

    The first is the upper quartile, so that it stands even if most samples are copies.
    """
    order = np.lexsort((seeded("pairs of one person").random(len(people)), people))
    pairs = seeded("some of them").permutation(np.flatnonzero(np.diff(people[order]) == 0))[:2000]
    genuine = 1 - np.vecdot(unit(vectors[order[pairs]]), unit(vectors[order[pairs + 1]]))
    firsts = unit(vectors[np.unique(people, return_index=True)[1][:2000]])
    impostor = firsts.var(axis=0, ddof=1).sum() if len(firsts) > 1 else USUAL_IMPOSTOR
    return float(np.quantile(genuine, 0.75)) if len(pairs) else 0.0, float(impostor)


def _vector_limit(vectors: Array, people: Array) -> float:
    genuine, impostor = usual_distances(vectors, people)
    return max(SHARE_OF_GENUINE * genuine, SHARE_OF_IMPOSTOR * impostor)


def _close_pairs(points: Array, limit: float) -> Iterator[tuple[int, int]]:
    """Each unit vector with its nearest earlier ones within this cosine distance, the nearest first."""
    for part in blocks(len(points), 4 * len(points), max(2**22, points.nbytes)):
        cosines = points[part] @ points[: part.stop].T
        cosines[:, part] = np.tril(cosines[:, part] + 2, -1) - 2
        for row in np.flatnonzero(cosines.max(axis=1) > 1 - limit):
            close = np.flatnonzero(cosines[row] > 1 - limit)
            for earlier in close[np.argsort(-cosines[row, close])[:NEIGHBOURS]]:
                yield part.start + row, earlier


def _sketch(picture: Array) -> Array:
    import cv2

    small = cv2.resize(picture.astype(np.float32), (SKETCH_SIDE, SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    sketch = cv2.GaussianBlur(small, (3, 3), 0.6).ravel()
    return unit(sketch - sketch.mean())


def _beyond_a_move(sketch: Array, other: Array) -> float:
    """The part of the cosine distance between two sketches that no small shift or turn explains."""
    between = (sketch + other).reshape(SKETCH_SIDE, SKETCH_SIDE)
    down, across = between[2:, 1:-1] - between[:-2, 1:-1], between[1:-1, 2:] - between[1:-1, :-2]
    steps = np.arange(SKETCH_SIDE - 2)
    turn = down * steps - across * steps[:, None]
    changes = np.stack([down, across, turn, between[1:-1, 1:-1], np.ones_like(down)]).reshape(5, -1).T
    difference = (sketch - other).reshape(between.shape)[1:-1, 1:-1].ravel()
    return float(np.sum((difference - changes @ np.linalg.lstsq(changes, difference)[0]) ** 2) / 2)


def residue(first: Array, second: Array) -> tuple[float, float]:
    """How two grey pictures differ once shift, turn and exposure are undone: on average, and in the worst spot.

    The worst spot keeps a small face that has moved from being lost in a background that has not.
    """
    import cv2

    first, second = (cv2.pyrDown(picture.astype(np.float32)) for picture in (first, second))
    motion, stop = np.eye(2, 3, dtype=np.float32), (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 8, 1e-3)
    try:
        cv2.findTransformECC(first, second, motion, cv2.MOTION_EUCLIDEAN, stop)
    except cv2.error:  # they cannot be lined up
        return np.inf, np.inf
    moved = cv2.warpAffine(second, motion, first.shape[::-1], flags=cv2.INTER_CUBIC + cv2.WARP_INVERSE_MAP)
    middles = [cv2.GaussianBlur(picture, (3, 3), 0)[5:-5, 5:-5] for picture in (first, moved)]
    levels = [(middle - middle.mean()) / max(middle.std(), 1e-6) for middle in middles]
    squares = (levels[0] - levels[1]) ** 2
    return float(np.sqrt(squares.mean())), float(np.sqrt(cv2.blur(squares, (3, 3)).max()))
