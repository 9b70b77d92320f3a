"""Read the results of earlier stages."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faceveil.benchmark.configuration import Configuration, configurations
from faceveil.benchmark.recognition import Recognition
from faceveil.core.arrays import Array, Arrays
from faceveil.core.protocols import Split, make_split
from faceveil.core.space import Space
from faceveil.data import Samples
from faceveil.features.extractor import Extractor
from faceveil.schemes import UNPROTECTED
from faceveil.workbook.folder import DATA, EER, FEATURES, GAN, SECURITY, SWEEP, RunFolder, Stamp, part_name
from faceveil.workbook.params import Params, validated


class Study:
    """A view of a run folder, which refuses stale results by name."""

    def __init__(self, run_dir: str | Path | None = None) -> None:
        self.folder = RunFolder(run_dir)
        self._stamps: dict[str, Stamp] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Study, (self.folder.path,), {"_stamps": self._stamps}

    def stamp(self, stage: str) -> Stamp:
        if stage not in self._stamps:
            self._stamps[stage] = self.folder.fresh(stage)
        return self._stamps[stage]

    def params(self, stage: str) -> Params:
        return validated(self.stamp(stage).params)

    def load(self, stage: str, key: str) -> Arrays:
        return self.folder.load(self.stamp(stage), key)

    def read_samples(self) -> Samples:
        """As 01 read them."""
        listing = self.load(DATA, "listing")
        return Samples(self.load(DATA, "values")["values"], listing)

    @cached_property
    def samples(self) -> Samples:
        """The listing of those that 02 could use, without their content."""
        listing = self.load(FEATURES, "listing")
        return Samples(np.empty((np.sum(listing["reason"] == ""), 0)), listing)

    @property
    def lengths(self) -> dict[str, int]:
        """Each feature type, and the length of its vectors."""
        return dict(self.stamp(FEATURES).facts["lengths"])

    def inputs(self, features: str) -> Array:
        """What this feature type's extractor takes, for each of `samples`."""
        if features == "dlib":
            return self.load(FEATURES, "dlib/embeddings")["embeddings"]
        read = self.read_samples()
        return read.values[self.samples.listing["reason"][read.listing["reason"] == ""] == ""]

    def extractor(self, features: str) -> Extractor:
        """The one of the first split."""
        return Extractor.from_arrays(self.load(FEATURES, f"{features}/extractor"))

    def space(self, features: str) -> Space:
        return Space("bits" if features == "binary" else "real", self.params(FEATURES).scale_features)

    def split(self, features: str, repeat: int = 0, *, trained: bool = False) -> Split:
        """A split with its feature vectors and, if `trained`, the generators that 03 saved."""
        vectors = self.load(FEATURES, f"{features}/{repeat}")["vectors"]
        split = make_split(self.samples, self.params(FEATURES), repeat).with_vectors(features, vectors)
        if not trained:
            return split
        cohorts = {
            role: replace(getattr(split, role), generators=self.load(GAN, f"{features}/{repeat}/{role}"))
            for role in ("background", "evaluation")
        }
        return replace(split, **cohorts)

    def splits(self, features: str, *, trained: bool = False) -> Iterator[Split]:
        return (self.split(features, repeat, trained=trained) for repeat in range(self.params(FEATURES).repeats))

    @cached_property
    def configurations(self) -> list[Configuration]:
        return configurations(self.params(SWEEP), self.lengths)

    def recognition(self, configuration: Configuration) -> Recognition:
        return Recognition.unpacked(configuration, self.load(part_name(configuration.name), "recognition"))

    def baselines(self) -> list[Recognition]:
        """The unprotected features, as 05 measured them."""
        return [Recognition.unpacked(Configuration(name, UNPROTECTED), self.load(EER, name)) for name in self.lengths]

    def security(self) -> pd.DataFrame:
        """The rows of security.csv."""
        self.stamp(SECURITY)
        return pd.read_csv(self.folder.path / "security.csv", dtype={"o": "Int64"})
