"""Find the face that a photo is of, with any detector.

A detector's time grows with the number of pixels, and it misses faces below some size. So the photo is first searched
at a small scale, and then at a larger one only for those faces that could change the answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array

WIDEST_LOOK = 2600  # A detector is given at most this many pixels on a side.
LONGEST_SIDE = 2000  # A larger photo is reduced to about this side.
SMALL_SIDE = 160  # A smaller photo is enlarged to this side.
THINNEST = 32  # A strip of this height holds no usable face.
MOST_ZOOM = 2
# A face less than this share of another's width is in the background, and is not looked for.
BACKGROUND_WIDTH = 1 / 3


class Box(NamedTuple):
    """The place of a face, in pixels. Points are (x, y)."""

    centre: Array
    width: float
    landmarks: Array  # k x 2 points, or none if the detector gives none.


class Detector(NamedTuple):
    detect: Callable[[Array], list[Box]]  # Finds the faces in H x W x 3 RGB pixels.
    smallest: int  # The width of the smallest face that it finds reliably.
    first_side: int  # The longer side to which a photo is reduced for the first search.


class Sighting(NamedTuple):
    image: Image.Image  # The photo that the box refers to, which may have been scaled or padded.
    box: Box
    faces: int  # The number of faces that were found.
    ambiguous: bool  # Whether another of them could be the one meant.


def find_face(image: Image.Image, detector: Detector) -> Sighting | None:
    """Return the most central face of an RGB picture, or None if it shows no face."""
    if max(image.size) < SMALL_SIDE:
        image = image.resize(_scaled(image.size, SMALL_SIDE / max(image.size)), Image.Resampling.BICUBIC)
    if max(image.size) >= 2 * LONGEST_SIDE:
        image = image.reduce(max(image.size) // LONGEST_SIDE)
    scale = min(1, detector.first_side / max(image.size))
    boxes = _look(image, detector, scale)
    if not boxes:  # The face may be small, or may fill the frame.
        image = _padded(image)
        scale *= 2
        boxes = _look(image, detector, scale)
    if not boxes and scale != 1:  # It may be smaller still, or fall between the sizes that the detector tried.
        scale = min(2 * scale, 1)
        boxes = _look(image, detector, scale)
    if not boxes:
        return None

    middle = np.array(image.size) / 2

    def off_centre(box: Box) -> float:
        return float(np.linalg.norm(box.centre - middle))

    def rival_width(box: Box) -> float:
        """Return the width from which a bystander could be meant instead. A face in the centre has fewer rivals."""
        return box.width * (0.95 if off_centre(box) < box.width / 3 else 0.5)

    def look_closer(width: float, reach: float) -> None:
        """Add the faces of at least this width that lie within `reach` of the middle."""
        closer = min(detector.smallest / width, MOST_ZOOM)
        if closer > scale * 1.1:
            new = _look(image, detector, closer, reach)
            boxes.extend(box for box in new if not any(same_face(box, known) for known in boxes))

    first = min(boxes, key=off_centre)
    look_closer(rival_width(first), np.inf)
    if off_centre(first) > first.width / 2:  # There is room for a more central face.
        look_closer(first.width * BACKGROUND_WIDTH, off_centre(first) + first.width * BACKGROUND_WIDTH)
    chosen, *others = sorted(boxes, key=off_centre)
    return Sighting(image, chosen, len(boxes), any(other.width > rival_width(chosen) for other in others))


def close_up(sighting: Sighting, width: int) -> tuple[Array, Box]:
    """Return the pixels around a face and its box in them, reduced until the face is under twice `width` wide."""
    box = sighting.box
    factor = max(1, int(box.width / width))
    region = _around(box.centre, 1.3 * box.width, sighting.image.size)
    pixels = np.array(sighting.image.reduce(factor, region))
    corner = np.array(region[:2]) + (factor - 1) / 2
    return pixels, Box((box.centre - corner) / factor, box.width / factor, (box.landmarks - corner) / factor)


def _look(image: Image.Image, detector: Detector, scale: float, reach: float = np.inf) -> list[Box]:
    """Return the faces that the detector sees at this scale within `reach` of the middle, in the photo's pixels."""
    reach = min(reach, WIDEST_LOOK / scale / 2)
    region = _around(np.array(image.size) / 2, reach, image.size)
    corner = np.array(region[:2])
    size = _scaled((region[2] - region[0], region[3] - region[1]), scale)
    if min(size) <= THINNEST:
        return []
    view = image.resize(size, Image.Resampling.BILINEAR, region, reducing_gap=1)
    return [
        Box(box.centre / scale + corner, box.width / scale, (box.landmarks + 0.5) / scale - 0.5 + corner)
        for box in detector.detect(np.array(view))
    ]


def _around(point: Array, reach: float, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom of the square around a point, cut to a picture of this size."""
    left, top = np.clip(point - reach, 0, np.array(size) - 1).astype(int).tolist()
    right, bottom = np.clip(point + reach, (left + 1, top + 1), size).astype(int).tolist()
    return left, top, right, bottom


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _padded(image: Image.Image) -> Image.Image:
    margin = max(image.size) // 8
    return Image.fromarray(np.pad(np.asarray(image), [(margin, margin)] * 2 + [(0, 0)], mode="edge"))


def same_face(box: Box, other: Box) -> bool:
    """Return whether two boxes lie so close that they show one face."""
    return bool(np.linalg.norm(box.centre - other.centre) < max(box.width, other.width) / 2)
