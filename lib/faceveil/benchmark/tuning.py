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
PEOPLE = 100  # so many of each rehearsal serve to choose a size
DISTINCT_KEYS = 8
COMPARISONS_FOR_EER = 20_000
FALSE_MATCHES = 150  # each rehearsal should see so many, for a steady threshold


class Choice(NamedTuple):
    settings: dict[str, Any]
    conflict: bool = False  # no setting accepted 95% of genuine probes within the FMR target


def choose_settings(configuration: Configuration, rehearsals: Sequence[Split], fmr: float) -> Choice:
    """Return the most protective of the configuration's `choices` that still recognises people in the rehearsals.

    For a scheme with a threshold, that is the first whose EER lies within a point of the best. For one that only
    accepts or rejects, `strongest` has the rule.
    """
    scheme = configuration.scheme
    choices = configuration.choices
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
    """Return the threshold that gives this FMR in the rehearsals, or NaN if they have too few impostors to show it."""
    if scheme.fixed_threshold is not None:
        return float(scheme.fixed_threshold)
    if not rehearsals:
        return np.nan
    scores = rehearse(scheme, rehearsals, min(max_comparisons, max(int(FALSE_MATCHES / fmr), 100_000)))
    return metrics.fmr_threshold(impostor=scores.impostor, fmr=fmr)


def rehearse(scheme: Any, rehearsals: Sequence[Split], max_comparisons: int) -> Scores:
    """Return the scores of all rehearsals, with the scheme fitted anew in each, and any token stolen."""
    return Scores.pooled(
        [
            score(scheme.fit(split.fitting_vectors), split.evaluation, STOLEN_TOKEN, max_comparisons)
            for split in rehearsals
        ]
    )


def _for_choosing(people: Cohort) -> Cohort:
    """Return fewer people with fewer keys, since every size is tried on them. Enrolled samples are no probes here."""
    people = people.at_most(PEOPLE)
    probes = people.probe_rows[~np.isin(people.probe_rows, people.enroll_rows)]
    return replace(people, probe_rows=probes, distinct_keys=DISTINCT_KEYS)


def cautious(fnmr: float, probes: int) -> float:
    """Return the FNMR plus one standard error, since the strongest setting that passes has usually been lucky."""
    return fnmr + np.sqrt(fnmr * (1 - fnmr) / probes)


def strongest(rungs: int, rates_at: Callable[[int], Rates], fmr: float) -> tuple[int, bool]:
    """Search a ladder of sizes, which runs from the strongest at rung 0 to the most lenient.

    Returns:
        The strongest rung that accepts 95% of genuine probes within the target `fmr`, and whether those two aims
        conflict. If they do, the FMR wins, and the rung is the most lenient one that keeps to it.
    """
    rates = cache(rates_at)
    rung = bisect_left(range(rungs - 1), True, key=lambda i: rates(i).fnmr <= MAX_FNMR or rates(i).fmr > fmr)
    while rung > 0 and rates(rung).fmr > fmr:
        rung -= 1
    return rung, bool(rates(rung).fnmr > MAX_FNMR or rates(rung).fmr > fmr)
