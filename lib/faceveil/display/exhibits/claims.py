"""The paper's security claims in words, with their verdicts."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from faceveil.benchmark.claims import (
    BLIND,
    FAILED,
    HELD,
    INCONCLUSIVE,
    UNTESTED,
    WORST_FIRST,
    Verdict,
    judge_claims,
    verdict,
)
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.pooling import Finding
from faceveil.display import words
from faceveil.display.exhibits import Card, Cards, Table
from faceveil.display.exhibits.cells import attacked, naming

if TYPE_CHECKING:
    from faceveil.result import Result

SECTION = "claims"
TONES = {FAILED: "bad", HELD: "good", INCONCLUSIVE: "open", UNTESTED: "open"}


class Wording(NamedTuple):
    says: str
    measured: str  # with the result in it
    control: str
    digits: str = ".0%"


WORDINGS = {
    "recoverability": Wording(
        "After a theft, a new record puts things right (4.1).",
        "A forgery from the stolen record opens {} of the records that replace it",
        "a stranger's face opens {}",
    ),
    "diversity": Wording(
        "Each key gives a different template (4.1).",
        "With a new key and nothing else new, a record accepts {} of its owner's old templates",
        "it accepts {} of strangers'",
    ),
    "unlinkability": Wording(
        "One person's records in two systems cannot be linked (4.1).",
        "Their linkability is {} on a scale of 0 to 1",
        "chance is {}",
        ".2f",
    ),
    "non-invertibility": Wording(
        "A record does not give the face away (4.2).",
        "Face recovery is {}, where 1 is exact",
        "chance is {}",
        ".2f",
    ),
    "brute force": Wording(
        "No attack is cheaper than trying every possible face (4.3.1).",
        "At most 3,000 guided tries open {} of the records",
        "blind guesses open {}",
    ),
    "known key": Wording(
        "The key cannot be recovered from the record (4.3.2).",
        "Our best estimate from the record correlates with the key at {}",
        "with another key of the same sample at {}",
        "z.2f",
    ),
    "pre-image": Wording(
        "Forging from a record is as hard as guessing (4.3.3).",
        "Stolen records accept {} of their forgeries",
        "blind guesses open {}",
    ),
    "correlation": Wording(
        "Records from several systems do not help to recover the face (4.3.4).",
        "Face recovery from three records is {}",
        "from one it is {}",
        ".2f",
    ),
}
# The claims that turn on how long the generator is trained: the metric and the attack that measure them.
AFTER_LONG_TRAINING = {
    "diversity": ("old_template_accepted", "new_key"),
    "known key": ("key_correlation", "key_recovery"),
}


def all_verdicts(result: Result) -> list[tuple[Configuration, Verdict]]:
    judged = [scheme.configuration for scheme in result.schemes if scheme.configuration.is_papers]
    return [
        (configuration, found) for configuration in judged for found in judge_claims(result.attacks_on(configuration))
    ]


def worst_verdicts(result: Result) -> list[tuple[Configuration, Verdict]]:
    """One for each claim: that of the feature type on which it fares worst."""
    worst: dict[str, tuple[Configuration, Verdict]] = {}
    for configuration, found in all_verdicts(result):
        if found.claim not in worst or _rank(found) < _rank(worst[found.claim][1]):
            worst[found.claim] = configuration, found
    return list(worst.values())


def verdict_cards(result: Result) -> Cards | None:
    cards = []
    for configuration, (claim, outcome, finding) in worst_verdicts(result):
        text = f"The paper: {WORDINGS[claim].says} {_evidence(result, configuration, claim, finding)}"
        cards.append(Card(f"{claim.capitalize()}:", outcome, text, TONES[outcome]))
    return Cards(SECTION, "verdicts", cards) if cards else None


def claims_table(result: Result) -> Table | None:
    rows = [
        {"claim": claim, "verdict": outcome} | naming(configuration) | attacked("result", finding)
        for configuration, (claim, outcome, finding) in all_verdicts(result)
    ]
    caption = (
        "Results lie between 0 and 1, and lower is safer. A claim has failed if its result is more than 0.1 and two "
        "standard errors above that of its control, which stands as chance."
    )
    return Table(SECTION, "claims", pd.DataFrame(rows), "The claims on each feature type", caption) if rows else None


def _rank(found: Verdict) -> tuple[int, float]:
    return WORST_FIRST.index(found.verdict), -np.nan_to_num(found.finding.value)


def _evidence(result: Result, configuration: Configuration, claim: str, finding: Finding) -> str:
    if np.isnan(finding.value):
        return "It takes two sets of photos of a person to test this, or features that recognise them better."
    wording = WORDINGS[claim]
    value, control = (format(number, wording.digits) for number in (finding.value, finding.chance))
    on = words.features_in_sentence(configuration.features)
    how = f"{words.attack_title(finding.attack)}, on {on}"
    text = f"{wording.measured.format(value)}; {wording.control.format(control)} ({how})."
    if finding.chance > BLIND and verdict(finding) == INCONCLUSIVE:
        text += (
            " One record already gives the face away."
            if claim == "correlation"
            else " There are too few people to tell."
        )
    if claim == "known key":
        text += " Its values, though not their order, are a sample's, and leak with the face."
    if claim in AFTER_LONG_TRAINING:
        metric, attack = AFTER_LONG_TRAINING[claim]
        long = result.attacks_on(configuration).find(metric, "database", "long_training", attack)
        if not np.isnan(long.value):
            text += f" The verdict rests on our training: after a long one the result is {long.value:{wording.digits}}."
    return text
