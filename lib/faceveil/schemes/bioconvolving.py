"""An interpretation of Maiorana et al. 2010. It cuts the vector at secret points, and convolves the pieces."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import choices_of
from faceveil.schemes.token import Key, TokenScheme


@dataclass(frozen=True)
class BioConvolving(TokenScheme):
    title = "BioConvolving"
    summary = "Cuts the features where a token says, and convolves the pieces with each other."
    sources = ("maiorana2010",)
    built_in_attacks = "faceveil.attacks.bioconvolving:ATTACKS"
    choices = choices_of("pieces", 3, 2)

    pieces: int = 2

    def draw(self, length: int, rng: Generator) -> Key:
        """Return the cuts. Each lies within half a piece of an even cut, since a tiny piece would hide nothing."""
        if not 2 <= self.pieces <= length // 2:
            raise FaceveilError(
                f"bioconvolving cannot cut {length} features into {self.pieces} pieces: "
                "it needs at least 2 pieces, and 2 features for each"
            )
        bounds = np.ceil((np.arange(self.pieces) + 0.5) * length / self.pieces).astype(int)
        return [rng.integers(bounds[:-1], bounds[1:])]

    def transform(self, key: Key, vectors: Array) -> Array:
        length = vectors.shape[1]
        spectra = [np.fft.rfft(unit(piece), length) for piece in np.split(vectors - self.centre, key[0], axis=1)]
        return unit(np.fft.irfft(np.prod(spectra, axis=0), length)[:, : length - self.pieces + 1])
