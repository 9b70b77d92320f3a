"""Find the face that a photo is of, with any detector.

A detector's time grows with the pixels, and it misses faces below some size. So take a quick look first, and then
look closer only for the faces that could change the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array

WIDEST_LOOK = 2600  # pixels that a detector is given, at most, on a side
LONGEST_SIDE = 2000  # larger photos are reduced to about this
SMALL_SIDE = 160  # smaller photos are enlarged to this
THINNEST = 32  # a strip of this height holds no usable face
MOST_ZOOM = 2
# A face less than this share of another's width is in the background, and is not looked for.
BACKGROUND_WIDTH = 1 / 3


class Box(NamedTuple):
    """A face, in pixels. Points are (x, y)."""

    centre: Array
    width: float
    landmarks: Array  # k x 2, or empty


@dataclass(frozen=True)
class Detector:
    detect: Callable[[Array], list[Box]]  # in H x W x 3 RGB pixels
    smallest: int  # the width of the smallest face that it finds reliably
    first_side: int  # of the quick look


class Found(NamedTuple):
    image: Image.Image  # that the box refers to: the photo, enlarged or padded if need be
    box: Box
    faces: int
    ambiguous: bool


def find_face(image: Image.Image, detector: Detector) -> Found | None:
    """The most central face of an RGB picture."""
    if max(image.size) < SMALL_SIDE:
        image = image.resize(_scaled(image.size, SMALL_SIDE / max(image.size)), Image.Resampling.BICUBIC)
    if max(image.size) >= 2 * LONGEST_SIDE:
        image = image.reduce(max(image.size) // LONGEST_SIDE)
    scale = min(1, detector.first_side / max(image.size))
    boxes = _look(image, detector, scale)
    if not boxes:  # the face may be small, or fill the frame
        image, scale = _padded(image), 2 * scale
        boxes = _look(image, detector, scale)
    if not boxes and scale != 1:  # it may be smaller still, or fall between the sizes that the detector tried
        scale = min(2 * scale, 1)
        boxes = _look(image, detector, scale)
    if not boxes:
        return None

    middle = np.array(image.size) / 2

    def off_centre(box: Box) -> float:
        return float(np.linalg.norm(box.centre - middle))

    def rival_width(box: Box) -> float:
        """A bystander is no rival to a face that is far larger, or that is in the centre and is larger."""
        return box.width * (0.95 if off_centre(box) < box.width / 3 else 0.5)

    def look_closer(width: float, reach: float) -> None:
        closer = min(detector.smallest / width, MOST_ZOOM)
        if closer > scale * 1.1:
            new = _look(image, detector, closer, reach)
            boxes.extend(box for box in new if not any(same_face(box, known) for known in boxes))

    first = min(boxes, key=off_centre)
    look_closer(rival_width(first), np.inf)
    if off_centre(first) > first.width / 2:  # there is room for a more central face
        look_closer(first.width * BACKGROUND_WIDTH, off_centre(first) + first.width * BACKGROUND_WIDTH)
    chosen, *others = sorted(boxes, key=off_centre)
    return Found(image, chosen, len(boxes), any(other.width > rival_width(chosen) for other in others))


def close_up(found: Found, width: int) -> tuple[Array, Box]:
    """The pixels around the face and its box in them, averaged down so that it is under twice `width` wide."""
    box, factor = found.box, max(1, int(found.box.width / width))
    region = _around(box.centre, 1.3 * box.width, found.image.size)
    pixels = np.array(found.image.reduce(factor, region))
    corner = np.array(region[:2]) + (factor - 1) / 2
    return pixels, Box((box.centre - corner) / factor, box.width / factor, (box.landmarks - corner) / factor)


def _look(image: Image.Image, detector: Detector, scale: float, reach: float = np.inf) -> list[Box]:
    """The faces within `reach` of the middle, or of as much as WIDEST_LOOK allows, seen at this scale."""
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
    left, top = np.clip(point - reach, 0, np.array(size) - 1).astype(int).tolist()
    right, bottom = np.clip(point + reach, (left + 1, top + 1), size).astype(int).tolist()
    return left, top, right, bottom


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _padded(image: Image.Image) -> Image.Image:
    margin = max(image.size) // 8
    return Image.fromarray(np.pad(np.asarray(image), [(margin, margin)] * 2 + [(0, 0)], mode="edge"))


def same_face(box: Box, other: Box) -> bool:
    return bool(np.linalg.norm(box.centre - other.centre) < max(box.width, other.width) / 2)
