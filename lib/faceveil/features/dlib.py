"""dlib's face detector, five-point alignment and 128-d ResNet embedding."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from faceveil.core.errors import FaceveilError
from faceveil.features.face import Face, file_digest

LENGTH = 128
LONGEST_SIDE = 1024
SMALL_SIDE = 160
FILES = ("shape_predictor_5_face_landmarks.dat", "dlib_face_recognition_resnet_model_v1.dat")


class Dlib:
    name = "dlib"
    length = LENGTH
    description = "dlib's ResNet"
    longest_side = 2000
    releases_gil = False

    @property
    def identity(self) -> str:
        return _identity()

    def require(self) -> None:
        require()

    def embed(self, image: Image.Image) -> Face:
        return embed(image)


@cache
def _identity() -> str:
    return "dlib:" + "+".join(file_digest(_folder() / name) for name in FILES)


def _folder() -> Path:
    require()
    # Importing this package fails without pkg_resources, and only its files are needed.
    spec = find_spec("face_recognition_models")
    return Path(str(spec and spec.origin)).with_name("models")


def is_installed() -> bool:
    return all(find_spec(package) for package in ("dlib", "face_recognition_models"))


def require() -> None:
    if not is_installed():
        raise FaceveilError(
            "features 'dlib' needs the dlib extra: use the conda environment, or in the project's folder run "
            "pip install '.[dlib]' (which compiles dlib, so it needs CMake and a C++ compiler)"
        )


def embed(image: Image.Image) -> Face:
    """The most central face of an RGB picture."""
    detect, landmarks, network = _models()
    side = min(max(*image.size, SMALL_SIDE), LONGEST_SIDE)
    pixels = np.array(ImageOps.contain(image, (side, side), Image.Resampling.BICUBIC))
    # The detector misses faces that are small, or that fill the frame.
    boxes = list(detect(pixels, 0))
    if not boxes:
        pixels = np.pad(pixels, [(side // 8, side // 8)] * 2 + [(0, 0)], mode="edge")
        boxes = list(detect(pixels, 1))
    if not boxes:
        return Face(np.full(LENGTH, np.nan, np.float32), 0, False)

    centre = np.array(pixels.shape[1::-1]) / 2

    def off_centre(box: Any) -> float:
        return np.hypot(*(centre - (box.center().x, box.center().y)))

    chosen, *others = sorted(boxes, key=off_centre)
    # A bystander is no rival to a face that is far larger, or that is in the centre and is larger.
    in_centre = off_centre(chosen) < chosen.width() / 3
    ambiguous = any(other.area() > chosen.area() * (0.9 if in_centre else 0.25) for other in others)
    embedding = network.compute_face_descriptor(pixels, landmarks(pixels, chosen))
    return Face(np.array(embedding, np.float32), len(boxes), ambiguous)


@cache
def _models() -> tuple[Any, Any, Any]:
    landmarks, network = (str(_folder() / name) for name in FILES)
    import dlib

    return dlib.get_frontal_face_detector(), dlib.shape_predictor(landmarks), dlib.face_recognition_model_v1(network)
