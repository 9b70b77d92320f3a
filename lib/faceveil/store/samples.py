"""Photos and vectors, however they are handed over, as a system's inputs. Nothing is written to the disk."""

import io
import os
from collections.abc import Iterable, Iterator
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

type Sample = str | Path | bytes | BinaryIO | Image | ArrayLike  # a photo, a frame, a .npy file, or vectors
MAX_SAMPLE_BYTES = 500 * 10**6
ADVICE = "face an upright camera in even light, with nothing over the face, and hold still until it is in focus"
NPY_MAGIC = b"\x93NUMPY"
# NumPy parses a file's header as Python, and lets the parser's errors through.
NPY_FAULTS = (ValueError, EOFError, MemoryError, TokenError, SyntaxError, TypeError, OverflowError, RecursionError)


class Reading(NamedTuple):
    label: str
    inputs: Array  # N x the system's input shape
    photo: Image | None = None


class Gathered(NamedTuple):
    inputs: Array  # N x the system's input shape, all different
    skipped: list[BadSample]  # why each sample that was left out was
    labels: list[str]  # what to call each of the inputs


def read_sample(system: System, sample: Sample, label: str = "the sample") -> Reading:
    if isinstance(sample, str | os.PathLike):
        with Path(sample).open("rb") as file:
            return _read_bytes(system, _content(file, str(sample)), str(sample), is_path=True)
    if hasattr(sample, "read"):
        return _read_bytes(system, _content(sample, label), label)
    if isinstance(sample, bytes | bytearray | memoryview):
        return _read_bytes(system, bytes(sample), label)
    if _is_picture(sample):
        return _read_photo(system, sample, label)
    if _is_frame(system, sample):
        from PIL import Image

        pixels = np.ascontiguousarray(sample)
        return _read_photo(system, Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels), label)
    return _read_vectors(system, sample, label)


def _content(file: Any, label: str) -> bytes:
    with suppress(ValueError):  # of a file that is closed, or decodes its bytes as text
        if isinstance(content := file.read(MAX_SAMPLE_BYTES + 1), bytes | bytearray | memoryview):
            return bytes(content)
    raise BadSample(f'{label} is not open for reading bytes: open it with "rb"')


def _read_bytes(system: System, content: bytes, label: str, *, is_path: bool = False) -> Reading:
    if not content:
        raise BadSample(f"{label} is empty, or already read")
    if len(content) > MAX_SAMPLE_BYTES:
        raise BadSample(f"{label} is past the limit of 500 MB for one sample")
    if not content.startswith(NPY_MAGIC):
        return _read_photo(system, content, label)
    # An upload, even one saved as door.jpg, must not get past the face detector by being a vector.
    if not (is_path and label.lower().endswith(".npy")) and _has_face_model(system):
        raise BadSample(f"{label} holds vectors, not a photo: give vectors as an array, or as the path of a .npy file")
    return _read_vectors(system, content, label)


def _has_face_model(system: System) -> bool:
    from faceveil.features.models import face_model

    return face_model(system.features) is not None


def gather(system: System, samples: Sample | Iterable[Sample]) -> Gathered:
    """One person's samples. A bad one is an error if it was named, and is skipped if it was found in a folder."""
    is_single = isinstance(samples, str | os.PathLike | bytes | bytearray | memoryview | np.ndarray)
    is_single = is_single or hasattr(samples, "read") or not isinstance(samples, Iterable)
    if isinstance(samples, np.ndarray) and samples.ndim > 2 and not _is_frame(system, samples):
        is_single = not (len(samples) and _is_frame(system, samples[0]))  # a stack of frames is several photos
    several: Any = [samples] if is_single else samples
    readings, skipped = [], []
    for number, sample in enumerate(several, 1):
        if not (isinstance(sample, str | os.PathLike) and Path(sample).is_dir()):
            readings.append(_shrunk(read_sample(system, sample, "the sample" if is_single else f"sample {number}")))
            continue
        usable, unusable = _read_folder(system, Path(sample))
        readings += usable
        skipped += unusable
    if not readings:
        return Gathered(np.empty((0, *system.input_shape)), skipped, [])
    inputs, copies, labels = _without_copies(readings)
    return Gathered(inputs, skipped + copies, labels)


def _read_folder(system: System, folder: Path) -> tuple[list[Reading], list[BadSample]]:
    """Return those of its files that can be used, and the error of each of the others."""
    readings, skipped, subfolders = [], [], set()
    for label, content in _files_in(folder):
        try:
            readings.append(_shrunk(_read_bytes(system, content, label, is_path=True)))
        except BadSample as error:
            skipped.append(error.with_traceback(None))  # which would keep the whole photo in memory
            continue
        subfolders |= {Path(label).parent} - {folder}
        if len(subfolders) > 1:
            raise BadSample(
                f"{folder} has samples in several subfolders, such as {' and '.join(sorted(map(str, subfolders)))}, "
                "which may be several people: use --people, or name each subfolder if they show one person"
            )
    return readings, skipped


def _shrunk(reading: Reading) -> Reading:
    """A thumbnail is enough to find copies by, and a folder of whole photos could fill the memory."""
    if reading.photo is None:
        return reading
    from faceveil.data.images import small_grey

    return reading._replace(photo=small_grey(reading.photo))


def _files_in(folder: Path) -> Iterator[tuple[str, bytes]]:
    from faceveil.data.files import read_files

    try:
        for name, content in read_files(folder):
            if content is not None:
                yield str(folder / name), content
    except FaceveilError as error:  # such as a folder that cannot be listed, which concerns this person alone
        raise BadSample(str(error)) from None


def _without_copies(readings: list[Reading]) -> Gathered:
    """The frames of a burst count as one sample: the promised rates assume different ones."""
    from faceveil.data.copies import copies_among

    inputs = np.concatenate([reading.inputs for reading in readings])
    labels = []
    for label, rows, _ in readings:
        labels += [label] if len(rows) == 1 else [f"row {row + 1} of {label}" for row in range(len(rows))]
    originals = copies_among(flat(inputs))
    thumbnails = [reading.photo for reading in readings if reading.photo]
    if len(thumbnails) == len(inputs):
        originals = np.where(originals < 0, copies_among(thumbnails), originals)
    copies = [BadSample(f"{labels[row]} repeats {labels[originals[row]]}") for row in np.flatnonzero(originals >= 0)]
    return Gathered(inputs[originals < 0], copies, [labels[row] for row in np.flatnonzero(originals < 0)])


def _is_picture(sample: object) -> bool:
    """Whether it is a PIL image, without the time that importing PIL would add to verifying a vector."""
    return hasattr(sample, "getexif")


def _is_frame(system: System, sample: object) -> bool:
    """Whether it is a camera's frame: bytes of height x width, in grey or in colour, that are no vectors."""
    if not isinstance(sample, np.ndarray) or sample.dtype != np.uint8 or not sample.size:
        return False
    if system.input_shape in (sample.shape, sample.shape[1:]):
        return False
    takes_photos = len(system.input_shape) == 2 or _has_face_model(system)
    return takes_photos and (sample.ndim == 2 or (sample.ndim == 3 and sample.shape[2] in (1, 3, 4)))


def _read_vectors(system: System, sample: Any, label: str) -> Reading:
    inputs = _checked(system, sample, label)
    if system.gate:
        for row in np.flatnonzero(system.gate.refuses(inputs)):
            which = label if len(inputs) == 1 else f"row {row + 1} of {label}"
            if system.gate.is_foreign(inputs[[row]])[0]:
                raise PoorSample(
                    f"{which} is unlike the embeddings that this store was made for: embed a clear photo of the face "
                    "with the store's own face model"
                )
            raise PoorSample(f"{which} is the embedding of a photo that the face model cannot recognise: {ADVICE}")
    return Reading(label, inputs)


def _checked(system: System, sample: Any, label: str) -> Array:
    try:
        values = np.load(io.BytesIO(sample)) if isinstance(sample, bytes) else np.asarray(sample)
    except NPY_FAULTS:
        raise BadSample(f"{label} is no array of numbers (pickles are never loaded): use numpy.save") from None
    if values.dtype.kind not in "fiu" or system.input_shape not in (values.shape, values.shape[1:]) or not values.size:
        raise BadSample(
            f"{label} holds {values.dtype} of shape {values.shape}, "
            f"but this store takes numbers of shape {system.input_shape}"
            + (", or a photo as uint8 of shape (height, width, 3)" if _has_face_model(system) else "")
        )
    inputs = values.reshape(-1, *system.input_shape).astype(float)
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(flat(inputs), axis=1)
    if not (np.isfinite(lengths).all() and lengths.min() > 1e-12):
        raise BadSample(f"{label} holds NaN, infinity or a zero vector: embed the photo again")
    return inputs


def _read_photo(system: System, photo: Any, label: str) -> Reading:
    from faceveil.data.images import DECODER_FAULTS, decode, fitted, small_grey, upright_rgb

    model = _own_model(system)
    if not model and len(system.input_shape) == 1:
        raise BadSample(f"{label} is not a .npy file, and this store takes embeddings: embed the photo first")
    try:
        longest_side = model.longest_side if model else None
        image = decode(label, photo, longest_side) if isinstance(photo, bytes) else upright_rgb(photo)
    except FaceveilError as error:
        raise BadSample(str(error)) from None
    except DECODER_FAULTS as error:
        raise BadSample(f"{label} cannot be decoded ({error}): use another photo") from None

    if not model:
        height, width = system.input_shape
        return Reading(label, _checked(system, fitted(small_grey(image), (width, height)), label), image)
    face = model.embed(image)
    if not face.faces:
        raise NoFace(f"no face was found in {label}: use another photo")
    if face.ambiguous:
        raise UnclearFace(f"{label} shows {face.faces} faces, and it is unclear which is meant: crop it")
    inputs = _checked(system, face.embedding, label)
    if system.gate and system.gate.refuses(inputs)[0]:
        raise PoorSample(f"the face in {label} cannot be recognised: {ADVICE}")
    return Reading(label, inputs, image)


def _own_model(system: System) -> FaceModel | None:
    """The face model that the store was made with. A recogniser that has moved is looked for in FACEVEIL_MODELS."""
    from faceveil.features.models import face_model

    name = system.features
    moved = Path(os.environ.get("FACEVEIL_MODELS", "")).expanduser() / Path(name).name
    if Path(name).is_absolute() and not Path(name).exists() and moved.exists():
        name = str(moved)
    model = face_model(name)
    if model and system.model_identity not in ("", model.identity):
        raise FaceveilError(
            f"{name} is not the model that this store was made with, and embeddings of two models cannot be compared: "
            "put the original back, or make a new store"
        )
    return model
