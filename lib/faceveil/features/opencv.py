"""YuNet finds and aligns a face, and SFace or the user's own ONNX recogniser embeds it. OpenCV runs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.features.face import Face, no_face
from faceveil.features.finding import LONGEST_SIDE, Box, Detector, close_up, find_face, same_face
from faceveil.features.model_files import ModelFile, file_digest
from faceveil.features.recogniser import USUAL_SIDE, Recogniser, weights_files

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
MARGIN = 24  # A portrait has so many pixels around the usual crop, in which a detector can find the face again.
PORTRAIT_SIDE = USUAL_SIDE + 2 * MARGIN
# The eyes, the nose and the corners of the mouth lie here in the crop of 112 x 112 that ArcFace and its kin take.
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

    @property
    def path(self) -> Path:
        return SFACE.fetch()

    def require(self) -> None:
        YUNET.fetch()
        SFACE.fetch()

    def embed(self, image: Image.Image) -> Face:
        return _embed(self, image)


@dataclass(frozen=True)
class OwnRecogniser:
    """A `FaceModel` for a user's ONNX network, which gets the faces that YuNet finds."""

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
        try:
            graph = file_digest(self.path)
            return "+".join([f"onnx:{YUNET.sha256}", graph, *map(file_digest, weights_files(self.path, graph))])
        except FileNotFoundError as error:
            raise FaceveilError(
                f"{error.filename} does not exist: give the path of an ONNX face recogniser, with all its files"
            ) from None

    @property
    def length(self) -> int:
        return next(iter(self._output_lengths.values()), 0)

    @property
    def feeding(self) -> str:
        """A few words that say what the network is given."""
        with _borrowed(self.identity, Recogniser, self.path) as network:
            return network.feeding

    @cached_property
    def _output_lengths(self) -> dict[str, int]:
        """The length of each of the network's outputs, by its name, as a blank picture shows it."""
        import cv2

        try:
            with _borrowed(self.identity, Recogniser, self.path) as network:
                outputs = network.outputs(np.zeros((network.side, network.side, 3), np.uint8))
        except cv2.error as error:
            raise FaceveilError(
                f"OpenCV cannot run {self.path}: give an ONNX face recogniser whose one input is 1 x 3 x 112 x 112"
            ) from error
        return {name: len(values) for name, values in outputs.items()}

    def require(self) -> None:
        if len(self._output_lengths) != 1 or self.length > 4096:
            raise FaceveilError(
                f"{self.path} has outputs of these lengths: {self._output_lengths}; export it with the embedding, of 2 "
                "to 4,096 values, as its only vector"
            )
        YUNET.fetch()

    def embed(self, image: Image.Image) -> Face:
        return _embed(self, image)


def portrait(photo: Array) -> Array:
    """Return the face in a grey photo, aligned as a recogniser's crop is, with a `MARGIN` all round."""
    import cv2

    sighting = find_face(Image.fromarray(photo).convert("RGB"), DETECTOR)
    if not sighting:
        raise FaceveilError("the photo shows no face")
    matrix = _alignment(sighting.box.landmarks, CROP_LANDMARKS + MARGIN)
    pixels = np.array(sighting.image.convert("L"))
    return cv2.warpAffine(pixels, matrix, (PORTRAIT_SIDE,) * 2, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _embed(model: SFace | OwnRecogniser, image: Image.Image) -> Face:
    """Find, align and embed a photo's face, or return `no_face`."""
    import cv2

    sighting = find_face(image, DETECTOR)
    if not sighting:
        return no_face(model.length)
    with _borrowed(model.identity, Recogniser, model.path) as network:
        pixels, box = close_up(sighting, network.side)
        seen_width = sighting.box.width * min(1, FIRST_SIDE / max(sighting.image.size))
        if seen_width < min(box.width, network.side) * 0.7:  # The landmarks came from far fewer pixels than there are.
            box = next((sharper for sharper in _detect(pixels) if same_face(sharper, box)), box)
        matrix = _alignment(box.landmarks, CROP_LANDMARKS * (network.side / USUAL_SIDE))
        embedding, *_ = network.outputs(cv2.warpAffine(pixels, matrix, (network.side, network.side))).values()
    return Face(embedding, sighting.faces, sighting.ambiguous)


def _alignment(landmarks: Array, wanted: Array) -> Array:
    """Return the 2 x 3 matrix that turns, scales and shifts the 5 x 2 landmarks as near as it can to the `wanted`."""
    # With points as complex numbers, that transform is a straight line's fit.
    turn, shift = np.polyfit(landmarks @ [1, 1j], wanted @ [1, 1j], 1)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _detect(pixels: Array) -> list[Box]:
    """Return a box with five landmarks for each face that YuNet finds in an RGB picture."""
    import cv2

    with _borrowed(YUNET.sha256, _load_detector, YUNET.fetch()) as detector:
        detector.setInputSize(pixels.shape[1::-1])
        _, rows = detector.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    boxes = []
    for row in [] if rows is None else rows.astype(float):
        corner = row[:2]
        size = row[2:4]
        landmarks = row[4:14].reshape(5, 2)
        boxes.append(Box(corner + size / 2, float(np.sqrt(size.prod())), landmarks))
    return boxes


DETECTOR = Detector(_detect, smallest=24, first_side=FIRST_SIDE)


def _load_detector(path: Path) -> Any:
    import cv2

    return cv2.FaceDetectorYN.create("onnx", np.fromfile(path, np.uint8), np.empty(0, np.uint8), (320, 320), MIN_SCORE)


_idle: dict[str, list[Any]] = defaultdict(list)


@contextmanager
def _borrowed[Network](identity: str, load: Callable[[Path], Network], path: Path) -> Iterator[Network]:
    """Lend a loaded network that no other thread is using, and keep it afterwards for the next photo."""
    from cv2.utils import logging

    try:
        network = _idle[identity].pop()
    except IndexError:
        logging.setLogLevel(logging.LOG_LEVEL_SILENT)  # OpenCV warns of its own defaults. Faults are raised.
        network = load(path)
    yield network
    _idle[identity].append(network)
