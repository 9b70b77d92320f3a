"""Schemes that centre and whiten faces, so that every direction tells people apart about equally well."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import BaseScheme, Records, exposing

KEPT_VARIANCE = 0.99  # The axes that are kept hold this share of the faces' variance.


@dataclass(frozen=True)
class Whitened(BaseScheme):
    """A scheme that subtracts `centre` from a face, and multiplies it by `whitening`, which is features x axes."""

    centre: Array = field(default_factory=lambda: np.zeros(1), repr=False, compare=False, kw_only=True)
    whitening: Array = field(default_factory=lambda: np.eye(1), repr=False, compare=False, kw_only=True)

    def fit(self, background: Array) -> Self:
        """Keep the principal axes that faces fill, and give them equal spread."""
        from faceveil.core.covariance import principal_axes

        axes, variances = principal_axes(background)
        kept = np.searchsorted(variances.cumsum(), KEPT_VARIANCE * variances.sum()) + 1
        return replace(self, centre=background.mean(0), whitening=axes[:, :kept] / np.sqrt(variances[:kept]))

    def by_half(self) -> Self:
        """Return the scheme with half of its whitening: each axis is scaled by the square root of its full factor.

        That suits a fit on few people who will also enroll. Their faces lie along the widest axes, which a full
        whitening would shrink the most.
        """
        return replace(self, whitening=self.whitening / np.sqrt(np.linalg.norm(self.whitening, axis=0)))

    def whiten(self, vectors: Array) -> Array:
        """Return the whitened vectors at unit length. Their last axis goes from the features to the kept axes."""
        with np.errstate(invalid="ignore"):
            whitened = (vectors - self.centre) @ self.whitening
        if not (np.isfinite(whitened).all() and np.linalg.norm(whitened, axis=-1).min() > 1e-6):
            raise FaceveilError("a vector is not finite or is the average face, which has no codes: use another sample")
        return unit(whitened).astype(np.float32)


@dataclass(frozen=True)
class WhitenedCosine(Whitened):
    """The scheme that a store calls `unprotected`. It is the most accurate matcher, but its record is the face."""

    exposes = exposing("template")
    trade: ClassVar[str] = "this rejects fewer owners than a lock, but only the key protects the embeddings."

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return {"template": self.whiten(samples.mean(1))}

    def distance(self, records: Records, probes: Array, tokens: Array | None = None) -> Array:
        return 1 - (records["template"] @ self.whiten(probes).T).astype(float)
