"""Faces centred and whitened, so that every direction tells people apart about equally, and the cosine between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import Exposure, Records, exposing

FILLED = 0.99  # the share of the faces' variance that the kept axes hold


@dataclass(frozen=True)
class Whitened:
    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False, kw_only=True)
    whitening: Array = field(default_factory=lambda: np.eye(1), repr=False, compare=False, kw_only=True)

    def fit(self, background: Array) -> Self:
        """Keep the principal axes that faces fill, and give them equal spread. `whitening` is features x axes."""
        from faceveil.core.covariance import principal_axes

        axes, variances = principal_axes(background)
        kept = np.searchsorted(variances.cumsum(), FILLED * variances.sum()) + 1
        return replace(self, centre=background.mean(0), whitening=axes[:, :kept] / np.sqrt(variances[:kept]))

    def by_half(self) -> Self:
        """For a fit on few people who will also enroll. Their faces lie along the widest axes, which it shrinks."""
        return replace(self, whitening=self.whitening / np.sqrt(np.linalg.norm(self.whitening, axis=0)))

    def whiten(self, vectors: Array) -> Array:
        """... x axes, at unit length."""
        with np.errstate(invalid="ignore"):
            whitened = (vectors - self.centre) @ self.whitening
        if not (np.isfinite(whitened).all() and np.linalg.norm(whitened, axis=-1).min() > 1e-6):
            raise FaceveilError("a vector is not finite or is the average face, which has no codes: use another sample")
        return unit(whitened).astype(np.float32)


@dataclass(frozen=True)
class WhitenedCosine(Whitened):
    """The store's `unprotected`: the most accurate matcher here, whose record is the face."""

    exposes: ClassVar[Exposure] = exposing("template")
    fixed_threshold: ClassVar[None] = None
    trade: ClassVar[str] = "this rejects fewer owners than a lock, but only the key protects the embeddings."

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return {"template": self.whiten(samples.mean(1))}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        return 1 - (records["template"] @ self.whiten(probes).T).astype(float)
