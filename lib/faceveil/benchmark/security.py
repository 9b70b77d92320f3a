"""Attack each configuration on a few splits. This is the path from stolen records to security.csv."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from timeit import repeat as time_repeatedly
from typing import Any

import numpy as np

from faceveil.attacks import Knowledge
from faceveil.attacks.outcome import WORST_CASE, Outcome
from faceveil.attacks.trial import Trial
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.groups import group_leaks, victims_from_all_groups
from faceveil.benchmark.pooling import Finding, pool
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.study import Study
from faceveil.benchmark.training import split_for
from faceveil.core.arrays import Array, Arrays
from faceveil.core.threads import here_or_on_all_cores
from faceveil.schemes.scoring import enroll, score
from faceveil.schemes.unprotected import Unprotected

VICTIM_BYTES = 128 * 2**20  # the most memory that the victims' records of one split may take


@dataclass(frozen=True, repr=False)
class Security:
    """What the attacks on one configuration achieved, pooled over the attacked splits.

    `arrays` has the distances of each threat's best linker, as `database/mated` and `database/non_mated` for example.
    Of the first split it has the `victim_rows` that were enrolled, the first few `recovered` faces, and the
    `verify_seconds` that one verification took. `extra_threats` has the threat of each attack that the user aimed at
    every scheme.
    """

    configuration: Configuration
    findings: list[Finding]  # its rows of security.csv
    arrays: Arrays

    def find(self, metric: str, threat: str, target: str | None = None, attack: str = WORST_CASE) -> Finding:
        """Return one row of security.csv, or a finding of NaN if no such attack could be run.

        Where forgeries were judged at several FMRs, the first counts. An attack that also ran under a weaker threat
        counts at its best. For the worst case, `attack` names the single attack that did best.
        """
        matches = [
            finding
            for finding in self.findings
            if (finding.metric, finding.threat, finding.attack) == (metric, threat, attack)
            and target in (None, finding.target)
        ]
        if not matches:
            return Finding()
        rivals = [finding for finding in matches if finding.question == matches[0].question]
        best = max(rivals, key=lambda finding: finding.value)
        return best._replace(attack=best.strongest or attack)


def attack(study: Study, recognitions: Sequence[Recognition], extra: Sequence[Any] = ()) -> Iterator[Security]:
    """Run the attacks on each measured scheme. Long work spreads over the cores.

    Args:
        study: the people and their features, from `make_study`.
        recognitions: from `measure`, whose distances set the thresholds that a forgery has to pass.
        extra: the user's attacks and linkers, which meet every scheme.

    Yields:
        One security for each recognition that is not an unprotected baseline, in their order.
    """
    protected = [recognition for recognition in recognitions if not recognition.configuration.is_baseline]
    repeats = min(study.params.attack_repeats, study.protocol.repeats)

    def calls() -> Iterator[tuple[Any, ...]]:
        """Yield the arguments of `_attack_split`, one trial at a time so that few are in memory."""
        for recognition in protected:
            for repeat in range(repeats):
                _, known_rows = study.split(recognition.configuration.features, repeat).victims_and_attackers_rows()
                trial = make_trial(study, recognition, repeat)
                yield trial, extra, recognition.configuration.is_headline, study.samples.groups, known_rows

    attacked_splits = here_or_on_all_cores(_attack_split, calls(), len(protected) * repeats)
    for recognition in protected:
        first = make_trial(study, recognition)
        findings, arrays = pool(first.scheme, list(islice(attacked_splits, repeats)))
        arrays["victim_rows"] = first.victims.enroll_rows
        arrays["verify_seconds"] = np.array(_verify_seconds(first))
        arrays["extra_threats"] = np.array([item.threat for item in extra], str)
        yield Security(recognition.configuration, findings, arrays)


def make_trial(study: Study, recognition: Recognition, repeat: int = 0) -> Trial:
    """Choose the victims of one split, and gather what their attacker and their judge know."""
    params = study.params
    split = split_for(study, recognition.configuration, repeat)
    people, known_rows = split.victims_and_attackers_rows()
    fit_in_memory = max(2, VICTIM_BYTES // int(recognition.mean("record_bytes")))
    space = study.features[recognition.configuration.features].extractor.space
    return Trial(
        scheme=recognition.scheme(split),
        victims=victims_from_all_groups(people, study.samples.groups, min(params.max_victims, fit_in_memory)),
        knowledge=Knowledge(people.vectors[known_rows].astype(float), space, params.device),
        scores=recognition.scores(repeat),
        unprotected=score(Unprotected(), split.evaluation, max_comparisons=params.max_comparisons),
        fmrs=params.forgery_fmrs,
        repeat=repeat,
    )


def _attack_split(
    trial: Trial, extra: Sequence[Any], is_headline: bool, groups: Array, known_rows: Array
) -> list[Outcome]:
    """Run every attack on the shape that stands for a scheme, and only the main ones on its other shapes."""
    if not is_headline:
        return audit_shape(trial, extra)
    outcomes = audit(trial, extra)
    return [*outcomes, *group_leaks(trial, outcomes, groups, known_rows)]


def _verify_seconds(trial: Trial) -> float:
    """Time one probe against one record, as the best of three tries."""
    person = trial.victims.only(slice(1))
    record = enroll(trial.scheme, person)
    return min(time_repeatedly(lambda: trial.scheme.distance(record, person.probes[:1]), repeat=3, number=1))
