"""What a store keeps besides its people: how a sample becomes a vector, and how vectors are matched."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faceveil.core.arrays import Array, Arrays
from faceveil.core.errors import FaceveilError
from faceveil.features.extractor import Extractor
from faceveil.schemes import Scheme, scheme_class

Sample = str | Path | ArrayLike  # a photo, a .npy file, or one or more vectors
MAX_SAMPLE_BYTES = 500 * 10**6


@dataclass(frozen=True)
class System:
    features: str
    input_shape: tuple[int, ...]  # of an embedding, or of the grey picture that PCA takes
    extractor: Extractor
    scheme_name: str
    scheme: Scheme
    threshold: float
    enroll_samples: int

    def vectors(self, sample: Sample) -> Array:
        """The feature vectors in one sample."""
        label = str(sample) if isinstance(sample, str | Path) else "the sample"
        try:
            values = self._read(Path(sample)) if isinstance(sample, str | Path) else np.asarray(sample)
        except FaceveilError:
            raise
        except (ValueError, EOFError):
            raise FaceveilError(f"{label} is no array of numbers (pickles are never loaded): use numpy.save") from None
        shapes = (values.shape, values.shape[1:])
        if values.dtype.kind not in "fiu" or self.input_shape not in shapes or not values.size:
            raise FaceveilError(
                f"{label} holds {values.dtype} of shape {values.shape}, "
                f"but this store takes numbers of shape {self.input_shape}"
            )
        inputs = values.reshape(-1, int(np.prod(self.input_shape))).astype(float)
        with np.errstate(over="ignore"):
            lengths = np.linalg.norm(inputs, axis=1)
        if not (np.isfinite(lengths).all() and lengths.min() > 1e-12):
            raise FaceveilError(f"{label} holds NaN, infinity or a zero vector: embed the photo again")
        return self.extractor(inputs).astype(float)

    def arrays(self) -> Arrays:
        scheme: Any = self.scheme
        values = {field.name: getattr(scheme, field.name) for field in fields(scheme) if field.name != "device"}
        fitted = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        plain = {
            field.name: getattr(self, field.name) for field in fields(self) if field.name not in ("scheme", "extractor")
        }
        plain["settings"] = {name: value for name, value in values.items() if name not in fitted}
        parts = {"scheme": fitted, "extractor": self.extractor.arrays()}
        return {"json": np.array(json.dumps(plain))} | {
            f"{part}/{name}": value for part in parts for name, value in parts[part].items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def part(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}

        plain = json.loads(str(arrays["json"]))
        scheme = scheme_class(plain["scheme_name"])(**plain.pop("settings"), **part("scheme/"))
        plain["input_shape"] = tuple(plain["input_shape"])
        return cls(**plain, scheme=scheme, extractor=Extractor.from_arrays(part("extractor/")))

    def _read(self, path: Path) -> Array:
        if path.stat().st_size > MAX_SAMPLE_BYTES:
            raise FaceveilError(f"{path} is past the limit of 500 MB for one sample")
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path, mmap_mode="r"))
        if self.features != "dlib" and len(self.input_shape) == 1:
            raise FaceveilError(f"{path} is not a .npy file, and this store takes embeddings: embed the photo first")

        from faceveil.data.images import decode, fitted, small_grey
        from faceveil.features.dlib import embed

        image = decode(str(path), path.read_bytes())
        if self.features != "dlib":
            return fitted(small_grey(image), (self.input_shape[1], self.input_shape[0]))
        face = embed(image)
        if not face.faces:
            raise FaceveilError(f"no face was found in {path}: use another photo")
        if face.ambiguous:
            raise FaceveilError(f"{path} shows {face.faces} faces, and it is unclear which is meant: crop it")
        return face.embedding
