"""The face model `dlib`: dlib's detector, its five-point alignment, and its ResNet of 128 values."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.features.face import Face, no_face
from faceveil.features.finding import LONGEST_SIDE, Box, Detector, close_up, find_face
from faceveil.features.model_files import file_digest

FILES = ("shape_predictor_5_face_landmarks.dat", "dlib_face_recognition_resnet_model_v1.dat")
CHIP_SIDE = 150


def is_installed() -> bool:
    """Return whether dlib and its model files are installed, without importing them."""
    return all(find_spec(package) for package in ("dlib", "face_recognition_models"))


class Dlib:
    """This class follows `FaceModel`, which explains its members."""

    name = "dlib"
    description = "dlib's ResNet"
    length = 128
    longest_side = LONGEST_SIDE
    releases_gil = False

    @property
    def identity(self) -> str:
        self.require()
        return "dlib:" + "+".join(map(file_digest, _files()))

    def require(self) -> None:
        if not is_installed():
            raise FaceveilError(
                "features 'dlib' needs the dlib extra: use 'sface' or the conda environment, or in the project's "
                "folder run pip install '.[dlib]' (which compiles dlib, so it needs CMake and a C++ compiler)"
            )

    def embed(self, image: Image.Image) -> Face:
        self.require()
        import dlib

        sighting = find_face(image, Detector(_detect, smallest=80, first_side=512))
        if not sighting:
            return no_face(self.length)
        pixels, box = close_up(sighting, CHIP_SIDE)
        corners = np.rint([box.centre - box.width / 2, box.centre + box.width / 2]).astype(int)
        _, landmarks, network = _models()
        shape = landmarks(pixels, dlib.rectangle(*corners.ravel().tolist()))
        embedding = np.array(network.compute_face_descriptor(pixels, shape), np.float32)
        return Face(embedding, sighting.faces, sighting.ambiguous)


def _detect(pixels: Array) -> list[Box]:
    """Return a box for each face that dlib finds in an RGB picture."""
    detector, _, _ = _models()
    return [
        Box(np.array([box.dcenter().x, box.dcenter().y]), box.width() - 1, np.empty((0, 2)))
        for box in detector(pixels, 0)
    ]


def _files() -> list[Path]:
    # Importing this package fails without pkg_resources, and only its files are needed.
    spec = find_spec("face_recognition_models")
    return [Path(str(spec and spec.origin)).with_name("models") / name for name in FILES]


@cache
def _models() -> tuple[Any, Any, Any]:
    """Return the detector, the predictor of landmarks and the network, which are loaded once in each process."""
    import dlib

    landmarks, network = map(str, _files())
    return dlib.get_frontal_face_detector(), dlib.shape_predictor(landmarks), dlib.face_recognition_model_v1(network)
