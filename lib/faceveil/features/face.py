"""What every face model gives, and what it must offer."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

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

    def embed(self, image: "Image") -> Face:
        """The most central face of an RGB picture."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
