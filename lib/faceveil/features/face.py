"""What every face model gives, and what it must offer."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from faceveil.core.arrays import Array

if TYPE_CHECKING:
    from PIL.Image import Image


class Face(NamedTuple):
    embedding: Array  # NaN where no face was found
    faces: int  # in the photo
    ambiguous: bool  # whether another face could be the one meant


class FaceModel(Protocol):
    """Finds, aligns and embeds the face in a photo. Making one loads nothing."""

    @property
    def name(self) -> str:
        """Short, for file names and tables."""

    @property
    def description(self) -> str:
        """Completes "128 values of ..."."""

    @property
    def length(self) -> int:
        """Of an embedding."""

    @property
    def identity(self) -> str:
        """Changes when the model's files do. Embeddings can be compared only if their identities are equal."""

    @property
    def longest_side(self) -> int:
        """A larger photo may be decoded reduced to this."""

    @property
    def releases_gil(self) -> bool:
        """Whether threads can embed side by side. Otherwise that takes processes."""

    def require(self) -> None:
        """Make sure that the model can run, or raise an error that says how to get it."""

    def embed(self, image: Image) -> Face:
        """The most central face of an RGB picture."""


def no_face(length: int) -> Face:
    return Face(np.full(length, np.nan, np.float32), 0, False)
