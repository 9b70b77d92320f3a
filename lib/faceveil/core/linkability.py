"""How well a linker's distances tell two records of one person (mated) from those of two people (non-mated)."""

from typing import NamedTuple, Self

import numpy as np

from faceveil.core.arrays import Array


class Histograms(NamedTuple):
    """The share of mated and of non-mated pairs in each bin."""

    edges: Array
    mated: Array
    non_mated: Array

    @classmethod
    def of(cls, *, mated: Array, non_mated: Array) -> Self:
        """With as many bins as the reference code of Gomez-Barrero et al. takes: more would inflate both measures."""
        edges = np.histogram_bin_edges(np.r_[mated, non_mated], int(np.clip(len(mated) // 10, 2, 100)))
        return cls(edges, *(np.histogram(side, edges)[0] / len(side) for side in (mated, non_mated)))

    @property
    def local(self) -> Array:
        """D(s) in each bin, with equal priors: 0 where a distance is no likelier for mated pairs."""
        return (self.mated - self.non_mated).clip(min=0) / np.where(self.mated > 0, self.mated + self.non_mated, 1)

    @property
    def d_sys(self) -> float:
        """Gomez-Barrero et al. 2018: 0 where records cannot be linked, and 1 where all can."""
        return float(self.local @ self.mated)

    @property
    def maximal(self) -> float:
        """The maximal linkability of Otroshi Shahreza, Shkel and Marcel, on the same scale."""
        return float(np.log2(np.maximum(self.mated, self.non_mated).sum()))
