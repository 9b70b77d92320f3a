"""Embed every photo of a study once, on all cores."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from PIL import Image
from tqdm import tqdm

from faceveil.core.arrays import Arrays, from_bytes, stack, take, to_bytes
from faceveil.core.errors import FaceveilError
from faceveil.core.threads import in_threads, on_all_cores
from faceveil.data import Samples, locate
from faceveil.data.files import read_files
from faceveil.data.images import decode
from faceveil.data.listing import digest
from faceveil.features.models import FaceModel

type Photo = tuple[str, str, bytes]  # the content's digest, the name and the content
type Faces = dict[str, Arrays]  # the `embedding` and `count` of each photo, by its digest


def embed_photos(
    samples: Samples, sources: Sequence[str | Path], model: FaceModel, cache: Path | None = None
) -> Arrays:
    """The `embedding` (N x length, NaN with no face) and the `count` of faces (N) for the N usable samples.

    The photos are read again from `sources`: the data, and then any background. `cache` is a private file that keeps
    embeddings from one call to the next, for as long as their photos are there. Pictures that came as arrays
    have no files, and are embedded from `samples.values`, in grey.
    """
    model.require()
    by_model = _read_cache(cache) if cache else {}
    faces = by_model.setdefault(digest(model.identity.encode()), {})
    keys: dict[int, str] = {}
    with tqdm(desc="embedding faces", total=len(samples.subjects), unit="photo", mininterval=1, delay=1) as progress:

        def new_photos() -> Iterator[Photo]:
            for row, name, content in _used_photos(samples, sources):
                keys[row] = digest(content)
                progress.update()
                if keys[row] not in faces:
                    yield keys[row], name, content

        if model.releases_gil:
            faces.update(in_threads(partial(_embed, model), new_photos()))
        else:
            faces.update(on_all_cores(_embed, ((model, photo) for photo in new_photos())))
    if len(keys) < len(samples.subjects):
        raise FaceveilError("some photos have gone since they were read: read the data again (in a run, rerun 01)")
    if cache:
        _write_cache(cache, by_model, set(keys.values()))
    return stack([faces[keys[row]] for row in range(len(keys))])


def _used_photos(samples: Samples, sources: Sequence[str | Path]) -> Iterator[tuple[int, str, bytes]]:
    places = zip(samples.used["background"].tolist(), samples.used["source"].tolist(), strict=True)
    rows = {place: row for row, place in enumerate(places)}
    from_arrays = samples.used["source"] != samples.files
    if (from_arrays & samples.used["resized"]).any():
        raise FaceveilError("a face model needs large pictures at full size: give the path of their folder, not arrays")
    for row in np.flatnonzero(from_arrays).tolist():
        Image.fromarray(samples.values[row]).save(buffer := io.BytesIO(), "PPM")
        yield row, f"row {row}", buffer.getvalue()
    for is_background, source in enumerate(sources):
        if from_arrays.any() and not is_background:
            continue
        for name, content in read_files(locate(source)):
            if content and (is_background, name) in rows:
                yield rows[is_background, name], name, content


def _embed(model: FaceModel, photo: Photo) -> tuple[str, Arrays]:
    key, name, content = photo
    face = model.embed(decode(name, content, model.longest_side))
    return key, {"embedding": face.embedding, "count": np.array(face.faces)}


def _read_cache(path: Path) -> dict[str, Faces]:
    try:
        arrays = from_bytes(path.read_bytes())
    except Exception:  # it is missing or damaged, and all that it held can be made again
        return {}
    by_model = {}
    for model in {name.partition("/")[0] for name in arrays}:
        faces = {column: arrays[f"{model}/{column}"] for column in ("embedding", "count")}
        by_model[model] = {key: take(faces, row) for row, key in enumerate(arrays[f"{model}/key"].tolist())}
    return by_model


def _write_cache(path: Path, by_model: dict[str, Faces], present: set[str]) -> None:
    arrays: Arrays = {}
    for model, faces in by_model.items():
        if kept := [face | {"key": np.array(key)} for key, face in faces.items() if key in present]:
            arrays |= {f"{model}/{column}": values for column, values in stack(kept).items()}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:  # only for its owner
        file.write(to_bytes(arrays))
    Path(file.name).replace(path)
