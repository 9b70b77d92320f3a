"""Measure and attack configurations. `faceveil.evaluate` and the notebooks both come through here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from faceveil.attacks import Knowledge, arsenal
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.groups import group_leaks, group_rates, victims_from_all_groups
from faceveil.benchmark.identification import identification
from faceveil.benchmark.measurements import Measurements
from faceveil.benchmark.pairs import pair_accuracy
from faceveil.benchmark.recognition import Recognition, Rows, measure_split
from faceveil.benchmark.security import Security, pool
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study
from faceveil.benchmark.training import with_pretrained
from faceveil.core.arrays import Array, Arrays
from faceveil.core.protocols import Split
from faceveil.core.threads import here_or_on_all_cores
from faceveil.schemes import is_built_in
from faceveil.schemes.checking import check_behaviour
from faceveil.schemes.scoring import enroll, score
from faceveil.schemes.unprotected import Unprotected

# Each gives the rows of the CSV file of its name, or none where it does not apply.
PROTOCOLS: dict[str, Callable[[Study, Recognition, Settings], Rows]] = {
    "identification": identification,
    "pairs": pair_accuracy,
    "groups": group_rates,
}
VICTIM_BYTES = 128 * 2**20

type Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class Bench:
    study: Study
    settings: Settings
    pretrained: Mapping[str, Arrays] = field(default_factory=dict)  # for each feature type, by `training.pretrain`
    pretrained_by: Any = None  # the scheme that made those, at any shape
    extra_attacks: Sequence[Any] = ()  # which meet every scheme

    def evaluate(
        self, configurations: Sequence[Configuration], progress: Progress = lambda items, *_: items
    ) -> Measurements:
        """Check, measure and attack them all. `progress` may wrap each loop, given its length and what it does."""
        for configuration in configurations:
            self.check(configuration)
        recognitions = list(progress(self.measure(configurations), len(configurations), "measuring"))
        protected = [recognition for recognition in recognitions if not recognition.configuration.is_baseline]
        attacked = zip(protected, progress(self.attack(protected), len(protected), "attacking"), strict=True)
        securities = {recognition.configuration: security for recognition, security in attacked}
        return Measurements(self.study, self.settings, recognitions, securities, bool(self.extra_attacks))

    def check(self, configuration: Configuration) -> None:
        """Refuse a faulty scheme before anything is measured."""
        arsenal(configuration.scheme, self.extra_attacks)
        if not is_built_in(type(configuration.scheme)):  # ours are checked by the tests
            faces = self.study.split(configuration.features).fitting_vectors
            check_behaviour(configuration.label, configuration.scheme, faces, self.study.protocol.enroll_samples)

    def measure(self, configurations: Sequence[Configuration]) -> Iterator[Recognition]:
        """One for each configuration, in order."""
        repeats = range(self.study.protocol.repeats)
        calls = ((row, self.split(row, repeat), self.settings) for row in configurations for repeat in repeats)
        splits = here_or_on_all_cores(measure_split, calls, len(configurations) * len(repeats))
        for configuration in configurations:
            recognition = replace(Recognition.joined(list(islice(splits, len(repeats)))), configuration=configuration)
            protocols = {name: run(self.study, recognition, self.settings) for name, run in PROTOCOLS.items()}
            yield replace(recognition, protocols=protocols)

    def attack(self, recognitions: Sequence[Recognition]) -> Iterator[Security]:
        """One for each, in order: every attack on each scheme, and the main ones on each further shape."""
        repeats = range(min(self.settings.attack_repeats, self.study.protocol.repeats))
        calls = (self._audit_call(recognition, repeat) for recognition in recognitions for repeat in repeats)
        audits = here_or_on_all_cores(_audit, calls, len(recognitions) * len(repeats))
        for recognition in recognitions:
            security = pool(recognition.configuration, list(islice(audits, len(repeats))))
            first = self.trial(recognition)
            shown = {"victim_rows": first.victims.enroll_rows, "verify_seconds": np.array(_verify_seconds(first))}
            yield replace(security, arrays=security.arrays | shown)

    def split(self, configuration: Configuration, repeat: int = 0) -> Split:
        split, scheme = self.study.split(configuration.features, repeat), configuration.scheme
        if configuration.o and self.pretrained_by and scheme == replace(self.pretrained_by, o=configuration.o):
            return with_pretrained(split, self.pretrained.get(configuration.features, {}))
        return split

    def trial(self, recognition: Recognition, repeat: int = 0) -> Trial:
        """The victims of one split, with all that their attacker and their judge know."""
        split = self.split(recognition.configuration, repeat)
        people, known_rows = split.victims_and_attackers_rows()
        limit = min(self.settings.max_victims, max(2, VICTIM_BYTES // int(recognition.mean("record_bytes"))))
        space = self.study.features[recognition.configuration.features].space
        return Trial(
            scheme=recognition.scheme(split),
            victims=victims_from_all_groups(people, self.study.samples.groups, limit),
            knowledge=Knowledge(people.vectors[known_rows].astype(float), space, self.settings.device),
            scores=recognition.scores(repeat),
            unprotected=score(Unprotected(), split.evaluation, max_comparisons=self.settings.max_comparisons),
            fmrs=self.settings.attack_fmrs,
            repeat=repeat,
        )

    def _audit_call(self, recognition: Recognition, repeat: int) -> tuple[Any, ...]:
        trial, is_headline = self.trial(recognition, repeat), recognition.configuration.is_headline
        known_rows = self.study.split(recognition.configuration.features, repeat).victims_and_attackers_rows()[1]
        return trial, self.extra_attacks, is_headline, self.study.samples.groups, known_rows


def _audit(trial: Trial, extra: Sequence[Any], is_headline: bool, groups: Array, known_rows: Array) -> list[Outcome]:
    if not is_headline:
        return audit_shape(trial, extra)
    outcomes = audit(trial, extra)
    return [*outcomes, *group_leaks(trial, outcomes, groups, known_rows)]


def _verify_seconds(trial: Trial) -> float:
    person, times = trial.victims.only(slice(1)), []
    record = enroll(trial.scheme, person)
    for _ in range(3):
        started = perf_counter()
        trial.scheme.distance(record, person.probes[:1])
        times.append(perf_counter() - started)
    return min(times)
