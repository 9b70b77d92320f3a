"""Measure a scheme at every one of its sizes, and not only at the chosen one. This is the path to sizes.csv.

Nothing here feeds back into the choice of a size, which `tuning` makes on other people.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from faceveil.attacks import Attack, Experiment, arsenal, written_for
from faceveil.attacks.outcome import CHANCE, SEVERAL_RECORDS, Outcome
from faceveil.attacks.trial import Trial
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.tuning import FALSE_MATCHES, affordable, as_json, sized
from faceveil.core.arrays import Array
from faceveil.core.params import Params
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes import is_built_in
from faceveil.schemes.base import SCORES_ONLY, Attributes
from faceveil.schemes.scoring import STOLEN_TOKEN, enroll, record_bytes, score

VICTIMS = 20  # of the first split, at each size
USELESS_FNMR = 0.5


def measure_sizes(
    configuration: Configuration, split: Split, params: Params, chosen: dict[str, Any], chosen_scores: Scores
) -> list[dict[str, Any]]:
    """Return a row for each size of a configuration in one split, with any token stolen.

    Args:
        configuration: gives the scheme and its sizes.
        split: the people to fit on, and those to evaluate on.
        params: gives the target FMR, and the limit on comparisons.
        chosen: the settings that were chosen in this split.
        chosen_scores: the scores that those settings have given.
    """
    sizes = list(configuration.choices) if chosen in configuration.choices else [*configuration.choices, chosen]
    is_slow = Attributes.of(configuration.scheme).is_slow and len(sizes) > 1
    people = affordable(configuration.scheme, split.evaluation)
    comparisons = min(params.max_comparisons, int(FALSE_MATCHES / params.fmr))

    rows = []
    for settings in sizes:
        row = {"settings": as_json(configuration, settings), "splits_chosen": int(settings == chosen)}
        rows.append(row)
        if is_slow and split.repeat > 0:
            continue
        scheme = split.fit(replace(configuration.scheme, **settings))
        scores = chosen_scores
        if settings != chosen or is_slow:
            scores = score(scheme, people, STOLEN_TOKEN, comparisons)
        is_graded = scheme.fixed_threshold is None
        rates = scores.rates(scores.threshold(params.fmr) if is_graded else scheme.fixed_threshold)
        row |= {
            "record_bytes": record_bytes(scheme, enroll(scheme, people.only(slice(1)))),
            "eer": scores.eer if is_graded else np.nan,
            "fnmr": rates.fnmr,
            "fmr": rates.fmr,
            "genuines": len(scores.genuine),
        }
    return rows


def pool_sizes(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Return one row for each size, from the rows of all splits. The size that was chosen most often is `chosen`."""
    by_size = pd.DataFrame(rows).groupby("settings", sort=False)
    sizes = by_size[["record_bytes", "eer", "fnmr", "fmr"]].mean().join(by_size[["genuines", "splits_chosen"]].sum())
    sizes["chosen"] = sizes.index == sizes.splits_chosen.idxmax()
    return sizes.round({"record_bytes": 0}).astype({"record_bytes": int, "genuines": int}).reset_index()


def attack_sizes(
    trial: Trial, configuration: Configuration, split: Split, sizes: pd.DataFrame, extra: Sequence[Any]
) -> Array:
    """Return the face recovery from one record and its keys, at each of a scheme's sizes.

    Args:
        trial: the trial of the chosen size, of whose victims a few are attacked.
        configuration: gives the scheme and its sizes.
        split: the trial's split, on which each size is fitted.
        sizes: what `pool_sizes` returned. A slow scheme gets NaN for a size that nobody would use.
        extra: the attacks that the user aims at every scheme.
    """
    is_usable = sizes.chosen | ((sizes.fmr <= trial.fmrs[0]) & (sizes.fnmr <= USELESS_FNMR))
    recoveries = np.full(len(sizes), np.nan)
    for row, settings in enumerate(sizes.settings):
        if is_usable[row] or not Attributes.of(trial.scheme).is_slow:
            scheme = split.fit(sized(configuration, settings))
            recoveries[row] = _attack_size(replace(trial, scheme=scheme, victims=trial.victims.at_most(VICTIMS)), extra)
    return recoveries


def _attack_size(trial: Trial, extra: Sequence[Any]) -> float:
    scheme = trial.scheme
    attacks, _, experiments = arsenal(scheme, extra)
    if is_built_in(type(scheme)):  # The generic attacks are slow, and with the keys they recover less than ours.
        ours = [item for item in written_for(scheme) if isinstance(item, Attack) and item.threat != SCORES_ONLY]
        attacks = ours + [attack for attack in attacks if attack in extra]

    outcomes: list[Outcome] = []
    for attack in attacks:
        outcomes += trial.judge(attack.threat, attack.name, trial.estimates(attack), targets=())
    outcomes += [_first_recovery(experiment, trial) for experiment in experiments if experiment.guesses]
    return recovery_from_one_record(outcomes)


def recovery_from_one_record(outcomes: Sequence[Outcome]) -> float:
    """Return the median victim's face recovery, if each victim meets the best of the attacks on a single record."""
    cosines = [
        outcome.values
        for outcome in outcomes
        if (outcome.metric, outcome.target) == ("unsigned_cosine", "unprotected")
        and outcome.attack not in (CHANCE, *SEVERAL_RECORDS)
    ]
    return float(np.median(np.max(cosines, axis=0)))


def _first_recovery(experiment: Experiment, trial: Trial) -> Outcome:
    """Run an experiment only as far as its face recovery, since what follows that takes far longer."""
    return next(outcome for outcome in experiment.run(trial) if outcome.metric == "unsigned_cosine")
