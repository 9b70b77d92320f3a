"""The run's question, answered in plain words. It is the first screen of the report and the end of the terminal's."""

from datetime import date
from typing import TYPE_CHECKING

from faceveil.benchmark.claims import FAILED, HELD, WORST_FIRST
from faceveil.benchmark.study import Study
from faceveil.data.account import look_like_bursts
from faceveil.display.exhibits import Answer, Card, Exhibits
from faceveil.display.exhibits.attacks import headline_attacks, who_was_attacked
from faceveil.display.exhibits.cells import by_features
from faceveil.display.exhibits.claims import worst_verdicts
from faceveil.display.exhibits.picks import RULE, picks
from faceveil.display.exhibits.pictures import picture_sentence
from faceveil.display.exhibits.recognition import PUBLISHED, published_eer
from faceveil.display.exhibits.traits import trait_cards
from faceveil.display.units import percent
from faceveil.display.words import counted, features_in_sentence, listed, noun, with_interval
from faceveil.features.fit import FITTED

if TYPE_CHECKING:
    from faceveil.result import Result

FIGURES = ("pictures", "recovered", "comparison")  # the first that may be shown stands beside the paper's verdict
SAFETY = {"bad": "is not safe", "good": "withstood these attacks", "open": "is not shown to be safe"}


def answer(result: Result) -> Exhibits:
    """Yield whether the paper's scheme reproduces and is safe if it was measured alone, and otherwise what to pick."""
    is_about_paper = all(scheme.configuration.is_papers for scheme in result.schemes)
    yield _about_the_paper(result) if is_about_paper else _what_to_pick(result)


def _about_the_paper(result: Result) -> Answer:
    study = result.study
    accuracy = _accuracy(result)
    safety = _safety(result)
    title = f"The paper's scheme {SAFETY[safety.tone]}"
    if accuracy.tone != "plain":  # the paper has a figure to compare with
        reproduces = "reproduces" if accuracy.tone == "good" else "does not fully reproduce"
        joint = "and" if (accuracy.tone == "good") == (safety.tone == "good") else "but"
        title = f"The paper's accuracy {reproduces}, {joint} its scheme {SAFETY[safety.tone]}"
    shown_features = [study.fused] if study.fused else study.features
    pictures = [f"{figure}-{features}" for figure in FIGURES for features in shown_features]
    return Answer(
        title, [*_warnings(study), *trait_cards(result), accuracy, safety], _basis(result), "claims", pictures
    )


def _what_to_pick(result: Result) -> Answer:
    """Answer for the fused features. Without any, take the most accurate type among those with the most schemes."""
    groups = by_features(result.schemes)
    best = min(groups, key=lambda name: (-len(groups[name]), result.baseline(name).mean("eer")))
    features = result.study.fused or best
    schemes = groups[features]
    title = "Whether this scheme is fit to use"
    if len(schemes) > 1:
        title = f"Which of {len(schemes)} ways to protect a stored {noun(result.study)} to pick"
    if len(result.study.features) > 1:
        title += f", on {features_in_sentence(features)}"
    cards = _warnings(result.study) + trait_cards(result) + picks(result, schemes)
    return Answer(title, cards, f"{_basis(result)} {RULE}", "comparison", [f"comparison-{features}"])


def _warnings(study: Study) -> list[Card]:
    """Return a card for each reason to doubt that the data gives telling error rates."""
    cards = []
    fitted = [study.samples.behind(name) for name, kind in study.kinds.items() if kind in FITTED]
    if noun(study) == "face" and any(samples.are_photos and not samples.is_embedded_orl for samples in fitted):
        text = (
            "Eigenfaces and binary codes take the whole picture, so they measure any background too. "
            "To find the face first, use features: sface."
        )
        cards.append(Card("The photos must be cropped to the face:", "check that they are", text, "open"))
    if look_like_bursts(study.samples):
        text = "Each person's samples are as alike as the frames of one burst, so every error rate here is too low."
        cards.append(Card("The samples are nearly copies:", "use samples from different days", text, "open"))
    return cards


def _basis(result: Result) -> str:
    """Return the sentences that say what data the answer rests on. They name a user's data only by its `title`."""
    samples = result.study.samples
    params = result.study.params
    name = params.title or ("The ORL database, which Tarek 2023 uses," if samples.is_embedded_orl else "The data")
    count = counted(
        len(samples.people), "usable photo" if samples.are_photos and not samples.traits else "usable sample"
    )
    kinds = listed([features_in_sentence(features) for features in result.study.features])
    return (
        f"{name} has {count} of {samples.people.max() + 1:,} people, measured as {kinds} in "
        f"{counted(params.repeats, 'split')}. In a split, {len(result.study.bare_splits[0].evaluation):,} people "
        f"enroll from {counted(result.study.protocol.enroll_samples, 'sample')} each. {who_was_attacked(result)} "
        f"Brackets hold 95% intervals. An attack that fails proves no security. This report is dated {date.today()}."
    )


def _accuracy(result: Result) -> Card:
    """Return the card that compares the EERs with the baseline's and the paper's."""
    text = (
        "The equal error rate (EER) is the error where impostors are accepted as often as genuine users are rejected."
    )
    reached = {}  # whether each published EER was reached
    for scheme in result.schemes:
        features = scheme.configuration.features
        baseline = result.baseline(features)
        text += (
            f" With {features_in_sentence(features)} it is {with_interval(scheme.estimate('eer'))}, "
            f"against {percent(baseline.mean('eer'))} unprotected."
        )
        if eer := published_eer(result, scheme):
            unprotected_eer = PUBLISHED[features, None]
            text += f" The paper has {percent(eer)} against {percent(unprotected_eer)}."
            reached[scheme.configuration] = scheme.mean("eer") <= eer
            reached[baseline.configuration] = baseline.mean("eer") <= unprotected_eer

    if not reached:
        best = min(scheme.mean("eer") for scheme in result.schemes)
        text += " This is not the paper's own set-up, so it cannot show whether the paper's figures reproduce."
        return Card("How well does it recognise?", f"EER {percent(best)}", text)
    count = f"{sum(reached.values())} of {len(reached)} published error rates reached or beaten"
    if all(reached.values()):
        return Card("Does it reproduce?", f"Yes: {count}", text, "good")
    return Card("Does it reproduce?", f"No: {count}", text, "bad")


def _safety(result: Result) -> Card:
    """Return the card that sums up each claim's worst verdict."""
    if not result.was_attacked:
        return Card("Is it safe?", "That was not tested", "No attack was run, since attack_repeats is 0.", "open")
    verdicts = {verdict.claim: verdict for _, verdict in worst_verdicts(result)}
    recovery = verdicts["non-invertibility"].finding
    text = (
        f"A thief of the database recovers the features with a likeness of {recovery.value:.2f}, where 1 is exact "
        f"and chance is {recovery.chance:.2f}. Forgeries open {verdicts['pre-image'].finding.value:.0%} of the records."
    )
    text += next(filter(None, map(picture_sentence, headline_attacks(result))), "")
    claims = {name: [claim for claim in verdicts if verdicts[claim].verdict == name] for name in WORST_FIRST}
    for name in WORST_FIRST:
        if claims[name]:
            text += f" {name.capitalize()}: {listed(claims[name])}."
    if claims[FAILED]:
        return Card(
            "Is it safe?", f"No: {len(claims[FAILED])} of its {len(verdicts)} security claims failed", text, "bad"
        )
    if len(claims[HELD]) == len(verdicts):
        return Card("Is it safe?", "No attack broke it", text, "good")
    return Card("Is it safe?", "The data cannot tell", text, "open")
