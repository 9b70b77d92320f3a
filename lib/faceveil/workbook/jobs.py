"""The long loops of the notebooks, spread over the cores. Each job reads what it needs from the run folder."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from faceveil.benchmark import training
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.benchmark.comparison import Entry, make_entry
from faceveil.benchmark.configuration import Configuration, headlines
from faceveil.benchmark.outcomes import Outcome, tabulate
from faceveil.benchmark.recognition import measure
from faceveil.benchmark.security_summary import rows_of
from faceveil.benchmark.trial import Trial, make_trial
from faceveil.core.threads import on_all_cores
from faceveil.schemes import Scheme, check_scheme
from faceveil.workbook.folder import SECURITY
from faceveil.workbook.params import Params
from faceveil.workbook.study import Study


def load_trial(study: Study, configuration: Configuration, params: Params, repeat: int = 0) -> Trial:
    split = study.split(configuration.features, repeat, trained=configuration.scheme == "gan_rp")
    return make_trial(study.recognition(configuration), split, study.space(configuration.features), params)


def attack_all(study: Study, params: Params) -> pd.DataFrame:
    """Every attack on each scheme, and the main ones on each further shape of the paper's."""
    repeats, thorough = range(min(params.attack_repeats, params.repeats)), headlines(study.configurations)
    calls = [(study, one, params, repeat, one in thorough) for one, repeat in product(study.configurations, repeats)]
    outcomes: dict[Configuration, list[Outcome]] = {one: [] for one in study.configurations}
    for call, found in zip(calls, on_all_cores(_attack, calls), strict=True):
        outcomes[call[1]] += found
    return pd.concat([tabulate(*item) for item in outcomes.items()], ignore_index=True)


def renew_all(
    study: Study, papers: Sequence[Configuration], params: Params
) -> dict[tuple[str, bool], training.Renewal]:
    """By feature type, and by whether the generator was trained for long."""
    cases = list(product(papers, (False, True)))
    renewals = on_all_cores(_renew, [(study, one, params, long) for one, long in cases])
    return {(one.features, long): renewal for (one, long), renewal in zip(cases, renewals, strict=True)}


def load_entries(study: Study) -> list[Entry]:
    security, params = study.security(), study.params(SECURITY)
    return [
        make_entry(
            study.recognition(one),
            rows_of(security, one),
            study.split(one.features, trained=one.scheme == "gan_rp"),
            params,
        )
        for one in headlines(study.configurations)
    ]


def evaluate(study: Study, scheme: Scheme) -> list[Entry]:
    """Measure and attack a scheme that was written in a notebook cell, on each feature type that it suits."""
    check_scheme(scheme)
    params, entries = study.params(SECURITY), []
    for features in study.lengths:
        if features == "binary" and getattr(scheme, "real_features_only", False):
            continue
        configuration = Configuration(features, type(scheme).__name__, own=scheme)
        recognition = measure(configuration, study.splits(features), params)
        splits = (study.split(features, repeat) for repeat in range(min(params.attack_repeats, params.repeats)))
        outcomes = [
            one for split in splits for one in audit(make_trial(recognition, split, study.space(features), params))
        ]
        entries.append(make_entry(recognition, tabulate(configuration, outcomes), study.split(features), params))
    return entries


def _attack(study: Study, configuration: Configuration, params: Params, repeat: int, thorough: bool) -> list[Outcome]:
    return (audit if thorough else audit_shape)(load_trial(study, configuration, params, repeat))


def _renew(study: Study, configuration: Configuration, params: Params, long: bool) -> training.Renewal:
    scheme: Any = configuration.build(params)
    scheme = replace(scheme, **training.LONG_TRAINING) if long else scheme
    return training.renew(scheme, study.split(configuration.features).evaluation, params.attack_fmrs[0])
