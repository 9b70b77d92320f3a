"""Turn one photo or one array of vectors, however it is handed over, into a system's inputs.

Nothing is written to the disk. PIL and the face models are imported only for a photo, so verifying a vector is quick.
"""

import io
import os
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array, flat
from faceveil.core.errors import FaceveilError
from faceveil.store.errors import BadSample, NoFace, PoorSample, UnclearFace
from faceveil.store.system import System

if TYPE_CHECKING:
    from PIL.Image import Image

    from faceveil.features.face import FaceModel

type Sample = str | Path | bytes | BinaryIO | Image | ArrayLike  # A sample is a photo, a .npy file or vectors.
PATH_TYPES = (str, os.PathLike)
BYTES_TYPES = (bytes, bytearray, memoryview)
MAX_SAMPLE_BYTES = 500_000_000
ADVICE = "face an upright camera in even light, with nothing over the face, and hold still until it is in focus"
NPY_MAGIC = b"\x93NUMPY"
# NumPy parses a file's header as Python, and lets the parser's errors through.
NPY_FAULTS = (ValueError, EOFError, MemoryError, TokenError, SyntaxError, TypeError, OverflowError, RecursionError)


class Reading(NamedTuple):
    """A sample that was read. A photo gives one input, and an array of vectors gives one for each of its rows."""

    title: str  # Messages call the sample by this.
    inputs: Array  # The shape is N x the system's input shape.
    photo: Image | None = None

    def title_of(self, row: int) -> str:
        return self.title if len(self.inputs) == 1 else f"row {row + 1} of {self.title}"


def read_sample(system: System, sample: Sample, title: str = "the sample") -> Reading:
    """Read a sample of any kind, and raise `BadSample` unless it is usable and passes the system's gate."""
    if isinstance(sample, PATH_TYPES):
        title = str(sample)
        with Path(sample).open("rb") as file:
            return read_bytes(system, _content(file, title), title, is_path=True)
    if hasattr(sample, "read"):
        return read_bytes(system, _content(sample, title), title)
    if isinstance(sample, BYTES_TYPES):
        return read_bytes(system, bytes(sample), title)
    if hasattr(sample, "getexif"):  # This recognises a PIL image without importing PIL.
        return _read_photo(system, sample, title)
    if is_frame(system, sample):
        from PIL import Image

        pixels = np.ascontiguousarray(sample)
        if pixels.shape[2:] == (1,):
            pixels = pixels[..., 0]
        return _read_photo(system, Image.fromarray(pixels), title)
    return _read_vectors(system, sample, title)


def read_bytes(system: System, content: bytes, title: str, *, is_path: bool = False) -> Reading:
    """Read the content of a photo or of a .npy file. `is_path` says that the title is the path that it came from."""
    if not content:
        raise BadSample(f"{title} is empty, or already read")
    if len(content) > MAX_SAMPLE_BYTES:
        raise BadSample(f"{title} is past the limit of 500 MB for one sample")
    if not content.startswith(NPY_MAGIC):
        return _read_photo(system, content, title)
    # An upload, even one that was saved as door.jpg, must not get past the face detector by being a vector.
    if not (is_path and title.lower().endswith(".npy")) and _has_face_model(system):
        raise BadSample(f"{title} holds vectors, not a photo: give vectors as an array, or as the path of a .npy file")
    return _read_vectors(system, content, title)


def is_frame(system: System, sample: object) -> bool:
    """Return whether the sample is a camera's frame: a uint8 array of height x width, in grey or in colour."""
    if not isinstance(sample, np.ndarray) or sample.dtype != np.uint8 or not sample.size:
        return False
    if system.input_shape in (sample.shape, sample.shape[1:]):  # It is one input already, or several.
        return False
    takes_photos = len(system.input_shape) == 2 or _has_face_model(system)
    return takes_photos and sample.ndim >= 2 and sample.shape[2:] in ((), (1,), (3,), (4,))


def _content(file: Any, title: str) -> bytes:
    """Return an open file's bytes, up to one more than a sample may have."""
    with suppress(ValueError):  # A file raises this if it is closed, or if it fails to decode its bytes as text.
        content = file.read(MAX_SAMPLE_BYTES + 1)
        if isinstance(content, BYTES_TYPES):
            return bytes(content)
    raise BadSample(f'{title} is not open for reading bytes: open it with "rb"')


def _read_vectors(system: System, sample: Any, title: str) -> Reading:
    """Return the vectors in a sample, and refuse any that the store's gate finds too poor or foreign."""
    reading = Reading(title, _checked_inputs(system, sample, title))
    if system.gate and (is_refused := system.gate.refuses(reading.inputs)).any():
        row = int(is_refused.argmax())
        if system.gate.is_foreign(reading.inputs)[row]:
            raise PoorSample(
                f"{reading.title_of(row)} is unlike the embeddings that this store was made for: embed a clear photo "
                "of the face with the store's own face model"
            )
        raise PoorSample(
            f"{reading.title_of(row)} is the embedding of a photo that the face model cannot recognise: {ADVICE}"
        )
    return reading


def _read_photo(system: System, photo: Any, title: str) -> Reading:
    """Embed a PIL image or a photo's bytes. For a store of eigenfaces, scale the photo to the input shape instead."""
    from faceveil.data.images import DECODER_FAULTS, decode, fitted, small_grey, upright_rgb

    model = _checked_model(system)
    if not model and len(system.input_shape) == 1:
        raise BadSample(f"{title} is not a .npy file, and this store takes embeddings: embed the photo first")
    try:
        longest_side = model.longest_side if model else None
        image = decode(title, photo, longest_side) if isinstance(photo, bytes) else upright_rgb(photo)
    except FaceveilError as error:
        raise BadSample(str(error)) from None
    except DECODER_FAULTS as error:
        raise BadSample(f"{title} cannot be decoded ({error}): use another photo") from None

    if not model:
        height, width = system.input_shape
        pixels = fitted(small_grey(image), (width, height))
        return Reading(title, _checked_inputs(system, pixels, title), image)
    face = model.embed(image)
    if not face.faces:
        raise NoFace(f"no face was found in {title}: use another photo")
    if face.ambiguous:
        raise UnclearFace(f"{title} shows {face.faces} faces, and it is unclear which is meant: crop it")
    inputs = _checked_inputs(system, face.embedding, title)
    if system.gate and system.gate.refuses(inputs)[0]:
        raise PoorSample(f"the face in {title} cannot be recognised: {ADVICE}")
    return Reading(title, inputs, image)


def _checked_inputs(system: System, sample: Any, title: str) -> Array:
    """Return an array or a .npy file's bytes as N x `input_shape` floats, each finite and not all zero."""
    try:
        values = np.load(io.BytesIO(sample)) if isinstance(sample, bytes) else np.asarray(sample)
    except NPY_FAULTS:
        raise BadSample(f"{title} is no array of numbers (pickles are never loaded): use numpy.save") from None
    if values.dtype.kind not in "fiu" or system.input_shape not in (values.shape, values.shape[1:]) or not values.size:
        or_photo = ", or a photo as uint8 of shape (height, width, 3)" if _has_face_model(system) else ""
        raise BadSample(
            f"{title} holds {values.dtype} of shape {values.shape}, "
            f"but this store takes numbers of shape {system.input_shape}{or_photo}"
        )
    inputs = values.reshape(-1, *system.input_shape).astype(float)
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(flat(inputs), axis=1)
    if not (np.isfinite(lengths).all() and lengths.min() > 1e-12):
        raise BadSample(f"{title} holds NaN, infinity or a zero vector: embed the photo again")
    return inputs


def _has_face_model(system: System) -> bool:
    from faceveil.features.models import face_model

    return face_model(system.features) is not None


def _checked_model(system: System) -> FaceModel | None:
    """Return the store's face model, if it has one. Raise an error if its files differ from those it was made with."""
    from faceveil.features.models import face_model

    name = system.features
    path = Path(name)
    moved_path = Path(os.environ.get("FACEVEIL_MODELS", "")).expanduser() / path.name
    if path.is_absolute() and not path.exists() and moved_path.exists():  # The user's own .onnx file has moved.
        name = str(moved_path)
    model = face_model(name)
    if model and system.model_identity not in ("", model.identity):
        raise FaceveilError(
            f"{name} is not the model that this store was made with, and embeddings of two models cannot be compared: "
            "put the original back, or make a new store"
        )
    return model
