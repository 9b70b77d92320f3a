"""Exhibits of a study of several traits: what fusing them gains, and what a fused record gives away of each."""

from typing import TYPE_CHECKING

import numpy as np

from faceveil.attacks.traits import HOLDER, TRIES
from faceveil.benchmark.claims import FAILED, verdict
from faceveil.benchmark.pooling import Finding
from faceveil.benchmark.security import Security
from faceveil.benchmark.study import Study
from faceveil.display.exhibits import Card, Exhibits, Table
from faceveil.display.exhibits.attacks import BITS, headline_attacks
from faceveil.display.exhibits.cells import attacked, estimated, naming
from faceveil.display.tables import CHANCE, RATE
from faceveil.display.units import percent
from faceveil.display.words import features_title, listed, scheme_title, trait_title
from faceveil.schemes.scoring import has_token

if TYPE_CHECKING:
    from faceveil.result import Result


def mean_weights(study: Study) -> dict[str, float]:
    """Return each trait's weight in the fused vectors, on average over the splits."""
    weights = np.mean([study.weights[split.key] for split in study.bare_splits], axis=0)
    return dict(zip(study.kinds, weights.tolist(), strict=True))


def fusion_table(result: Result) -> Exhibits:
    """Yield the table of each trait's weight and unprotected errors, beside those of the fused features."""
    study = result.study
    if not study.fused:
        return
    weights = mean_weights(study)
    rows = []
    for features, length in study.lengths.items():
        baseline = result.baseline(features)
        row = {"trait": features, "trait title": features_title(features), "length": length}
        row |= {"weight": weights.get(features, np.nan)} | estimated("EER", baseline.estimate("eer"))
        rows.append(row | estimated("FNMR", baseline.estimate("fnmr")) | {"FMR": baseline.mean("fmr")})
    caption = (
        "These are the errors without protection. A trait's weight is its share of the fused squared distance. It was "
        "chosen in each split, on samples that are not evaluated."
    )
    yield Table("fusion", "Each trait, alone and fused", caption, rows, dict.fromkeys(("EER", "FNMR", "FMR"), RATE))


def trait_recovery_table(result: Result) -> Exhibits:
    """Yield the table of how much of each trait a fused record gives away."""
    rows = []
    for security in _on_fused(result):
        for trait in result.study.kinds:
            row = naming(security.configuration) | {"trait": trait}
            row |= attacked("recovery, database", security.find("unsigned_cosine", "database", trait))
            row |= attacked("recovery, database and keys", security.find("unsigned_cosine", "full_disclosure", trait))
            rows.append(row)
    caption = "Recovery is the cosine between the best estimate and the enrolled trait, so 1 is exact."
    if rows:
        yield Table("trait_recovery", "What a fused record gives away of each trait", caption, rows)


def one_trait_table(result: Result) -> Exhibits:
    """Yield the table of what a thief achieves who has one true trait."""
    rows = []
    for security in _on_fused(result):
        for trait in result.study.kinds:
            got_in = _gets_in(security, trait)
            others = security.find("other_traits_cosine", "full_disclosure", trait, HOLDER)
            row = naming(security.configuration) | {"the thief has": trait}
            row |= {"gets in": got_in.value, "gets in" + CHANCE: got_in.chance}
            row["gets in without protection"] = _gets_in(security, trait, "unprotected_one_trait_success").value
            row["the rest of the lock accepts"] = _gets_in(security, trait, "remainder_fmr").value
            row["bits to open the rest"] = security.find("log2_hashes_median", "database", trait, HOLDER).value
            row |= {"recovery of the others": others.value, "recovery of the others" + CHANCE: others.chance}
            rows.append(row)
    caption = (
        f"The thief has a sample of one of the victim's traits, and any token. They make {TRIES} tries, each with a "
        "stranger's other traits, and the table gives the share of tries that get in. For the last column, the thief "
        "has the record and its keys too."
    )
    units = {"gets in": RATE, "gets in without protection": RATE, "the rest of the lock accepts": RATE}
    if rows:
        yield Table("one_trait", "A thief who has one trait", caption, rows, units | {"bits to open the rest": BITS})


def trait_cards(result: Result) -> list[Card]:
    """Return the cards of the report's first screen that say whether the people are real, and what fusing does."""
    study = result.study
    if not study.fused:
        return []
    cards = []
    if study.params.pair_people:
        text = (
            "The traits come from different people, who were paired at random. One real person's traits may be "
            "related, and may fail together, which this study cannot show."
        )
        cards.append(Card("These people are artificial:", "their traits were paired at random", text, "open"))

    best = min(study.kinds, key=lambda trait: result.baseline(trait).mean("eer"))
    text = (
        f"Without protection the fused EER is {percent(result.baseline(study.fused).mean('eer'))}, against "
        f"{percent(result.baseline(best).mean('eer'))} for the best trait, {trait_title(best)}."
    )
    question = "Does a thief need every trait?"
    securities = _on_fused(result)
    if not securities:
        return [*cards, Card(question, "That was not tested", text, "open")]

    opened = []
    holding = []
    for security in securities:
        if breach := opened_by_one_trait(result, security):
            opened.append((*breach, scheme_title(security.configuration)))
        else:
            holding.append(scheme_title(security.configuration))
    if opened:
        share, trait, scheme = max(opened)
        text += f" But a thief who has only the {trait} gets into {scheme} in {share:.0%} of their tries."
    if holding:
        text += f" One trait did not clearly beat chance against {listed(holding)}."
    if not opened:
        return [*cards, Card(question, "One trait was seldom enough", text)]
    answer = f"Not for {len(opened)} of {len(securities)} schemes" if holding else "No, one is enough"
    return [*cards, Card(question, answer, text, "bad")]


def opened_by_one_trait(result: Result, security: Security) -> tuple[float, str] | None:
    """Return the share of tries that get in with the most useful trait, and its title, if that clearly beats chance."""
    token = " and the token" if has_token(security.configuration.scheme) else ""
    findings = {trait_title(trait) + token: _gets_in(security, trait) for trait in result.study.samples.traits}
    return max(((each.value, trait) for trait, each in findings.items() if verdict(each) == FAILED), default=None)


def _on_fused(result: Result) -> list[Security]:
    """Return the attacks on each scheme's fused records."""
    attacked_schemes = [security for security in headline_attacks(result) if security.findings]
    return [security for security in attacked_schemes if security.configuration.features == result.study.fused]


def _gets_in(security: Security, trait: str, metric: str = "one_trait_success") -> Finding:
    return security.find(metric, "scores_only", trait, HOLDER)
