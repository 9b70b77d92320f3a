"""Exhibits that put the paper's security claims into words, with their verdicts."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from faceveil.benchmark.claims import BLIND, FAILED, HELD, INCONCLUSIVE, WORST_FIRST, Verdict, judge_claims
from faceveil.benchmark.pooling import Finding
from faceveil.benchmark.security import Security
from faceveil.display.exhibits import Card, Exhibits, Table
from faceveil.display.exhibits.attacks import headline_attacks
from faceveil.display.exhibits.cells import attacked, naming
from faceveil.display.words import attack_title, features_in_sentence, noun

if TYPE_CHECKING:
    from faceveil.result import Result


class Wording(NamedTuple):
    claim: str  # what the paper says, with its section
    evidence: str  # what we measured, with places for the result and for its control


WORDINGS = {
    "recoverability": Wording(
        "a new record puts things right after a theft (4.1)",
        "A forgery from the stolen record opens {:.0%} of the new records, and a stranger's sample opens {:.0%}.",
    ),
    "diversity": Wording(
        "each key gives a different template (4.1)",
        "A record in which only the key is new accepts {:.0%} of its owner's old templates, and {:.0%} of strangers'.",
    ),
    "unlinkability": Wording(
        "one person's records in two systems cannot be linked (4.1)",
        "Their linkability is {:.2f} on a scale of 0 to 1, and chance is {:.2f}.",
    ),
    "non-invertibility": Wording(
        "a record does not give the {noun} away (4.2)",
        "Recovery is {:.2f}, where 1 is exact and chance is {:.2f}.",
    ),
    "brute force": Wording(
        "no attack is cheaper than trying every possible {noun} (4.3.1)",
        "At most 3,000 guided tries open {:.0%} of the records, and blind guesses open {:.0%}.",
    ),
    "known key": Wording(
        "the key cannot be recovered from the record (4.3.2)",
        "Our best estimate correlates with the key at {:z.2f}, and with another key of the same sample at {:z.2f}. "
        "The key's values are those of a sample, so they leak with the sample, although their order does not.",
    ),
    "pre-image": Wording(
        "forging from a record is as hard as guessing (4.3.3)",
        "Stolen records accept {:.0%} of their forgeries, and blind guesses open {:.0%}.",
    ),
    "correlation": Wording(
        "records from several systems do not help to recover the {noun} (4.3.4)",
        "Recovery is {:.2f} from three records, and {:.2f} from one.",
    ),
}
# Two claims depend on how long the generator is trained. Each has a metric, an attack and a format for its result.
AFTER_LONG_TRAINING = {
    "diversity": ("old_template_accepted", "new_key", ".0%"),
    "known key": ("key_correlation", "key_recovery", "z.2f"),
}


def tone(verdict: str) -> str:
    """Return whether a verdict is shown as good, bad or open."""
    return {FAILED: "bad", HELD: "good"}.get(verdict, "open")


def _all_verdicts(result: Result) -> list[tuple[Security, Verdict]]:
    judged = [security for security in headline_attacks(result) if security.configuration.is_papers]
    return [(security, verdict) for security in judged for verdict in judge_claims(security)]


def worst_verdicts(result: Result) -> list[tuple[Security, Verdict]]:
    """Return one verdict for each claim, from the feature type on which the claim fares worst."""

    def mildness(judged: tuple[Security, Verdict]) -> tuple[int, float]:
        _, verdict = judged
        return WORST_FIRST.index(verdict.verdict), -np.nan_to_num(verdict.finding.value)

    by_claim: dict[str, list[tuple[Security, Verdict]]] = {}
    for security, verdict in _all_verdicts(result):
        by_claim.setdefault(verdict.claim, []).append((security, verdict))
    return [min(judged, key=mildness) for judged in by_claim.values()]


def verdict_cards(result: Result) -> Exhibits:
    for security, verdict in worst_verdicts(result):
        claim = WORDINGS[verdict.claim].claim.format(noun=noun(result.study))
        text = f"The paper says that {claim}. {_evidence(security, *verdict)}"
        yield Card(f"{verdict.claim.capitalize()}:", verdict.verdict, text, tone(verdict.verdict))


def claims_table(result: Result) -> Exhibits:
    """Yield the table of each of the paper's claims, with its verdict on each feature type."""
    rows = [
        {"claim": claim, "verdict": verdict} | naming(security.configuration) | attacked("result", finding)
        for security, (claim, verdict, finding) in _all_verdicts(result)
    ]
    caption = (
        "Each result lies between 0 and 1, and lower is safer. Its chance level is the result of the control. A claim "
        "has failed if its result lies above chance by more than 0.1 and by more than two standard errors."
    )
    if rows:
        yield Table("claims", "The claims on each feature type", caption, rows)


def _evidence(security: Security, claim: str, verdict: str, finding: Finding) -> str:
    """Return the sentences that say what was measured for a claim, and how far its verdict can be trusted."""
    if np.isnan(finding.value):
        return "To test this takes two sets of samples of each person, or features that recognise people better."
    text = WORDINGS[claim].evidence.format(finding.value, finding.chance)
    features = features_in_sentence(security.configuration.features)
    text += f" The experiment was “{attack_title(finding.attack)}”, on {features}."
    if verdict == INCONCLUSIVE and finding.chance > BLIND:
        text += (
            " One record already gives it all away." if claim == "correlation" else " There are too few people to tell."
        )
    if claim in AFTER_LONG_TRAINING:
        metric, attack, unit = AFTER_LONG_TRAINING[claim]
        value = security.find(metric, "database", "long_training", attack).value
        if not np.isnan(value):
            text += f" The verdict depends on our training: after a long training, the result is {value:{unit}}."
    return text
