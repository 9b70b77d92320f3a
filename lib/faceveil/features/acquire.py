"""Embed every photo of a study once, on all cores."""

from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from faceveil.core.arrays import Arrays, stack
from faceveil.core.errors import FaceveilError
from faceveil.core.threads import on_all_cores
from faceveil.data import Samples, locate
from faceveil.data.files import read_files
from faceveil.data.images import decode
from faceveil.features import dlib
from faceveil.workbook.params import DataParams


def embed_photos(samples: Samples, params: DataParams) -> Arrays:
    """The `embedding` and the `count` of faces for each usable sample. The photos are read again, at full size."""
    dlib.require()
    keys = zip(samples.used["background"].tolist(), samples.used["source"].tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}

    def photos() -> Iterator[tuple[int, str, bytes]]:
        for is_background, source in enumerate(params.sources):
            for name, content in read_files(locate(source)):
                if content and (is_background, name) in rows:
                    yield rows[is_background, name], name, content

    faces = dict(
        tqdm(on_all_cores(_embed, photos()), desc="embedding faces", total=len(rows), unit="photo", mininterval=1)
    )
    if len(faces) < len(rows):
        raise FaceveilError("some photos have gone since 01 read them: run 01")
    return stack([faces[row] for row in range(len(rows))])


def _embed(row: int, name: str, content: bytes) -> tuple[int, Arrays]:
    face = dlib.embed(decode(name, content))
    return row, {"embedding": face.embedding, "count": np.array(face.faces)}
