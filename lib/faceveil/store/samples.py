"""Gather the samples from which one person enrolls, out of files, folders and arrays."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from faceveil.core.arrays import Array, flat
from faceveil.core.errors import FaceveilError
from faceveil.store.errors import BadSample
from faceveil.store.reading import BYTES_TYPES, PATH_TYPES, Reading, Sample, is_frame, read_bytes, read_sample
from faceveil.store.system import System


class Gathered(NamedTuple):
    inputs: Array  # The shape is N x the system's input shape, and no two inputs are copies of each other.
    skipped: list[BadSample]  # Each of these says why a sample was left out.
    titles: list[str]  # Messages call the N inputs by these.


def gather(system: System, samples: Sample | Iterable[Sample]) -> Gathered:
    """Read one person's samples, and leave out those that repeat an earlier one.

    Args:
        system: The store's system.
        samples: What `Store.enroll` takes. A bad sample is an error, unless it was found in a folder.

    Returns:
        The N x `system.input_shape` inputs, and the reason for each sample that was left out.
    """
    is_single = _is_single(system, samples)
    sample_list: Any = [samples] if is_single else samples
    readings = []
    skipped = []
    for number, sample in enumerate(sample_list, 1):
        if isinstance(sample, PATH_TYPES) and Path(sample).is_dir():
            usable, unusable = _read_folder(system, Path(sample))
            readings += usable
            skipped += unusable
        else:
            title = "the sample" if is_single else f"sample {number}"
            readings.append(_shrunk(read_sample(system, sample, title)))
    if not readings:
        return Gathered(np.empty((0, *system.input_shape)), skipped, [])

    inputs = np.concatenate([reading.inputs for reading in readings])
    titles = [reading.title_of(row) for reading in readings for row in range(len(reading.inputs))]
    kept_rows = []
    for row, original in enumerate(_originals(inputs, readings)):
        if original < 0:
            kept_rows.append(row)
        else:  # Even the frames of a burst count as one sample, since the error rates assume different photos.
            skipped.append(BadSample(f"{titles[row]} repeats {titles[original]}"))
    return Gathered(inputs[kept_rows], skipped, [titles[row] for row in kept_rows])


def _is_single(system: System, samples: Any) -> bool:
    """Return whether `read_sample` takes this as it is. If not, it is a collection of samples."""
    if isinstance(samples, np.ndarray):
        is_stack_of_frames = samples.ndim > 2 and len(samples) and is_frame(system, samples[0])
        return is_frame(system, samples) or not is_stack_of_frames
    return (
        isinstance(samples, PATH_TYPES + BYTES_TYPES) or hasattr(samples, "read") or not isinstance(samples, Iterable)
    )


def _read_folder(system: System, folder: Path) -> tuple[list[Reading], list[BadSample]]:
    """Return those of the folder's files that can be used, and the error of each of the others."""
    readings = []
    skipped = []
    subfolders = set()
    for path, content in _files_in(folder):
        try:
            readings.append(_shrunk(read_bytes(system, content, str(path), is_path=True)))
        except BadSample as error:
            skipped.append(error.with_traceback(None))  # The traceback would keep the whole photo in memory.
            continue
        if path.parent != folder:
            subfolders.add(str(path.parent))
        if len(subfolders) > 1:
            raise BadSample(
                f"{folder} has samples in several subfolders, such as {' and '.join(sorted(subfolders))}, "
                "which may be several people: use --people, or name each subfolder if they show one person"
            )
    return readings, skipped


def _files_in(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield the path and the content of each file in the folder and in its subfolders."""
    from faceveil.data.files import read_files

    try:
        for name, content in read_files(folder):
            if content is not None:
                yield folder / name, content
    except FaceveilError as error:  # A folder that cannot be listed must not stop other people from enrolling.
        raise BadSample(str(error)) from None


def _shrunk(reading: Reading) -> Reading:
    """Replace the photo by a thumbnail. That is enough to find copies, and many whole photos could fill the memory."""
    if reading.photo is None:
        return reading
    from faceveil.data.images import small_grey

    return reading._replace(photo=small_grey(reading.photo))


def _originals(inputs: Array, readings: list[Reading]) -> Array:
    """Return, for each of the N inputs, the row of the earlier one that it repeats, or -1."""
    from faceveil.data.copies import copies_among

    originals = copies_among(flat(inputs))
    thumbnails = [reading.photo for reading in readings if reading.photo]
    if len(thumbnails) == len(inputs):
        originals = np.where(originals < 0, copies_among(thumbnails), originals)
    return originals
