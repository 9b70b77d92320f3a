"""The table of face models, by the name that `features` gives them."""

from pathlib import Path

from faceveil.features.dlib import Dlib
from faceveil.features.face import Face, FaceModel
from faceveil.features.opencv import OwnRecogniser, SFace

__all__ = ["FACE_MODELS", "Face", "FaceModel", "face_model"]

FACE_MODELS: dict[str, FaceModel] = {"sface": SFace(), "dlib": Dlib()}


def face_model(name: str) -> FaceModel | None:
    """Return the face model of this name, or the recogniser in this .onnx file. Other feature types give None."""
    if name.lower().endswith(".onnx"):
        return OwnRecogniser(Path(name).expanduser().absolute())
    return FACE_MODELS.get(name)
