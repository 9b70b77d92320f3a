"""Get model files from a folder of the user's or from the Hugging Face Hub, and check their SHA-256."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from faceveil.core.errors import FaceveilError

FOLDER_VARIABLE = "FACEVEIL_MODELS"
ZOO = "https://github.com/opencv/opencv_zoo/tree/main/models"


class ModelFile(NamedTuple):
    """A file of the OpenCV Zoo. `model` names its folder there, and its repository on the hub."""

    model: str
    name: str
    sha256: str

    def fetch(self) -> Path:
        """Return the path of the checked file, which is downloaded unless FACEVEIL_MODELS names its folder."""
        folder = os.environ.get(FOLDER_VARIABLE)
        path = Path(folder).expanduser() / self.name if folder else _downloaded(self)
        if not path.is_file():
            raise FaceveilError(f"{FOLDER_VARIABLE} is {folder}, which lacks {self.name}: {self.how_to_get}")
        if file_digest(path) != self.sha256:
            raise FaceveilError(
                f"{path} is damaged or is another model, since its SHA-256 is not {self.sha256}: "
                f"delete it, {self.how_to_get}"
            )
        return path

    @property
    def how_to_get(self) -> str:
        return (
            f"get {self.name} from https://huggingface.co/opencv/{self.model} or {ZOO}/{self.model}, "
            f"and put it in the folder that {FOLDER_VARIABLE} names"
        )


def file_digest(path: Path) -> str:
    """Return a file's SHA-256, which is worked out again only when the file has changed."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _downloaded(file: ModelFile) -> Path:
    """Return the path of a model's file in the hub's cache, downloading it if it is missing or damaged."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = f"opencv/{file.model}"
    cached = try_to_load_from_cache(repository, file.name)
    if isinstance(cached, str) and file_digest(Path(cached)) == file.sha256:
        return Path(cached)  # The hub is not asked, since it need not hear of every verification.
    try:
        # Unless it is forced, the hub's client takes a damaged file from its cache again.
        return Path(hf_hub_download(repository, file.name, token=False, force_download=True))
    except Exception as error:  # Each HTTP library under the hub's client has errors of its own.
        cause = type(error.__cause__ or error).__name__
        raise FaceveilError(f"the face model could not be downloaded ({cause}): {file.how_to_get}") from error
