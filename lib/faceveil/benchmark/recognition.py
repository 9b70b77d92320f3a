"""How well a configuration recognises people, over all splits."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.scores import NORMAL, STOLEN_TOKEN, enroll, record_bytes, score
from faceveil.benchmark.tuning import Choice, choose_settings
from faceveil.core import metrics
from faceveil.core.arrays import Array, Arrays
from faceveil.core.intervals import Interval, rate_interval, resampled_people, resampled_rates
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes import Scheme
from faceveil.schemes.base import TOKEN
from faceveil.workbook.params import Params

REPORTED_FMRS = (0.01, 0.001, 0.0001)
RATES = ("eer", "fmr", "fnmr")


@dataclass(frozen=True)
class Recognition:
    configuration: Configuration
    rows: list[dict[str, Any]]  # one for each split and scenario
    arrays: Arrays

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame([self.configuration.columns | row for row in self.rows])
        first = ["features", "scheme", "scenario", "o", "p", "repeat", "eer"]
        return table[first + [column for column in table if column not in first]].astype({"o": "Int64", "p": "Int64"})

    @property
    def scenarios(self) -> list[str]:
        return list(dict.fromkeys(row["scenario"] for row in self.rows))

    @property
    def hardest(self) -> str:
        """The scenario in which the face alone has to tell people apart."""
        return self.scenarios[-1]

    def scores(self, repeat: int = 0, scenario: str | None = None) -> Scores:
        pairs = {name: self.arrays[f"{repeat}/{name}"] for name in ("claimed", "row", "owner")}
        return Scores(**pairs, distance=self.arrays[f"{repeat}/{scenario or self.hardest}"])

    def mean(self, column: str, scenario: str | None = None) -> float:
        """Over the splits in which it could be measured."""
        return float(
            pd.Series([row[column] for row in self.rows if row["scenario"] == (scenario or self.hardest)]).mean()
        )

    def draws(self, rate: str, scenario: str | None = None) -> Array:
        """The mean over splits, for each resampling of the people."""
        return np.ma.masked_invalid(self.arrays[f"draws/{scenario or self.hardest}/{rate}"]).mean(0).filled(np.nan)

    def interval(self, rate: str, scenario: str | None = None) -> Interval:
        trials = int(self.mean("impostors" if rate == "fmr" else "genuines"))
        return rate_interval(self.mean(rate, scenario), self.draws(rate, scenario), trials)

    def scheme(self, split: Split, params: Params) -> Scheme:
        """The scheme as it was sized and fitted for this split."""
        settings = next(json.loads(row["settings"]) for row in self.rows if row["repeat"] == split.repeat)
        return self.configuration.build(params, **settings).fit(split.fitting_vectors)

    def packed(self) -> Arrays:
        return self.arrays | {"rows": np.array(json.dumps(self.rows))}

    @classmethod
    def unpacked(cls, configuration: Configuration, arrays: Arrays) -> Self:
        return cls(configuration, json.loads(str(arrays["rows"])), arrays)


def measure(configuration: Configuration, splits: Iterable[Split], params: Params) -> Recognition:
    """On each split: size and fit the scheme and fix a threshold on background people, then score the others."""
    rows: list[dict[str, Any]] = []
    arrays: Arrays = {}
    draws: dict[str, list[Array]] = {}
    for split in splits:
        choice = _choice(configuration, split, params)
        scheme = configuration.build(params, **choice.settings).fit(split.fitting_vectors)
        threshold = _background_threshold(scheme, split, params)
        example = enroll(scheme, split.evaluation.only(slice(1)))
        counts = resampled_people(split.evaluation.owners.max() + 1, params.seed)
        for scenario in (NORMAL, STOLEN_TOKEN) if TOKEN in example else (NORMAL,):
            scores = score(scheme, split.evaluation, scenario, params.max_comparisons)
            resampled = resampled_rates(scores, counts, threshold)
            if scheme.fixed_threshold is not None:
                resampled["eer"][:] = np.nan
            for rate in RATES:
                draws.setdefault(f"draws/{scenario}/{rate}", []).append(resampled[rate])
            for name, values in scores.arrays().items():
                arrays[f"{split.repeat}/{scenario if name == 'distance' else name}"] = values
            rows.append(
                {"scenario": scenario, "repeat": split.repeat}
                | _rates(scores, threshold, graded=scheme.fixed_threshold is None)
                | {
                    "target_fmr": params.fmr,
                    "genuines": len(scores.genuine),
                    "impostors": len(scores.impostor),
                    "sampled": len(scores.distance) < len(split.evaluation) * len(split.evaluation.probe_rows),
                    "record_bytes": record_bytes(example),
                    "settings": json.dumps(choice.settings),
                    "conflict": choice.conflict,
                }
            )
    return Recognition(configuration, rows, arrays | {name: np.array(values) for name, values in draws.items()})


def _choice(configuration: Configuration, split: Split, params: Params) -> Choice:
    scheme, given = configuration.build(params), params.scheme_settings.get(configuration.scheme, {})
    if any(given.keys() & settings.keys() for settings in getattr(scheme, "choices", [])):
        return Choice({})
    return choose_settings(scheme, split.background, params.fmr)


def _background_threshold(scheme: Scheme, split: Split, params: Params) -> float:
    if scheme.fixed_threshold is not None:
        return scheme.fixed_threshold
    impostor = score(scheme, split.background, STOLEN_TOKEN, params.max_comparisons).impostor
    return metrics.fmr_threshold(impostor=impostor, fmr=params.fmr)


def _rates(scores: Scores, threshold: float, *, graded: bool) -> dict[str, float]:
    """A scheme that only accepts or rejects has no EER, and no choice of FMR."""
    achieved = metrics.Rates(np.nan, np.nan) if np.isnan(threshold) else scores.rates(threshold)
    fnmrs = {
        f"fnmr_at_{fmr:g}": metrics.fnmr_at(genuine=scores.genuine, impostor=scores.impostor, fmr=fmr)
        if graded
        else np.nan
        for fmr in REPORTED_FMRS
    }
    return {"eer": scores.eer if graded else np.nan} | fnmrs | {"threshold": threshold} | achieved._asdict()
