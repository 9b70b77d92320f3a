"""The interface of a face model, and what it returns for a photo."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from faceveil.core.arrays import Array

if TYPE_CHECKING:
    from PIL.Image import Image


class Face(NamedTuple):
    """What a face model found in one photo."""

    embedding: Array  # The values are NaN if no face was found.
    faces: int  # The number of faces in the photo.
    ambiguous: bool  # Whether another face could be the one meant.


class FaceModel(Protocol):
    """A face model finds, aligns and embeds the face in a photo. Making the object loads nothing."""

    @property
    def name(self) -> str:
        """A short name, for file names and tables."""

    @property
    def description(self) -> str:
        """The words that complete "128 values of ..." in the report."""

    @property
    def length(self) -> int:
        """The number of values in an embedding."""

    @property
    def identity(self) -> str:
        """A text that changes when the model's files do. Only embeddings of one identity can be compared."""

    @property
    def longest_side(self) -> int:
        """The side, in pixels, to which a larger photo may be reduced while it is decoded."""

    @property
    def releases_gil(self) -> bool:
        """Whether threads can embed photos side by side. If they cannot, processes are used."""

    def require(self) -> None:
        """Make sure that the model can run, or raise an error that says how to get it."""

    def embed(self, image: Image) -> Face:
        """Return the embedding of the most central face in an RGB picture."""


def no_face(length: int) -> Face:
    """Return the result for a photo in which no face was found."""
    return Face(np.full(length, np.nan, np.float32), 0, False)
