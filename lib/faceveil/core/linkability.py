"""How well a linker's distances tell two records of one person (mated) from those of two people (non-mated)."""

from typing import NamedTuple, Self

import numpy as np

from faceveil.core.arrays import Array


class Histograms(NamedTuple):
    """The share of the mated pairs, and of the non-mated pairs, whose distance falls into each bin."""

    edges: Array
    mated: Array
    non_mated: Array

    @classmethod
    def of(cls, *, mated: Array, non_mated: Array) -> Self:
        """Return the histograms of a linker's distances, which are given as two 1-d arrays.

        There are as many bins as in the reference code of Gomez-Barrero et al. More would inflate both measures.
        """
        edges = np.histogram_bin_edges(np.r_[mated, non_mated], int(np.clip(len(mated) // 10, 2, 100)))
        return cls(edges, *(np.histogram(side, edges)[0] / len(side) for side in (mated, non_mated)))

    @property
    def local(self) -> Array:
        """The local linkability D(s) of each bin, with equal priors. It is 0 where mated pairs are no likelier."""
        return (self.mated - self.non_mated).clip(min=0) / np.where(self.mated > 0, self.mated + self.non_mated, 1)

    @property
    def d_sys(self) -> float:
        """The linkability of Gomez-Barrero et al. 2018. It is 0 if no records can be linked, and 1 if all can."""
        return float(self.local @ self.mated)

    @property
    def maximal(self) -> float:
        """The maximal linkability of Otroshi Shahreza, Shkel and Marcel, which also runs from 0 to 1."""
        return float(np.log2(np.maximum(self.mated, self.non_mated).sum()))
