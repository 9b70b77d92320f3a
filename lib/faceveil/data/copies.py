"""Find copies: a sample that is there twice, a photo that was saved again, or the next frame of a burst.

An enrolled photo that comes back as a probe flatters every rate, and a store cannot keep the rates that it promises
for a person who enrolls from copies.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceveil.core.arrays import Array, blocks, seeded, unit

if TYPE_CHECKING:
    from PIL.Image import Image

NEIGHBOURS = 3  # A sample is compared with this many of the nearest earlier ones.

# Pictures are first compared by the cosine distance between coarse sketches, which is quick. Those that are close are
# then lined up. They are copies if what is left, in units of their contrast, is under two limits: one for the average,
# and one for the worst spot. The closest two photos of ORL, which are distinct, leave 0.067 and 0.28.
SMALLEST_SIDE = 32
SKETCH_SIDE = 10
BURST_SKETCH = 0.06
BURST_RESIDUE = (0.05, 0.2)
RESAVED_SKETCH = 0.001
RESAVED_RESIDUE = (0.05, 0.1)
UNMOVED_SKETCH = 0.005

# Vectors are copies if their cosine distance is under a share of what is usual for one person, or for two.
SHORTEST_VECTOR = 32  # In fewer dimensions, distinct samples come close by chance.
SHARE_OF_GENUINE = 0.05
SHARE_OF_IMPOSTOR = 0.002
USUAL_IMPOSTOR = 0.5  # This distance is assumed where only one person is known.


def copies_among(samples: Sequence[Image] | Array) -> Array:
    """Find the copies among one person's samples.

    Args:
        samples: N photos, or N x n vectors. Give photos where there are any, because a burst shows far more clearly
            in pixels than in embeddings.

    Returns:
        For each of the N samples, the index of the earlier one that it repeats, or -1.
    """
    if not isinstance(samples, np.ndarray):
        from faceveil.data.images import fitted, small_grey

        greys = [small_grey(image) for image in samples]
        samples = np.stack([fitted(grey, greys[0].size) for grey in greys])
    originals = find_originals(samples, np.zeros(len(samples), int), contents=samples)
    return np.where(originals == np.arange(len(samples)), -1, originals)


def find_originals(values: Array, people: Array, contents: Array) -> Array:
    """Return for each sample the index of the first one that it repeats, or its own index if it is no copy.

    Args:
        values: N x H x W grey pictures, or N x n vectors.
        people: a number for the person in each sample.
        contents: N things that are equal only for exact copies, such as hashes.
    """
    _, firsts, kinds = np.unique(contents, axis=0, return_index=True, return_inverse=True)
    distinct = np.sort(firsts)
    originals = np.arange(len(values))
    find_near_copies = _near_pictures if values.ndim == 3 else _near_vectors
    for later, earlier in find_near_copies(values[distinct], people[distinct]):
        if originals[distinct[later]] == distinct[later]:
            originals[distinct[later]] = distinct[earlier]
    for row in distinct:  # A copy of a copy gets the first of them all.
        originals[row] = originals[originals[row]]
    return originals[firsts[kinds]]


def usual_distances(vectors: Array, people: Array) -> tuple[float, float]:
    """Return the usual cosine distance between two vectors of one person, and between vectors of two people.

    The first is an upper quartile, so that it stands even if most samples are copies.

    Args:
        vectors: N x n embeddings.
        people: a number for the person in each of them.
    """
    order = np.lexsort((seeded("pairs of one person").random(len(people)), people))
    pairs = seeded("some of them").permutation(np.flatnonzero(np.diff(people[order]) == 0))[:2000]
    distances = 1 - np.vecdot(unit(vectors[order[pairs]]), unit(vectors[order[pairs + 1]]))
    genuine = np.quantile(distances, 0.75) if len(pairs) else 0
    one_of_each = unit(vectors[np.unique(people, return_index=True)[1][:2000]])
    impostor = one_of_each.var(axis=0, ddof=1).sum() if len(one_of_each) > 1 else USUAL_IMPOSTOR
    return float(genuine), float(impostor)


def _near_vectors(vectors: Array, people: Array) -> Iterator[tuple[int, int]]:
    """Yield the index of each vector that nearly equals an earlier one of the same person, with that one's index."""
    if len(vectors) > 1 and vectors.shape[1] >= SHORTEST_VECTOR:
        genuine, impostor = usual_distances(vectors, people)
        limit = max(SHARE_OF_GENUINE * genuine, SHARE_OF_IMPOSTOR * impostor)
        yield from _close_pairs(vectors, people, limit)


def _near_pictures(pictures: Array, people: Array) -> Iterator[tuple[int, int]]:
    """Yield the index of each picture that nearly equals an earlier one, with that one's index.

    Bursts are looked for within each person. A photo that was saved again may also be filed under another person.
    """
    if len(pictures) < 2 or min(pictures.shape[1:]) < SMALLEST_SIDE:
        return
    sketches = np.array([_sketch(picture) for picture in pictures])
    searches = [(people, BURST_SKETCH, BURST_RESIDUE), (np.zeros_like(people), RESAVED_SKETCH, RESAVED_RESIDUE)]
    for owners, sketch_limit, residue_limits in searches:
        for later, earlier in _close_pairs(sketches, owners, sketch_limit):
            # The first test settles most pairs, at a tenth of the cost of the second.
            is_only_moved = _beyond_a_move(sketches[later], sketches[earlier]) <= UNMOVED_SKETCH
            if is_only_moved and np.less(_residue(pictures[later], pictures[earlier]), residue_limits).all():
                yield later, earlier


def _close_pairs(vectors: Array, owners: Array, limit: float) -> Iterator[tuple[int, int]]:
    """Yield each vector's index with those of its owner's nearest earlier vectors within this cosine distance."""
    order = np.argsort(owners, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        if len(rows) == 1:  # Most people of a large set have one sample, so this saves much time.
            continue
        points = unit(vectors[rows])
        for block in blocks(len(rows), 4 * len(rows)):
            cosines = points[block] @ points[: block.stop].T
            is_close = np.tril(cosines > 1 - limit, block.start - 1)
            for later in np.flatnonzero(is_close.any(axis=1)):
                close = np.flatnonzero(is_close[later])
                for earlier in close[np.argsort(-cosines[later, close])[:NEIGHBOURS]]:
                    yield rows[block][later], rows[earlier]


def _sketch(picture: Array) -> Array:
    """Return a picture as a small, blurred thumbnail, flattened to a unit vector."""
    import cv2

    small = cv2.resize(picture.astype(np.float32), (SKETCH_SIDE, SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    sketch = cv2.GaussianBlur(small, (3, 3), 0.6).ravel()
    return unit(sketch - sketch.mean())


def _beyond_a_move(sketch: Array, other: Array) -> float:
    """Return the part of the cosine distance between two sketches that no small shift or turn explains."""
    between = (sketch + other).reshape(SKETCH_SIDE, SKETCH_SIDE)
    down = between[2:, 1:-1] - between[:-2, 1:-1]
    across = between[1:-1, 2:] - between[1:-1, :-2]
    steps = np.arange(SKETCH_SIDE - 2)
    turn = down * steps - across * steps[:, None]
    changes = np.stack([down, across, turn, between[1:-1, 1:-1], np.ones_like(down)]).reshape(5, -1).T
    difference = (sketch - other).reshape(between.shape)[1:-1, 1:-1].ravel()
    return float(np.sum((difference - changes @ np.linalg.lstsq(changes, difference)[0]) ** 2) / 2)


def _residue(first: Array, second: Array) -> tuple[float, float]:
    """Return how two grey pictures differ once shift, turn and exposure are undone: on average, and at the worst spot.

    The worst spot keeps a small face that has moved from being lost in a background that has not.
    """
    import cv2

    first, second = (cv2.pyrDown(picture.astype(np.float32)) for picture in (first, second))
    motion = np.eye(2, 3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 8, 1e-3)
    try:
        cv2.findTransformECC(first, second, motion, cv2.MOTION_EUCLIDEAN, stop)
    except cv2.error:  # The pictures cannot be lined up.
        return np.inf, np.inf
    moved = cv2.warpAffine(second, motion, first.shape[::-1], flags=cv2.INTER_CUBIC + cv2.WARP_INVERSE_MAP)
    middles = [cv2.GaussianBlur(picture, (3, 3), 0)[5:-5, 5:-5] for picture in (first, moved)]
    levels = [(middle - middle.mean()) / max(middle.std(), 1e-6) for middle in middles]
    squares = (levels[0] - levels[1]) ** 2
    return float(np.sqrt(squares.mean())), float(np.sqrt(cv2.blur(squares, (3, 3)).max()))
