"""Measure how well each configuration recognises people. This is the path from distances to eer.csv."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from faceveil.attacks import arsenal
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.groups import group_rates
from faceveil.benchmark.identification import identification
from faceveil.benchmark.pairs import pair_accuracy
from faceveil.benchmark.sizes import measure_sizes, pool_sizes
from faceveil.benchmark.study import Study
from faceveil.benchmark.training import split_for
from faceveil.benchmark.tuning import as_json, choose_settings, choose_threshold, sized
from faceveil.core import intervals, metrics
from faceveil.core.arrays import Array, Arrays
from faceveil.core.metrics import Estimate
from faceveil.core.params import Params
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.core.threads import here_or_on_all_cores
from faceveil.schemes import Scheme
from faceveil.schemes.checking import check_behaviour
from faceveil.schemes.scoring import enroll, record_bytes, scenarios, score

REPORTED_FMRS = (0.01, 0.001, 0.0001, 0.00001)
CURVE_FMRS = np.geomspace(1e-6, 1, 181)
# The columns of eer.csv that are read off the evaluation's own distances. Each takes `genuine` and `impostor`.
METRICS: dict[str, Callable[..., float]] = {
    "eer": metrics.eer,
    **{f"fnmr_at_{fmr:g}": partial(metrics.fnmr_at, fmr=fmr) for fmr in REPORTED_FMRS},
}
# Each analysis gives the rows of the CSV file of its name, or no rows where it does not apply.
ANALYSES = {"identification": identification, "pairs": pair_accuracy, "groups": group_rates}


@dataclass(frozen=True, repr=False)
class Recognition:
    """How well one configuration recognises people, in every split.

    A scheme with a token is measured in two scenarios, `normal` and `stolen_token`. Where a method takes a scenario,
    the default is the one in which the face alone has to tell people apart.
    """

    configuration: Configuration
    rates: pd.DataFrame  # its rows of eer.csv: one for each split and scenario
    arrays: Mapping[str, Array]  # the distances, and what the intervals and curves are made from
    analyses: dict[str, pd.DataFrame] = field(default_factory=dict)  # its rows for each of `ANALYSES`, and its `sizes`

    @property
    def scenarios(self) -> tuple[str, ...]:
        return scenarios(self.configuration.scheme)

    @property
    def face_alone(self) -> str:
        """The scenario in which no secret helps to tell people apart."""
        return self.scenarios[-1]

    @property
    def is_graded(self) -> bool:
        """Whether there is a distance to set a threshold on, and so an EER. Other schemes only accept or reject."""
        return self.configuration.scheme.fixed_threshold is None

    @property
    def chosen_size(self) -> pd.Series:
        """The row of sizes.csv that stands for the scheme, which is the size that was chosen most often."""
        sizes = self.analyses["sizes"]
        return sizes[sizes.chosen].iloc[0]

    def rows(self, scenario: str | None = None) -> pd.DataFrame:
        """Return the rows of eer.csv for one scenario, in the order of the splits."""
        return self.rates[self.rates.scenario == (scenario or self.face_alone)]

    def scores(self, repeat: int = 0, scenario: str | None = None) -> Scores:
        """Return every comparison of one split."""
        compared = {name: self.arrays[f"{repeat}/{name}"] for name in ("claimed", "row", "owner")}
        return Scores(**compared, distance=self.arrays[f"{repeat}/{scenario or self.face_alone}/distance"])

    def mean(self, column: str, scenario: str | None = None) -> float:
        """Return the mean of a column of eer.csv, over the splits in which it could be measured."""
        return float(self.rows(scenario)[column].mean())

    def estimate(self, rate: str) -> Estimate:
        """Return the mean `eer`, `fmr` or `fnmr`, with an interval that resamples people."""
        value = self.mean(rate)
        return Estimate(value, *intervals.rate_interval(value, self._draws(rate), self._unseen(rate)))

    def curve(self) -> Array:
        """Return the mean FNMR at each of `CURVE_FMRS`. It is NaN where there are too few impostors for that FMR."""
        return self._of_each_split("curve").mean(0)

    def minus(self, other: Self, rate: str = "eer") -> Estimate:
        """Return how much higher this `eer` or `fnmr` is than another's, with an interval from the same people."""
        difference = self.mean(rate) - other.mean(rate)
        interval = intervals.difference_interval(difference, self._draws(rate), other._draws(rate), self._unseen(rate))
        return Estimate(difference, *interval)

    def fnmr_at_fmr_of(self, other: Self) -> float:
        """Return the mean FNMR at the FMR that `other` achieved in each split, so that the two can be compared."""
        fnmrs = []
        for row in other.rows().dropna(subset="fmr").itertuples():
            scores = self.scores(row.repeat)
            impostor = np.sort(scores.impostor)
            first_too_many = impostor[min(round(row.fmr * len(impostor)), len(impostor) - 1)]
            fnmrs.append(np.mean(scores.genuine >= first_too_many))
        return float(np.mean(fnmrs)) if fnmrs else np.nan

    def scheme(self, split: Split) -> Scheme:
        """Return the scheme as it was sized and fitted for this split."""
        return split.fit(sized(self.configuration, self.rows().settings.iloc[split.repeat]))

    def _of_each_split(self, name: str) -> Array:
        return np.array([self.arrays[f"{repeat}/{self.face_alone}/{name}"] for repeat in self.rows().repeat])

    def _draws(self, rate: str) -> Array:
        return intervals.mean_of_draws(self._of_each_split(f"draws/{rate}"))

    def _unseen(self, rate: str) -> float:
        return float(self._of_each_split(f"unseen/{rate}").mean())


class MeasuredSplit(NamedTuple):
    rows: list[dict[str, Any]]  # of eer.csv
    size_rows: list[dict[str, Any]]  # for sizes.csv
    arrays: Arrays  # which a `Recognition` keeps


def measure(study: Study, configurations: Sequence[Configuration]) -> Iterator[Recognition]:
    """Measure configurations on every split of a study. Long work spreads over the cores.

    Args:
        study: the people and their features, from `make_study`.
        configurations: what to measure, from `plan`. A user's scheme is first tried on a few faces.

    Yields:
        One recognition for each configuration, in their order.
    """
    for configuration in configurations:
        if configuration.is_users:  # ours are checked by the tests
            arsenal(configuration.scheme)
            split = study.split(configuration.features)
            background = (split.fitting_vectors, study.samples.people[split.fit_rows])
            size = study.protocol.enroll_samples
            check_behaviour(configuration.label, configuration.scheme, *background, size, split.traits)

    repeats = study.protocol.repeats
    calls = (
        (configuration, split_for(study, configuration, repeat), study.params)
        for configuration in configurations
        for repeat in range(repeats)
    )
    measured_splits = here_or_on_all_cores(measure_split, calls, len(configurations) * repeats)
    for configuration in configurations:
        rows = []
        size_rows = []
        arrays: Arrays = {}
        for measured in islice(measured_splits, repeats):
            rows += measured.rows
            size_rows += measured.size_rows
            arrays |= measured.arrays
        rates = pd.DataFrame(rows)
        sizes = pool_sizes(size_rows)
        if configuration.is_baseline and study.has_bits(configuration.features):
            # The mean of k bits has only k + 1 values, so it needs far fewer than the 32 bits of a real number.
            bits = study.lengths[configuration.features] * study.protocol.enroll_samples.bit_length()
            rates["record_bytes"] = sizes["record_bytes"] = ceil(bits / 8)
        recognition = Recognition(configuration, rates, arrays)
        analyses = {name: pd.DataFrame(analyse(study, recognition)) for name, analyse in ANALYSES.items()}
        yield replace(recognition, analyses=analyses | {"sizes": sizes})


def measure_split(configuration: Configuration, split: Split, params: Params) -> MeasuredSplit:
    """Size and fit a scheme on one split, and score the evaluated people in each scenario."""
    # The size and the threshold are fixed in the rehearsals, before any probe of the evaluation is seen.
    choice = choose_settings(configuration, split.rehearsals, params.fmr)
    unfitted = replace(configuration.scheme, **choice.settings)
    threshold = choose_threshold(unfitted, split.rehearsals, params.fmr, params.max_comparisons)

    scheme = split.fit(unfitted)
    people = split.evaluation
    size = record_bytes(scheme, enroll(scheme, people.only(slice(1))))
    resampled_people = intervals.resampled_people(people.owners.max() + 1, params.seed)

    rows = []
    arrays: Arrays = {}
    for scenario in scenarios(scheme):
        scores = score(scheme, people, scenario, params.max_comparisons)
        genuine = np.sort(scores.genuine)
        impostor = np.sort(scores.impostor)
        achieved = metrics.Rates(np.nan, np.nan) if np.isnan(threshold) else scores.rates(threshold)

        row: dict[str, Any] = {"scenario": scenario, "repeat": split.repeat}
        for name, metric in METRICS.items():
            row[name] = metric(genuine=genuine, impostor=impostor) if scheme.fixed_threshold is None else np.nan
        row |= {
            "threshold": threshold,
            "fmr": achieved.fmr,
            "fnmr": achieved.fnmr,
            "target_fmr": params.fmr,
            "genuines": len(genuine),
            "impostors": len(impostor),
            "sampled": len(scores.distance) < len(people) * len(people.probe_rows),
            "record_bytes": size,
            "settings": as_json(configuration, choice.settings),
            "conflict": choice.conflict,
        }
        rows.append(row)

        prefix = f"{split.repeat}/{scenario}"
        arrays |= {f"{split.repeat}/{name}": getattr(scores, name) for name in ("claimed", "row", "owner")}
        arrays[f"{prefix}/distance"] = scores.distance
        arrays[f"{prefix}/curve"] = _curve(genuine, impostor)
        for rate, draws in intervals.resampled_rates(scores, resampled_people, threshold).items():
            arrays[f"{prefix}/draws/{rate}"] = draws
        for rate, unseen in intervals.unseen_errors(scores).items():
            arrays[f"{prefix}/unseen/{rate}"] = np.array(unseen)
    return MeasuredSplit(rows, measure_sizes(configuration, split, params, choice.settings, scores), arrays)


def _curve(genuine: Array, impostor: Array) -> Array:
    """Return the FNMR at each of `CURVE_FMRS`, from sorted distances."""
    allowed = (CURVE_FMRS * len(impostor) + 1e-9).astype(int)  # false matches
    first_rejected = np.r_[impostor, np.inf][allowed]
    fnmr = 1 - genuine.searchsorted(first_rejected) / len(genuine)
    return np.where(allowed > 0, fnmr, np.nan)
