"""How well a configuration recognises people, over all splits."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.tuning import choose_settings, choose_threshold
from faceveil.core import intervals, metrics
from faceveil.core.arrays import Array, Arrays
from faceveil.core.metrics import Estimate
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes import Scheme
from faceveil.schemes.scoring import enroll, record_bytes, scenarios, score

type Rows = list[dict[str, Any]]

REPORTED_FMRS = (0.01, 0.001, 0.0001, 0.00001)
CURVE_FMRS = np.geomspace(1e-6, 1, 181)
# The columns of eer.csv that are read off the evaluation's own distances. Each takes `genuine` and `impostor`.
METRICS: dict[str, Callable[..., float]] = {
    "eer": metrics.eer,
    **{f"fnmr_at_{fmr:g}": partial(metrics.fnmr_at, fmr=fmr) for fmr in REPORTED_FMRS},
}


@dataclass(frozen=True)
class Recognition:
    configuration: Configuration
    rows: Rows  # one for each split and scenario
    arrays: Mapping[str, Array]  # the distances, and what the intervals and curves need
    protocols: Mapping[str, Rows] = field(default_factory=dict)  # the rows of each further protocol

    @property
    def scenarios(self) -> list[str]:
        return list(dict.fromkeys(row["scenario"] for row in self.rows))

    @property
    def face_alone(self) -> str:
        """The scenario in which the face alone has to tell people apart. It is the default everywhere."""
        return self.scenarios[-1]

    @property
    def is_graded(self) -> bool:
        """Whether there is a distance to set a threshold on, and so an EER."""
        return self.configuration.scheme.fixed_threshold is None

    def rows_of(self, scenario: str | None = None) -> Rows:
        return [row for row in self.rows if row["scenario"] == (scenario or self.face_alone)]

    def scores(self, repeat: int = 0, scenario: str | None = None) -> Scores:
        pairs = {name: self.arrays[f"{repeat}/{name}"] for name in ("claimed", "row", "owner")}
        return Scores(**pairs, distance=self.arrays[f"{repeat}/{scenario or self.face_alone}/distance"])

    def curve(self, scenario: str | None = None) -> Array:
        """The mean FNMR at each of `CURVE_FMRS`; NaN where too few impostors measure it."""
        return self._of_splits("curve", scenario).mean(0)

    def mean(self, column: str, scenario: str | None = None) -> float:
        return mean_of_measured([row[column] for row in self.rows_of(scenario)])

    def estimate(self, rate: str, scenario: str | None = None) -> Estimate:
        """Of `eer`, `fmr` or `fnmr`."""
        value, unseen = self.mean(rate, scenario), self._unseen(rate, scenario)
        return Estimate(value, *intervals.rate_interval(value, self._draws(rate, scenario), unseen))

    def eer_minus(self, other: Self) -> Estimate:
        """The paired difference. Only EERs are subtracted: two schemes' FNMRs belong to different FMRs."""
        difference, draws = self.mean("eer") - other.mean("eer"), (self._draws("eer"), other._draws("eer"))
        return Estimate(difference, *intervals.difference_interval(difference, *draws, self._unseen("eer")))

    def fnmr_at_fmr_of(self, other: Self) -> float:
        """The mean FNMR at the FMR that `other` achieved in each split, so that the two can be compared."""
        fnmrs = []
        for row in other.rows_of():
            scores = self.scores(row["repeat"])
            allowed = np.nan_to_num(row["fmr"]) * len(scores.impostor)
            first_too_many = np.sort(scores.impostor)[min(round(allowed), len(scores.impostor) - 1)]
            fnmrs.append(np.nan if np.isnan(row["fmr"]) else np.mean(scores.genuine >= first_too_many))
        return mean_of_measured(fnmrs)

    def scheme(self, split: Split) -> Scheme:
        """The scheme as it was sized and fitted for this split."""
        chosen = next(json.loads(row["settings"]) for row in self.rows if row["repeat"] == split.repeat)
        as_written = next((choice for choice in self.configuration.choices if _as_json(choice) == chosen), {})
        return replace(self.configuration.scheme, **as_written).fit(split.fitting_vectors)

    def packed(self) -> Arrays:
        return {**self.arrays, "json": np.array(json.dumps([self.rows, self.protocols], default=np.generic.item))}

    @classmethod
    def unpacked(cls, configuration: Configuration, arrays: Mapping[str, Array]) -> Self:
        rows, protocols = json.loads(str(arrays["json"]))
        return cls(configuration, rows, arrays, protocols)

    @classmethod
    def joined(cls, splits: Sequence[Self]) -> Self:
        rows = [row for split in splits for row in split.rows]
        return cls(
            splits[0].configuration, rows, {key: array for split in splits for key, array in split.arrays.items()}
        )

    def _of_splits(self, name: str, scenario: str | None) -> Array:
        return np.array([self.arrays[f"{row['repeat']}/{row['scenario']}/{name}"] for row in self.rows_of(scenario)])

    def _draws(self, rate: str, scenario: str | None = None) -> Array:
        return mean_of_draws(self._of_splits(f"draws/{rate}", scenario))

    def _unseen(self, rate: str, scenario: str | None = None) -> float:
        return float(self._of_splits(f"unseen/{rate}", scenario).mean())


def measure_split(configuration: Configuration, split: Split, settings: Settings) -> Recognition:
    """Size the scheme and fix its threshold in the rehearsals, then fit it and score the evaluation."""
    choice = choose_settings(configuration, split.rehearsals, settings.fmr)
    sized = replace(configuration.scheme, **choice.settings)
    threshold = choose_threshold(sized, split.rehearsals, settings.fmr, settings.max_comparisons)
    scheme, people = sized.fit(split.fitting_vectors), split.evaluation
    size, is_graded = record_bytes(scheme, enroll(scheme, people.only(slice(1)))), scheme.fixed_threshold is None
    counts = intervals.resampled_people(people.owners.max() + 1, settings.seed)

    rows: Rows = []
    arrays: Arrays = {}
    for scenario in scenarios(scheme):
        scores = score(scheme, people, scenario, settings.max_comparisons)
        sides = {"genuine": np.sort(scores.genuine), "impostor": np.sort(scores.impostor)}
        achieved = metrics.Rates(np.nan, np.nan) if np.isnan(threshold) else scores.rates(threshold)
        rows.append(
            {"scenario": scenario, "repeat": split.repeat}
            | {name: metric(**sides) if is_graded else np.nan for name, metric in METRICS.items()}
            | {"threshold": threshold, "fmr": achieved.fmr, "fnmr": achieved.fnmr, "target_fmr": settings.fmr}
            | {"genuines": len(scores.genuine), "impostors": len(scores.impostor)}
            | {"sampled": len(scores.distance) < len(people) * len(people.probe_rows), "record_bytes": size}
            | {"settings": json.dumps(_as_json(choice.settings)), "conflict": choice.conflict}
        )
        draws, unseen = intervals.resampled_rates(scores, counts, threshold), intervals.unseen_errors(scores)
        own = {"distance": scores.distance, "curve": _curve(**sides)}
        for rate in intervals.RATES:
            own |= {f"draws/{rate}": draws[rate], f"unseen/{rate}": np.array(unseen[rate])}
        arrays |= {f"{split.repeat}/{scenario}/{name}": array for name, array in own.items()}
        arrays |= {f"{split.repeat}/{name}": getattr(scores, name) for name in ("claimed", "row", "owner")}
    return Recognition(configuration, rows, arrays)


def table_of(configuration: Configuration, rows: Rows) -> pd.DataFrame:
    """Rows as the CSV files have them, led by the configuration and the scenario."""
    named = {"features": configuration.features, "scheme": configuration.label}
    shape = {"o": configuration.o, "p": configuration.p}
    table = pd.DataFrame([named | {"scenario": row.get("scenario")} | shape | row for row in rows])
    return table.astype({"o": "Int64", "p": "Int64"}) if rows else table


def mean_of_measured(values: Sequence[float]) -> float:
    """Over the splits in which it could be measured."""
    measured = [value for value in values if not np.isnan(value)]
    return float(np.mean(measured)) if measured else np.nan


def mean_of_draws(draws: Array) -> Array:
    """From splits x draws: the mean over the splits, for each resampling of the people."""
    return np.ma.masked_invalid(draws).mean(0).filled(np.nan)


def _curve(genuine: Array, impostor: Array) -> Array:
    """From sorted distances, the FNMR at each of `CURVE_FMRS`."""
    allowed = (CURVE_FMRS * len(impostor) + 1e-9).astype(int)
    fnmr = 1 - genuine.searchsorted(np.r_[impostor, np.inf][allowed]) / len(genuine)
    return np.where(allowed > 0, fnmr, np.nan)


def _as_json(settings: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(settings, default=str))
