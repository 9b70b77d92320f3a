"""Attack each configuration on a few splits. This is the path from stolen records to security.csv."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from faceveil.attacks import Knowledge
from faceveil.attacks.outcome import ESTIMATES, WORST_CASE, Outcome
from faceveil.attacks.traits import hold_one_trait, trait_leaks
from faceveil.attacks.trial import Trial
from faceveil.benchmark.attacker import Attacker
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.costs import measure_costs
from faceveil.benchmark.groups import group_leaks, victims_from_all_groups
from faceveil.benchmark.pictures import Forger
from faceveil.benchmark.pooling import Finding, pool
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.sizes import attack_sizes, recovery_from_one_record
from faceveil.benchmark.study import Study
from faceveil.benchmark.training import split_for
from faceveil.core.arrays import Array, Arrays
from faceveil.core.cohort import Cohort
from faceveil.core.protocols import Split
from faceveil.core.threads import here_or_on_all_cores
from faceveil.data.loading import Background
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected

VICTIM_BYTES = 128 * 2**20  # the most memory that the victims' records of one split may take
DRAWN_RENEWALS = 300  # so many renewed records in a split, each beside three old ones, make the figures smooth
MOST_KEYS_EACH = 8


@dataclass(frozen=True, repr=False)
class Security:
    """What the attacks on one configuration achieved, pooled over the attacked splits.

    If `attack_repeats` is 0, there are no findings, and the only arrays are the costs. The keys of `arrays` are:

    - `enroll_seconds`, `verify_seconds` and `token_bytes`, the costs of the shape that stands for a scheme;
    - `victim_rows/SPLIT`, the rows from which the victims enrolled, and `estimates/SPLIT/THREAT/ATTACK`;
    - `recovered`, the first few faces that a thief of the database recovered;
    - `THREAT/mated` and `THREAT/non_mated`, the distances of that threat's best linker;
    - for figures, `THREAT/one_person` and `THREAT/two_people`, the distances of the linker `THREAT/drawn_linker` under
      several keys, and the distances `pseudo_impostors/SPLIT`;
    - `pictures/THREAT`, the rebuilt pictures of the victims who enrolled from `picture_rows`, or `why_no_pictures`;
    - `recovery_by_size`, with an entry for each of the configuration's rows of sizes.csv;
    - `outside_faces`, how many samples of `attacker_data` were used;
    - `extra_threats`, the threat of each attack that the user aimed at every scheme.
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

    def estimates(self, study: Study) -> pd.DataFrame:
        """Return a row for each attack that really ran, split and victim, with what it made of that victim's record."""
        tables = []
        for key in self.arrays:
            if key.startswith(f"{ESTIMATES}/"):
                _, repeat, threat, name = key.split("/", 3)
                rows = self.arrays[f"victim_rows/{repeat}"]
                vectors = study.split(self.configuration.features, int(repeat)).evaluation.vectors
                columns: dict[str, Any] = {"threat": threat, "attack": name, "repeat": int(repeat)}
                columns["subject"] = study.samples.subjects[rows[:, 0]]
                columns["estimate"] = list(self.arrays[key])
                columns["enrolled"] = list(vectors[rows].mean(1, dtype=np.float32))
                tables.append(pd.DataFrame(columns))
        return pd.concat(tables) if tables else pd.DataFrame()


def attack(
    study: Study, recognitions: Sequence[Recognition], extra: Sequence[Any] = (), attacker_data: Background = None
) -> Iterator[Security]:
    """Run the attacks on each measured scheme. Long work spreads over the cores.

    Args:
        study: the people and their features, from `make_study`.
        recognitions: from `measure`, whose distances set the thresholds that a forgery has to pass.
        extra: the user's attacks and linkers, which meet every scheme.
        attacker_data: the faces that the attacker knows, in place of the parameter of that name.

    Yields:
        One security for each recognition that is not an unprotected baseline, in their order.
    """
    protected = [recognition for recognition in recognitions if not recognition.configuration.is_baseline]
    repeats = min(study.params.attack_repeats, study.protocol.repeats)
    source = attacker_data or study.params.attacker_data
    attacker = Attacker.of(study, source) if source and protected and repeats else None

    def calls() -> Iterator[tuple[Any, ...]]:
        """Yield the arguments of `_attack_split`, one trial at a time so that few are in memory."""
        for recognition in protected:
            for repeat in range(repeats):
                trial = make_trial(study, recognition, repeat, attacker)
                sizes = recognition.analyses["sizes"]
                split = study.split(recognition.configuration.features, repeat)
                truths = {
                    trait.name: _centred(study.split(trait.name, repeat), trial.victims) for trait in split.traits
                }
                yield trial, extra, recognition.configuration, split, sizes, study.samples.groups, truths

    forgers = {features: Forger(study, features) for features in study.face_models if study.params.picture_victims}

    attacked_splits = here_or_on_all_cores(_attack_split, calls(), len(protected) * repeats)
    for recognition in protected:
        configuration = recognition.configuration
        findings: list[Finding] = []
        arrays = {"extra_threats": np.array([item.threat for item in extra], str)}
        if repeats:
            outcomes, arrays_of_splits = zip(*islice(attacked_splits, repeats), strict=True)
            if configuration.is_headline and configuration.features in forgers:
                trial = make_trial(study, recognition, 0, attacker)
                of_pictures, pictures = forgers[configuration.features].attack(trial, outcomes[0])
                outcomes[0].extend(of_pictures)
                arrays |= pictures
            findings, pooled_arrays = pool(configuration.scheme, outcomes)
            arrays.update(ChainMap(pooled_arrays, *arrays_of_splits))
        if configuration.is_headline:
            split = study.split(configuration.features)
            arrays |= measure_costs(recognition.scheme(split), split.evaluation)
        yield Security(configuration, findings, arrays)


def make_trial(study: Study, recognition: Recognition, repeat: int = 0, attacker: Attacker | None = None) -> Trial:
    """Choose the victims of one split, and gather what their attacker and their judge know."""
    params = study.params
    features = recognition.configuration.features
    split = split_for(study, recognition.configuration, repeat)
    people, known_rows = split.victims_and_attackers_rows()
    records_in_memory = max(2, VICTIM_BYTES // int(recognition.rows().record_bytes.iloc[repeat]))
    victims = victims_from_all_groups(people, study.samples.groups, min(params.max_victims, records_in_memory))
    keys_each = min(ceil(DRAWN_RENEWALS / len(victims)), MOST_KEYS_EACH, records_in_memory // (4 * len(victims)))

    other_faces = people.vectors[known_rows].astype(float)
    outsiders = attacker.people(features, repeat) if attacker else []
    known_faces = np.vstack(outsiders) if attacker else other_faces
    space = replace(study.features[features].extractor.space, traits=split.traits)
    return Trial(
        scheme=recognition.scheme(split),
        victims=victims,
        knowledge=Knowledge(known_faces, space, params.device),
        scores=recognition.scores(repeat),
        unprotected=score(Unprotected(), split.evaluation, max_comparisons=params.max_comparisons),
        fmrs=params.forgery_fmrs,
        repeat=repeat,
        keys_each=max(1, keys_each),
        outsiders=outsiders,
        mean_face=other_faces.mean(0),  # The judge stays the same, whatever the attacker knows.
    )


def _centred(split: Split, victims: Cohort) -> Array:
    """Return victims x features: each victim's mean enrollment vector in one trait, less that trait's centre."""
    return split.evaluation.vectors[victims.enroll_rows].mean(1) - split.fitting_vectors.mean(0)


def _attack_split(
    trial: Trial,
    extra: Sequence[Any],
    configuration: Configuration,
    split: Split,
    sizes: pd.DataFrame,
    groups: Array,
    truths: Arrays,
) -> tuple[list[Outcome], Arrays]:
    """Run every attack on the shape that stands for a scheme, and only the main ones on its other shapes.

    In the first split, the `sizes`, which are rows of sizes.csv, are attacked too. `groups` has an entry for each
    sample, and `truths` has each trait of the victims if their features are fused.
    """
    if configuration.is_headline:
        outcomes = audit(trial, extra)
        _, known_rows = split.victims_and_attackers_rows()
        outcomes += list(group_leaks(trial, outcomes, groups, known_rows))
        if truths:
            outcomes += [*trait_leaks(trial, outcomes, truths), *hold_one_trait(trial, outcomes, truths)]
    else:
        outcomes = audit_shape(trial, extra)

    arrays = {f"victim_rows/{trial.repeat}": trial.victims.enroll_rows}
    if trial.repeat == 0:
        arrays["outside_faces"] = np.array(sum(map(len, trial.outsiders)))
        arrays["recovery_by_size"] = np.array([recovery_from_one_record(outcomes)])
        if len(sizes) > 1:
            arrays["recovery_by_size"] = attack_sizes(trial, configuration, split, sizes, extra)
    return outcomes, arrays
