"""Choose a scheme's sizes on background people, by one rule for all: the most protective that still recognises."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from faceveil.benchmark.scores import score
from faceveil.core.metrics import Rates
from faceveil.core.protocols import Cohort
from faceveil.core.scores import Scores
from faceveil.schemes import Scheme

MAX_FNMR = 0.05
EER_ALLOWANCE = 0.01
PEOPLE_FOR_EER = 40
PEOPLE_FOR_OPERATING_POINT = 200


class Choice(NamedTuple):
    settings: dict[str, Any]
    conflict: bool = False  # no setting accepted 95% of genuine probes within the FMR target


def choose_settings(scheme: Any, background: Cohort, fmr: float) -> Choice:
    """From the scheme's `choices`, which run from the most protective to the least."""
    choices = [dict(settings) for settings in getattr(scheme, "choices", [])]
    has_probes = not np.isin(background.probe_rows, background.enroll_rows).any()
    if not choices or len(background) < 4 or not has_probes:
        return Choice({})
    if scheme.fixed_threshold is None:
        people = background.at_most(PEOPLE_FOR_EER)
        eers = [cross_scores(replace(scheme, **settings), people).eer for settings in choices]
        return Choice(next(one for one, eer in zip(choices, eers, strict=True) if eer <= min(eers) + EER_ALLOWANCE))
    people = background.at_most(PEOPLE_FOR_OPERATING_POINT)

    def rates_at(rung: int) -> Rates:
        scores = cross_scores(replace(scheme, **choices[rung]), people)
        rates = scores.rates(scheme.fixed_threshold)
        return Rates(rates.fmr, cautious(rates.fnmr, len(scores.genuine)))

    rung, conflict = strongest(len(choices), rates_at, fmr)
    return Choice(choices[rung], conflict)


def cautious(fnmr: float, probes: int) -> float:
    """One standard error higher: the strongest setting that passes has usually been lucky."""
    return fnmr + np.sqrt(fnmr * (1 - fnmr) / probes)


def strongest(rungs: int, rates_at: Callable[[int], Rates], fmr: float) -> tuple[int, bool]:
    """The strongest rung that accepts 95% of genuine probes within the FMR target, and whether the two conflict.

    Where they do, the FMR wins: the answer is the most lenient rung that keeps to it.
    """
    rates = cache(rates_at)
    rung = bisect_left(range(rungs - 1), True, key=lambda i: rates(i).fnmr <= MAX_FNMR or rates(i).fmr > fmr)
    while rung > 0 and rates(rung).fmr > fmr:
        rung -= 1
    return rung, bool(rates(rung).fnmr > MAX_FNMR or rates(rung).fmr > fmr)


def cross_scores(scheme: Scheme, people: Cohort) -> Scores:
    """Fit on half of the people and score the other half, both ways round."""
    halves = [people.only(np.arange(start, len(people), 2)) for start in (0, 1)]
    return Scores.pooled([score(scheme.fit(seen.samples), new) for seen, new in (halves, halves[::-1])])
