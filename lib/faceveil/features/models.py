"""The table of face models."""

from faceveil.features.dlib import Dlib
from faceveil.features.face import Face, FaceModel

__all__ = ["FACE_MODELS", "Face", "FaceModel", "face_model"]

FACE_MODELS: dict[str, FaceModel] = {"dlib": Dlib()}


def face_model(name: str) -> FaceModel | None:
    """The model of this name, or the recogniser in this .onnx file. None for any other feature type."""
    return FACE_MODELS.get(name)
