"""YuNet finds and aligns a face, and SFace or the user's own ONNX recogniser embeds it. OpenCV runs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.features.face import Face, no_face
from faceveil.features.finding import LONGEST_SIDE, Box, Detector, close_up, find_face, same_face
from faceveil.features.model_files import ModelFile, file_digest

YUNET = ModelFile(
    "face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = ModelFile(
    "face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
MIN_SCORE = 0.6
FIRST_SIDE = 640
CROP_SIDE = 112
# The eyes, the nose and the corners of the mouth lie here in the crop that SFace, ArcFace and their kin take.
CROP_LANDMARKS = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)


class SFace:
    """This class follows `FaceModel`, which explains its members."""

    name = "sface"
    description = "SFace"
    length = 128
    identity = f"sface:{YUNET.sha256}+{SFACE.sha256}"
    longest_side = LONGEST_SIDE
    releases_gil = True

    def require(self) -> None:
        YUNET.fetch()
        SFACE.fetch()

    def embed(self, image: Image.Image) -> Face:
        return _embed(image, SFACE.fetch(), self.length)


@dataclass(frozen=True)
class OwnRecogniser:
    """A `FaceModel` for a user's ONNX network, which takes 1 x 3 x 112 x 112 RGB values between -1 and 1."""

    path: Path
    longest_side = LONGEST_SIDE
    releases_gil = True

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "_", self.path.name)

    @property
    def description(self) -> str:
        return f"the recogniser {self.path.name}"

    @property
    def identity(self) -> str:
        return f"onnx:{YUNET.sha256}+{file_digest(self._file())}"

    @cached_property
    def length(self) -> int:
        import cv2

        try:
            return len(_recognise(self._file(), np.zeros((CROP_SIDE, CROP_SIDE, 3), np.uint8)))
        except cv2.error as error:
            raise FaceveilError(
                f"OpenCV cannot run {self.path}: give an ONNX face recogniser whose one input is 1 x 3 x 112 x 112"
            ) from error

    def require(self) -> None:
        if not 2 <= self.length <= 4096:
            raise FaceveilError(f"{self.path} gives {self.length:,} values: give a recogniser that gives 2 to 4,096")
        YUNET.fetch()

    def embed(self, image: Image.Image) -> Face:
        return _embed(image, self._file(), self.length)

    def _file(self) -> Path:
        if not self.path.is_file():
            raise FaceveilError(f"{self.path} does not exist: give the path of an ONNX face recogniser")
        return self.path


def _embed(image: Image.Image, recogniser: Path, length: int) -> Face:
    sighting = find_face(image, Detector(_detect, smallest=24, first_side=FIRST_SIDE))
    if not sighting:
        return no_face(length)
    pixels, box = close_up(sighting, CROP_SIDE)
    seen_width = sighting.box.width * min(1, FIRST_SIDE / max(sighting.image.size))
    if seen_width < min(box.width, CROP_SIDE) * 0.7:  # The landmarks came from far fewer pixels than there are.
        box = next((sharper for sharper in _detect(pixels) if same_face(sharper, box)), box)
    return Face(_recognise(recogniser, _aligned(pixels, box.landmarks)), sighting.faces, sighting.ambiguous)


def _aligned(pixels: Array, landmarks: Array) -> Array:
    """Return the 112 x 112 crop, turned, scaled and shifted to bring the 5 x 2 landmarks nearest to CROP_LANDMARKS."""
    import cv2

    # With points as complex numbers, that transform is a straight line's fit.
    turn, shift = np.polyfit(landmarks @ [1, 1j], CROP_LANDMARKS @ [1, 1j], 1)
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(pixels, matrix, (CROP_SIDE, CROP_SIDE))


def _detect(pixels: Array) -> list[Box]:
    import cv2

    with _borrowed(YUNET.fetch(), _load_detector) as detector:
        detector.setInputSize(pixels.shape[1::-1])
        _, rows = detector.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    boxes = []
    for row in [] if rows is None else rows.astype(float):
        corner = row[:2]
        size = row[2:4]
        landmarks = row[4:14].reshape(5, 2)
        boxes.append(Box(corner + size / 2, float(np.sqrt(size.prod())), landmarks))
    return boxes


class _Recogniser(NamedTuple):
    network: Any
    takes_raw_levels: bool


def _recognise(path: Path, crop: Array) -> Array:
    batch = np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)
    with _borrowed(path, _load_recogniser) as (network, takes_raw_levels):
        if takes_raw_levels:
            network.setInput(batch, "data")  # by name, since SFace's graph also lists stale inputs
        else:
            network.setInput(batch / 127.5 - 1)
        return network.forward().flatten()


def _load_detector(content: Array) -> Any:
    import cv2

    return cv2.FaceDetectorYN.create("onnx", content, np.empty(0, np.uint8), (320, 320), MIN_SCORE)


def _load_recogniser(content: Array) -> _Recogniser:
    import cv2

    # Networks that came from MXNet, such as SFace, scale the levels themselves, in a first layer of this name.
    return _Recogniser(cv2.dnn.readNetFromONNX(content), b"_minusscalar0" in content.tobytes())


_idle: dict[tuple[str, object], list[Any]] = defaultdict(list)


@contextmanager
def _borrowed(path: Path, load: Callable[[Array], Any]) -> Iterator[Any]:
    """Lend a loaded network that no other thread is using, and keep it afterwards for the next photo."""
    from cv2.utils import logging

    idle = _idle[file_digest(path), load]
    try:
        network = idle.pop()
    except IndexError:
        logging.setLogLevel(logging.LOG_LEVEL_SILENT)  # OpenCV warns of its own defaults. Faults are raised.
        network = load(np.fromfile(path, np.uint8))
    yield network
    idle.append(network)
