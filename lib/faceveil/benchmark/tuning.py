"""Choose a scheme's size and threshold in a split's rehearsals, on samples that nothing was fitted on."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from faceveil.core import metrics
from faceveil.core.cohort import Cohort
from faceveil.core.metrics import Rates
from faceveil.core.protocols import Split
from faceveil.core.scores import Scores
from faceveil.schemes.base import Attributes
from faceveil.schemes.scoring import STOLEN_TOKEN, score

if TYPE_CHECKING:
    from faceveil.benchmark.configuration import Configuration

MAX_FNMR = 0.05
ALLOWANCE = 0.2  # a size is accurate enough if it rejects at most this share more probes than the best size does
UNSEEN_REJECTIONS = 0.5  # every size is taken to reject so many more, so that tiny parts of a probe decide nothing
PEOPLE_IF_SLOW = 100
FEWEST_FALSE_MATCHES = 20  # sizes are compared at a higher FMR than the target, if that gives fewer than these
FALSE_MATCHES = 150  # each rehearsal should see so many, for a steady threshold


class Choice(NamedTuple):
    settings: dict[str, Any]
    conflict: bool = False  # no setting accepted 95% of genuine probes within the FMR target


def choose_settings(configuration: Configuration, rehearsals: Sequence[Split], fmr: float) -> Choice:
    """Return the most protective of the configuration's `choices` that still recognises people in the rehearsals.

    For a scheme with a threshold, that is the first size that rejects hardly more genuine probes than the best one. For
    a scheme that only accepts or rejects, `strongest` has the rule.
    """
    scheme = configuration.scheme
    choices = configuration.choices
    if len(choices) < 2:
        return Choice(choices[0] if choices else {})
    rehearsals = [replace(split, evaluation=affordable(scheme, split.evaluation)) for split in rehearsals]
    if not (rehearsals and all(_has_genuine_probes(split.evaluation) for split in rehearsals)):
        return Choice({})

    def scores_at(rung: int) -> Scores:
        return rehearse(replace(scheme, **choices[rung]), rehearsals, int(FALSE_MATCHES / fmr))

    if scheme.fixed_threshold is None:
        rejections = np.array([smooth_rejections(scores_at(rung), fmr) for rung in range(len(choices))])
        is_good_enough = rejections <= (1 + ALLOWANCE) * rejections.min()
        return Choice(choices[int(is_good_enough.argmax())])

    def rates_at(rung: int) -> Rates:
        scores = scores_at(rung)
        rates = scores.rates(scheme.fixed_threshold)
        false_matches = rates.fmr
        if Attributes.of(scheme).needs_every_trait:
            false_matches = max(false_matches, _fmr_with_one_trait(replace(scheme, **choices[rung]), rehearsals))
        return Rates(false_matches, cautious(rates.fnmr, len(scores.genuine)))

    rung, conflict = strongest(len(choices), rates_at, fmr)
    return Choice(choices[rung], conflict)


def _fmr_with_one_trait(lock: Any, rehearsals: Sequence[Split]) -> float:
    """Return the highest FMR that is left of a lock on every trait, once a thief has one of those."""
    by_held_trait = defaultdict(list)
    for split in rehearsals:
        for held, remainder in split.fit(lock).remainders().items():
            by_held_trait[held].append(score(remainder, split.evaluation))
    return max((Scores.pooled(scores).rates(lock.fixed_threshold).fmr for scores in by_held_trait.values()), default=0)


def as_json(configuration: Configuration, choice: Mapping[str, Any]) -> str:
    """Return the entry of the column `settings` for one of a configuration's sizes. It has the user's settings too."""
    settings = configuration.given_settings | dict(choice)
    return json.dumps(settings, default=lambda value: value.item() if isinstance(value, np.generic) else str(value))


def sized(configuration: Configuration, settings: str) -> Any:
    """Return the configuration's scheme at the size that an entry of the column `settings` names, not yet fitted."""
    choice = next((choice for choice in configuration.choices if as_json(configuration, choice) == settings), {})
    return replace(configuration.scheme, **choice)


def smooth_rejections(scores: Scores, fmr: float) -> float:
    """Return how many genuine probes are rejected at this FMR, where one near the threshold counts in part.

    Good features leave only a few rejections to count, and then luck would choose the size. So each genuine distance is
    blurred, by the width that Scott's rule gives a kernel density estimate.
    """
    measurable_fmr = min(FEWEST_FALSE_MATCHES / len(scores.impostor), 0.1)
    threshold = scores.threshold(max(fmr, measurable_fmr))
    blur = max(scores.genuine.std() * len(scores.genuine) ** -0.2, 1e-30)
    return float(ndtr((scores.genuine - threshold) / blur).sum()) + UNSEEN_REJECTIONS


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
        [score(split.fit(scheme), split.evaluation, STOLEN_TOKEN, max_comparisons) for split in rehearsals]
    )


def affordable(scheme: Any, people: Cohort) -> Cohort:
    """Return the people on whom every size is tried. For a slow scheme they are fewer, with only genuine probes."""
    if not Attributes.of(scheme).is_slow:
        return people
    people = people.at_most(PEOPLE_IF_SLOW)
    return replace(people, probe_rows=people.probe_rows[~np.isin(people.probe_rows, people.enroll_rows)])


def _has_genuine_probes(people: Cohort) -> bool:
    return not np.isin(people.probe_rows, people.enroll_rows).all()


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
