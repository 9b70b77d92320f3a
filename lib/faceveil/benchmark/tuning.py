"""Choose a scheme's sizes and threshold in a split's rehearsals, on samples that nothing was fitted on.

The rule is the same for all schemes: the most protective size that still recognises.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from faceveil.core import metrics
from faceveil.core.cohort import Cohort
from faceveil.core.metrics import Rates
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes.scoring import STOLEN_TOKEN, score

if TYPE_CHECKING:
    from faceveil.benchmark.configuration import Configuration

MAX_FNMR = 0.05
EER_ALLOWANCE = 0.01
PEOPLE = 100  # of each rehearsal, for choosing a size
DISTINCT_KEYS = 8
COMPARISONS_FOR_EER = 20_000
FALSE_MATCHES = 150  # that each rehearsal should see, for a steady threshold


class Choice(NamedTuple):
    settings: dict[str, Any]
    conflict: bool = False  # no setting accepted 95% of genuine probes within the FMR target


def choose_settings(configuration: Configuration, rehearsals: Sequence[Split], fmr: float) -> Choice:
    """From the scheme's `choices`, which run from the most protective to the least."""
    scheme, choices = configuration.scheme, configuration.choices
    smaller = [replace(split, evaluation=_for_choosing(split.evaluation)) for split in rehearsals]
    if not (choices and smaller and all(len(split.evaluation.probe_rows) for split in smaller)):
        return Choice({})

    if scheme.fixed_threshold is None:
        eers = [rehearse(replace(scheme, **choice), smaller, COMPARISONS_FOR_EER).eer for choice in choices]
        good_enough = np.array(eers) <= min(eers) + EER_ALLOWANCE
        return Choice(choices[int(good_enough.argmax())])

    def rates_at(rung: int) -> Rates:
        scores = rehearse(replace(scheme, **choices[rung]), smaller, int(FALSE_MATCHES / fmr))
        rates = scores.rates(scheme.fixed_threshold)
        return Rates(rates.fmr, cautious(rates.fnmr, len(scores.genuine)))

    rung, conflict = strongest(len(choices), rates_at, fmr)
    return Choice(choices[rung], conflict)


def choose_threshold(scheme: Any, rehearsals: Sequence[Split], fmr: float, max_comparisons: int) -> float:
    """NaN where the rehearsals hold too few impostors to measure that FMR."""
    if scheme.fixed_threshold is not None:
        return float(scheme.fixed_threshold)
    if not rehearsals:
        return np.nan
    scores = rehearse(scheme, rehearsals, min(max_comparisons, max(int(FALSE_MATCHES / fmr), 100_000)))
    return metrics.fmr_threshold(impostor=scores.impostor, fmr=fmr)


def rehearse(scheme: Any, rehearsals: Sequence[Split], max_comparisons: int) -> Scores:
    """The scores of all rehearsals, with the scheme fitted anew in each, and any token stolen."""
    return Scores.pooled(
        [
            score(scheme.fit(split.fitting_vectors), split.evaluation, STOLEN_TOKEN, max_comparisons)
            for split in rehearsals
        ]
    )


def _for_choosing(people: Cohort) -> Cohort:
    """Each size is tried, so with fewer people and keys, and only with the probes that were not enrolled."""
    people = people.at_most(PEOPLE)
    probes = people.probe_rows[~np.isin(people.probe_rows, people.enroll_rows)]
    return replace(people, probe_rows=probes, distinct_keys=DISTINCT_KEYS)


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
