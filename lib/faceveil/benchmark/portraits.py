"""The portraits from which a thief rebuilds faces. They are the ORL photos that come with faceveil."""

from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.threads import in_threads
from faceveil.data import EMBEDDED, load_samples
from faceveil.features.models import FaceModel
from faceveil.features.opencv import OwnRecogniser, SFace, portrait

if TYPE_CHECKING:
    from faceveil.features.rebuilding import Rebuilder

SAME_PHOTO = 0.8  # Two embeddings of one photo have a higher cosine than this, and those of two people a lower one.
FEWEST_PEOPLE = 10


def make_rebuilder(model: FaceModel, device: str = "cpu", victims: Array | None = None) -> Rebuilder:
    """Return what turns a face model's embeddings into pictures, or raise an error that says why nothing can.

    Args:
        model: SFace, or a user's ONNX recogniser.
        device: where torch runs.
        victims: samples x values, the embeddings of people whom the thief may not have seen. If any of those is of an
            ORL photo, that person's portraits are left out.
    """
    if not isinstance(model, SFace | OwnRecogniser):
        raise FaceveilError(
            f"{model.description} cannot be differentiated, since it is not an ONNX graph: use sface or an .onnx file"
        )
    model.require()

    left_out: frozenset[int] = frozenset()
    if victims is not None:
        _, people = orl_portraits()
        left_out = frozenset(people[_show_victims(model, victims)].tolist())
        if len(set(people.tolist()) - left_out) < FEWEST_PEOPLE:
            raise FaceveilError("the thief's eigenfaces come from ORL's people, and nearly all of those are victims")
    return _rebuilder(model.path, model.identity, device, left_out)


@lru_cache(maxsize=1)  # It takes a few seconds to make, and a program may ask for one face at a time.
def _rebuilder(path: Path, identity: str, device: str, left_out: frozenset[int]) -> Rebuilder:
    """Return the rebuilder of an ONNX file, whose `identity` changes with its content, without some of ORL's people."""
    from faceveil.features.rebuilding import Rebuilder

    portraits, people = orl_portraits()
    return Rebuilder.of(path, portraits[~np.isin(people, list(left_out))], device)


@cache
def orl_portraits() -> tuple[Array, Array]:
    """Return ORL's photos as N x side x side portraits, and the number of the person in each."""
    orl = load_samples(EMBEDDED)
    return np.array([portrait(photo) for photo in orl.values]), orl.people


def embed_pictures(model: FaceModel, pictures: Array) -> Array:
    """Return N x values for N grey pictures, which go through detection and alignment like any photo.

    A row is NaN if the model finds no face.
    """
    images = [Image.fromarray(picture).convert("RGB") for picture in pictures]
    for_each = in_threads if model.releases_gil else map
    return np.array([face.embedding for face in for_each(model.embed, images)])


def _show_victims(model: FaceModel, victims: Array) -> Array:
    """Return for each ORL photo whether it is one of the victims' samples, however those were saved or embedded."""
    orl = unit(embed_pictures(model, load_samples(EMBEDDED).values))
    centre = orl.mean(0)  # Some recognisers put all faces close together.
    return (unit(orl - centre) @ unit(unit(victims) - centre).T).max(1) > SAME_PHOTO
