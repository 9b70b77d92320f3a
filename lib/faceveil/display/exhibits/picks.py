"""Which scheme to pick, what it costs, and what breaks it.

Fit to use is a scheme that recognises people, and leaks nothing above chance to a thief of the database. Of those, the
pick is the most accurate.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.benchmark.claims import FAILED, INCONCLUSIVE, UNTESTED, verdict
from faceveil.benchmark.recognition import Recognition
from faceveil.display import words
from faceveil.display.exhibits import Card
from faceveil.display.exhibits.comparison import GENERIC_ONLY, attacks_met, forgeries
from faceveil.display.exhibits.recognition import misses_target
from faceveil.display.units import percent, target

if TYPE_CHECKING:
    from faceveil.result import Result

QUESTIONS = {
    words.FACE_ALONE: "With the face alone:",
    words.WITH_TOKEN: "With a token (a secret that each person carries):",
    words.WITH_KEY_HOLDER: "With a separate party who holds a key:",
}
PROVISOS = {
    words.WITH_TOKEN: ", while tokens stay secret",
    words.WITH_KEY_HOLDER: ", while the key and the scores stay secret",
}
LEAKS = {"attack_success": "can be forged", "unsigned_cosine": "gives faces away", "linkability": "can be linked"}
THIEVES = {
    "database": "With the database",
    "full_disclosure": "With the tokens or keys too",
    "scores_only": "From scores alone",
}
USELESS = 0.25  # an EER, or how far the FNMR lies above the unprotected one
HOPELESS = 0.9  # of records opened, from which no scheme is less bad than another


def best_features(result: Result) -> str:
    """The feature type that recognises best, of those that the most schemes were measured on."""

    def merit(features: str) -> tuple[int, float]:
        count = sum(scheme.configuration.features == features for scheme in result.schemes)
        return -count, result.baseline(features).mean("eer")

    return min(result.study.features, key=merit)


def picks(result: Result, features: str) -> list[Card]:
    """One for each thing that a scheme may need besides the face."""
    schemes, cards = [scheme for scheme in result.schemes if scheme.configuration.features == features], []
    for need, question in QUESTIONS.items():
        if candidates := [scheme for scheme in schemes if words.needs(scheme.configuration.scheme) == need]:
            cards.append(_pick(result, question, candidates))
    return cards


def _pick(result: Result, question: str, candidates: Sequence[Recognition]) -> Card:
    rate = "eer" if all(scheme.is_graded for scheme in candidates) else "fnmr"

    def rank(scheme: Recognition) -> tuple[bool, float]:
        """An FNMR that was bought with too high an FMR comes last."""
        return rate == "fnmr" and misses_target(scheme), np.nan_to_num(scheme.mean(rate), nan=1)

    ranked = sorted(candidates, key=rank)
    fit = [scheme for scheme in ranked if _recognises(result, scheme) and not _leaks(result, scheme)]
    if not fit:
        return Card(question, "nothing is fit to use", _least_bad(result, ranked), "bad")

    best = next((scheme for scheme in fit if attacks_met(result, scheme.configuration) != GENERIC_ONLY), fit[0])
    ties = [other for other in fit if other is not best and _is_open(best, other, rate)]
    sentences, doubts = [_cost(result, best), _breaks(result, best)], _doubts(result, best)
    if ties:
        titles = words.listed([words.scheme_title(other.configuration) for other in ties])
        sentences.append(f"The intervals leave its lead over {titles} open.")
    title = words.scheme_title(best.configuration) + PROVISOS.get(words.needs(best.configuration.scheme), "")
    return Card(question, title, " ".join([*sentences, *doubts]), "open" if doubts else "good")


def _doubts(result: Result, scheme: Recognition) -> list[str]:
    """Why a scheme that was not broken still earns no tick."""
    doubts = []
    if attacks_met(result, scheme.configuration) == GENERIC_ONLY:
        doubts.append("It met only generic attacks, which proves little.")
    if undecided := _leaks(result, scheme, (INCONCLUSIVE, UNTESTED)):
        doubts.append(f"This data leaves open whether it {words.listed(undecided)}.")
    if scheme.mean("fnmr") > USELESS:
        doubts.append("These features reject too many for daily use.")
    return doubts


def _least_bad(result: Result, ranked: Sequence[Recognition]) -> str:
    def badness(scheme: Recognition) -> tuple[float, float]:
        opened = np.nan_to_num(forgeries(result, scheme.configuration, "database").value)
        return min(round(opened, 1), HOPELESS), -_log2_guesses(result, scheme)

    usable = [scheme for scheme in ranked if _recognises(result, scheme)]
    scheme = min(usable, key=badness) if usable else ranked[0]
    lead = words.scheme_title(scheme.configuration)
    if len(ranked) > 1:
        is_less_bad = usable and badness(scheme) < (HOPELESS, 0)
        among = "" if len(usable) == len(ranked) else " of those that still recognise people"
        lead = f"The least bad{among}, {lead}," if is_less_bad else f"Even the most accurate, {lead},"
    fault = f"{words.listed(_leaks(result, scheme))} once its database is stolen" if usable else "rejects too many"
    return f"{lead} {fault}. {_cost(result, scheme)} {_breaks(result, scheme)}"


def _recognises(result: Result, scheme: Recognition) -> bool:
    """A rate that could not be measured speaks neither way."""
    return not (scheme.mean("eer") > USELESS or scheme.mean("fnmr") > _unprotected_fnmr(result, scheme) + USELESS)


def _unprotected_fnmr(result: Result, scheme: Recognition) -> float:
    """With its threshold set in the same way or, beside a scheme that has none, at that scheme's own FMR."""
    baseline = result.baseline(scheme.configuration.features)
    return baseline.mean("fnmr") if scheme.is_graded else baseline.fnmr_at_fmr_of(scheme)


def _log2_guesses(result: Result, scheme: Recognition) -> float:
    """What the median record costs to open, where guessing is all that a thief has. Otherwise 0."""
    rows = result.attacks_on(scheme.configuration).findings
    costs = [row.value for row in rows if (row.metric, row.target) == ("log2_hashes_median", "stolen")]
    return (
        float(min(costs)) if costs and forgeries(result, scheme.configuration, "database").basis == "estimated" else 0
    )


def _leaks(result: Result, scheme: Recognition, verdicts: tuple[str, ...] = (FAILED,)) -> list[str]:
    security, found = result.attacks_on(scheme.configuration), []
    for metric, leak in LEAKS.items():
        if verdict(security.find(metric, "database", "stolen" if metric == "attack_success" else None)) in verdicts:
            found.append(leak)
    return found


def _is_open(best: Recognition, other: Recognition, rate: str) -> bool:
    return other.eer_minus(best).low <= 0 if rate == "eer" else other.estimate(rate).low <= best.estimate(rate).high


def _cost(result: Result, scheme: Recognition) -> str:
    baseline = result.baseline(scheme.configuration.features)
    if np.isnan(scheme.mean("fnmr")):
        return (
            f"It errs {words.with_interval(scheme.estimate('eer'))} of the time where its two errors are equal, "
            f"against {percent(baseline.mean('eer'))} unprotected."
        )
    missed = f", which misses the target of {target(result.study.params.fmr)}" if misses_target(scheme) else ""
    unprotected = percent(_unprotected_fnmr(result, scheme)) + " unprotected"
    if not scheme.is_graded:
        unprotected += " at equal strictness"
    return (
        f"It rejects {words.with_interval(scheme.estimate('fnmr'))} of genuine attempts, against {unprotected}, "
        f"and accepts {percent(scheme.mean('fmr'))} of impostors{missed}."
    )


def _breaks(result: Result, scheme: Recognition) -> str:
    """What the database gives, the weakest thief whose forgeries pass, and whether the matcher's scores are enough."""
    findings = {threat: forgeries(result, scheme.configuration, threat) for threat in THIEVES}
    broken = {threat: finding for threat, finding in findings.items() if verdict(finding) == FAILED}
    sentences = []
    if np.isnan(findings["database"].value):
        sentences.append("No attack on its database could be run.")
    elif "database" not in broken:
        stolen = findings["database"]
        sentences.append(f"With the database alone, forgeries open {stolen.value:.0%}; chance is {stolen.chance:.0%}.")
    for threat, finding in broken.items():
        if threat != "full_disclosure" or "database" not in broken:
            guesses = _log2_guesses(result, scheme) if finding.basis == "estimated" else 0
            budget = f", given 2^{LOG2_BUDGET} guesses; the median record takes 2^{guesses:.0f}" if guesses else ""
            how = words.attack_title(finding.attack) + budget
            with_token = threat == "scores_only" and len(scheme.scenarios) > 1
            thief = "With a token and the scores" if with_token else THIEVES[threat]
            sentences.append(f"{thief}, forgeries open {finding.value:.0%} ({how}).")
    return " ".join(sentences)
