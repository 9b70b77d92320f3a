"""The rule that picks a scheme, and the sentences that say what the pick costs and what breaks it.

A scheme is fit to use if it recognises people, and leaks nothing above chance to a thief of the database. The pick is
the most accurate of the schemes that are fit to use, together with all that the data cannot tell from it.
"""

from typing import TYPE_CHECKING

import numpy as np

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.attacks.rare import LOG2_LIMIT
from faceveil.benchmark.claims import FAILED, INCONCLUSIVE, UNTESTED, verdict
from faceveil.benchmark.recognition import Recognition
from faceveil.display.exhibits import Card
from faceveil.display.exhibits.cells import forgeries, misses_target
from faceveil.display.exhibits.comparison import only_generic_with
from faceveil.display.exhibits.pictures import picture_sentence
from faceveil.display.exhibits.sizes import setting, sizing_caveat
from faceveil.display.exhibits.traits import opened_by_one_trait
from faceveil.display.units import percent, size, target
from faceveil.display.words import (
    FACE_ALONE,
    WITH_KEY_HOLDER,
    WITH_TOKEN,
    listed,
    needs,
    noun,
    scheme_title,
    with_interval,
)

if TYPE_CHECKING:
    from faceveil.result import Result

# For each thing that a scheme may need, the card's question and the proviso that follows the name of its pick
QUESTIONS = {
    FACE_ALONE: ("With the {} alone:", ""),
    WITH_TOKEN: ("With a token (a secret that each person carries):", ", while tokens stay secret"),
    WITH_KEY_HOLDER: ("With a separate party who holds a key:", ", while the key and the scores stay secret"),
}
# Each leak has a metric and a target in security.csv.
LEAKS = {
    "can be forged": ("attack_success", "stolen"),
    "gives its features away": ("unsigned_cosine", None),
    "can be linked": ("linkability", None),
}
USELESS = 0.25  # a scheme is of no use with a higher EER, or with an FNMR this far above the unprotected one
HOPELESS = 0.9  # once forgeries open this share of the records, no scheme is less bad than another
RULE = (
    "A scheme is fit to use if it is both safe and accurate enough. Safe means that a thief of its database does not "
    "clearly beat chance at forging, at recovering features or at linking records. Accurate enough means an EER of at "
    f"most {USELESS:.0%}, and at most {100 * USELESS:.0f} points more rejections than without protection. The pick is "
    "the most accurate scheme that is fit to use, but built-in schemes come first. Schemes that the data cannot tell "
    "apart share the pick. A question mark means that a doubt remains, as it always does for a scheme that is not "
    "built in."
)


def picks(result: Result, schemes: list[Recognition]) -> list[Card]:
    """Return a card with the pick among these schemes, for each thing that they may need besides the face."""
    cards = []
    for need, (question, proviso) in QUESTIONS.items():
        if candidates := [scheme for scheme in schemes if needs(scheme.configuration.scheme) == need]:
            cards.append(_pick(result, candidates, question.format(noun(result.study)), proviso))
    return cards


def _pick(result: Result, candidates: list[Recognition], question: str, proviso: str) -> Card:
    """Return the card that recommends one of the candidates, or says that none is fit to use."""
    rate = "eer" if all(scheme.is_graded for scheme in candidates) else "fnmr"

    def rank(scheme: Recognition) -> tuple[bool, float]:
        """Put the most accurate first, but an FNMR that was bought with too high an FMR last."""
        return rate == "fnmr" and misses_target(scheme), np.nan_to_num(scheme.mean(rate), nan=1)

    ranked = sorted(candidates, key=rank)
    fit = [scheme for scheme in ranked if _recognises(result, scheme) and not _leaks(result, scheme, FAILED)]
    if not fit:
        return Card(question, "nothing is fit to use", _least_bad(result, ranked), "bad")

    fit.sort(key=lambda scheme: scheme.configuration.is_users)
    best = fit[0]
    rivals = [other for other in fit[1:] if _may_be_as_good(other, best, rate)]
    sentences = [_cost(result, best)]
    if result.was_attacked:
        sentences.append(_breaks(result, best))
    if len(candidates) > 1:
        sentences = [*_beside_its_rivals(best, rivals, rate), *sentences, sizing_caveat(candidates).strip()]
    doubts = _doubts(result, [best, *rivals])
    answer = listed(_titles([best, *rivals]), "or") + (proviso if result.was_attacked else ", by accuracy alone")
    return Card(question, answer, " ".join(filter(None, sentences + doubts)), "open" if doubts else "good")


def _titles(schemes: list[Recognition]) -> list[str]:
    return [scheme_title(scheme.configuration) for scheme in schemes]


def _beside_its_rivals(best: Recognition, rivals: list[Recognition], rate: str) -> list[str]:
    """Return the sentences that say who shares the pick. The last of them names the best scheme, with its size."""
    title = scheme_title(best.configuration)
    ahead = []  # these are the user's own
    tied = []
    for rival in rivals:
        if rival.minus(best, rate).high < 0:
            ahead.append(rival)
        else:
            tied.append(rival)
    sentences = []
    if tied:
        sentences.append(f"The data cannot tell whether {title} is more accurate than {listed(_titles(tied), 'or')}.")
    for rival in ahead:
        record = size(rival.chosen_size.record_bytes)
        sentences.append(
            f"With records of {record}, {scheme_title(rival.configuration)} is more accurate than {title}."
        )
    settings = f" ({setting(best)})" if setting(best) else ""
    return [*sentences, f"{title} has records of {size(best.chosen_size.record_bytes)}{settings}."]


def _recognises(result: Result, scheme: Recognition) -> bool:
    """Return whether a scheme is accurate enough. A rate that was not measured is not held against it."""
    # At an FMR of 0 the baseline too may reject nearly everyone. That is no excuse, as only the target was asked for.
    unprotected = np.fmin(
        _unprotected_fnmr(result, scheme), result.baseline(scheme.configuration.features).mean("fnmr")
    )
    return not (scheme.mean("eer") > USELESS or scheme.mean("fnmr") > unprotected + USELESS)


def _leaks(result: Result, scheme: Recognition, *verdicts: str) -> list[str]:
    """Return the leaks to a thief of the database whose experiments ended with one of these verdicts."""
    find = result.attacks_on(scheme.configuration).find
    return [leak for leak, (metric, record) in LEAKS.items() if verdict(find(metric, "database", record)) in verdicts]


def _doubts(result: Result, picked: list[Recognition]) -> list[str]:
    """Return the reasons for which the schemes of a pick, although none of them was broken, still earn no tick."""
    if not result.was_attacked:
        return ["No attack was run, so nothing here says whether a scheme is safe."]
    doubts = []
    for scheme in picked:
        name = scheme_title(scheme.configuration) if len(picked) > 1 else "it"
        if "the database" in only_generic_with(result, scheme.configuration):
            doubts.append(f"From a thief of the database {name} met only generic attacks, which proves little.")
        elif scheme.configuration.is_users:
            doubts.append(f"Since {name} is not built in, faceveil cannot tell how strong the attacks on it were.")
        if breach := opened_by_one_trait(result, result.attacks_on(scheme.configuration)):
            share, trait = breach
            doubts.append(f"But {name} lets in {share:.0%} of the tries of a thief who has only the {trait}.")
        if undecided := _leaks(result, scheme, INCONCLUSIVE, UNTESTED):
            doubts.append(f"This data leaves open whether {name} {listed(undecided)}.")
    if picked[0].mean("fnmr") > USELESS:
        doubts.append("With these features, too many genuine attempts are rejected for daily use.")
    return doubts


def _least_bad(result: Result, ranked: list[Recognition]) -> str:
    """Return the sentences about the scheme that comes closest, where none is fit to use."""

    def badness(scheme: Recognition) -> tuple[float, float]:
        opened = np.nan_to_num(forgeries(result, scheme, "database").value)
        return min(round(opened, 1), HOPELESS), -_log2_guesses(result, scheme)

    usable = [scheme for scheme in ranked if _recognises(result, scheme)]
    scheme = min(usable, key=badness, default=ranked[0])
    title = scheme_title(scheme.configuration)
    subject = f"Even the best, {title}," if len(ranked) > 1 else title
    fault = "rejects too many genuine attempts"
    if usable:
        fault = f"{listed(_leaks(result, scheme, FAILED))} once its database is stolen"
    return f"{subject} {fault}. {_cost(result, scheme)} {_breaks(result, scheme)}"


def _may_be_as_good(other: Recognition, best: Recognition, rate: str) -> bool:
    """Return whether the 95% intervals allow that `other` is as accurate as `best`."""
    if rate == "fnmr" and misses_target(other) and not misses_target(best):
        return False
    return other.minus(best, rate).low <= 0


def _unprotected_fnmr(result: Result, scheme: Recognition) -> float:
    """Return the baseline's FNMR at its own threshold or, beside a scheme that has none, at that scheme's FMR."""
    baseline = result.baseline(scheme.configuration.features)
    return baseline.mean("fnmr") if scheme.is_graded else baseline.fnmr_at_fmr_of(scheme)


def _log2_guesses(result: Result, scheme: Recognition) -> float:
    """Return the bits that it costs to open the median record if guessing is all that a thief has, and otherwise 0."""
    stolen = forgeries(result, scheme, "database")
    if stolen.basis != "estimated" and stolen.value > 0:
        return 0
    findings = result.attacks_on(scheme.configuration).findings
    return min(
        (row.value for row in findings if (row.metric, row.target) == ("log2_hashes_median", "stolen")), default=0
    )


def _cost(result: Result, scheme: Recognition) -> str:
    """Return the sentences that set a scheme's errors beside those without protection."""
    if np.isnan(scheme.mean("fnmr")):
        unprotected = percent(result.baseline(scheme.configuration.features).mean("eer"))
        return f"Its equal error rate is {with_interval(scheme.estimate('eer'))}, against {unprotected} unprotected."
    strictness = "" if scheme.is_graded else " at equal strictness"
    missed = f", which misses the target of {target(result.study.params.fmr)}" if misses_target(scheme) else ""
    return (
        f"It rejects {with_interval(scheme.estimate('fnmr'))} of genuine attempts, against "
        f"{percent(_unprotected_fnmr(result, scheme))} unprotected{strictness}. "
        f"It accepts {percent(scheme.mean('fmr'))} of impostors{missed}."
    )


def _breaks(result: Result, scheme: Recognition) -> str:
    """Return the sentences that say what the database gives a thief, and which other thieves' forgeries pass."""
    stolen = forgeries(result, scheme, "database")
    text = f"With the database alone, forgeries open {stolen.value:.0%} of records, and chance is {stolen.chance:.0%}."
    if np.isnan(stolen.value):
        text = "No attack on its database could be run."
    if bits := _log2_guesses(result, scheme):
        cost = f"2^{LOG2_LIMIT} or more" if bits == LOG2_LIMIT else f"2^{bits:.0f}"
        text += f" That thief makes 2^{LOG2_BUDGET} guesses, and the median record takes an estimated {cost}."

    text += picture_sentence(result.attacks_on(scheme.configuration))

    thieves = {} if verdict(stolen) == FAILED else {"full_disclosure": "the tokens or keys too"}
    thieves["scores_only"] = (
        "a token and the matcher's scores" if len(scheme.scenarios) > 1 else "only the matcher's scores"
    )
    for threat, loot in thieves.items():
        finding = forgeries(result, scheme, threat)
        if verdict(finding) == FAILED:
            text += f" With {loot}, forgeries open {finding.value:.0%}."
    return text
