"""Distances, with the people that each one compares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from faceveil.core import metrics
from faceveil.core.arrays import Array, Arrays, concatenate


@dataclass(frozen=True)
class Scores:
    """One entry for each comparison: the person `claimed`, the probe's `row` and `owner`, and the `distance`."""

    claimed: Array
    row: Array
    owner: Array
    distance: Array

    @cached_property
    def genuine(self) -> Array:
        return self.distance[self.claimed == self.owner]

    @cached_property
    def impostor(self) -> Array:
        return self.distance[self.claimed != self.owner]

    @property
    def eer(self) -> float:
        return metrics.eer(genuine=self.genuine, impostor=self.impostor)

    def rates(self, threshold: float) -> metrics.Rates:
        return metrics.rates(genuine=self.genuine, impostor=self.impostor, threshold=threshold)

    def threshold(self, fmr: float) -> float:
        """Return the threshold for this FMR or, if there are too few impostors to show it, for one false match."""
        return metrics.fmr_threshold(impostor=self.impostor, fmr=max(fmr, 1 / len(self.impostor)))

    def arrays(self) -> Arrays:
        return {"claimed": self.claimed, "row": self.row, "owner": self.owner, "distance": self.distance}

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        return cls(**concatenate([part.arrays() for part in parts]))
