"""All that was measured in a study, and its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition, table_of
from faceveil.benchmark.security import COLUMNS, Security
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study


@dataclass(frozen=True, repr=False)
class Measurements:
    study: Study
    settings: Settings
    recognitions: Sequence[Recognition]  # with the unprotected baseline of each feature type
    attacked: Mapping[Configuration, Security] = field(default_factory=dict)
    has_extra_attacks: bool = False  # whether the user aimed some of their own at every scheme

    @property
    def eer(self) -> pd.DataFrame:
        """The rows of eer.csv: one for each configuration, scenario and split."""
        return _joined([table_of(result.configuration, result.rows) for result in self._by_features])

    @property
    def security(self) -> pd.DataFrame:
        """The rows of security.csv: one for each configuration, threat, attack, target and metric."""
        rows = [row for security in self.attacked.values() for row in security.rows]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"o": "Int64", "p": "Int64"})

    def protocol(self, name: str) -> pd.DataFrame:
        """The rows of identification.csv, pairs.csv or groups.csv. Empty where that protocol did not apply."""
        return _joined([table_of(result.configuration, result.protocols[name]) for result in self._by_features])

    @property
    def headlines(self) -> list[Recognition]:
        """The baselines, and every scheme at the one shape that stands for it."""
        return [result for result in self._by_features if result.configuration.is_headline]

    @property
    def schemes(self) -> list[Recognition]:
        return [result for result in self.headlines if not result.configuration.is_baseline]

    @property
    def papers(self) -> list[Recognition]:
        """Every shape of the paper's scheme."""
        return [result for result in self._by_features if result.configuration.is_papers]

    def baseline(self, features: str) -> Recognition:
        return next(
            result
            for result in self.recognitions
            if result.configuration.is_baseline and result.configuration.features == features
        )

    @property
    def _by_features(self) -> list[Recognition]:
        order = list(self.study.features)
        return sorted(
            self.recognitions,
            key=lambda result: (order.index(result.configuration.features), not result.configuration.is_baseline),
        )


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
