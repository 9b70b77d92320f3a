"""The run's question, answered in plain words: the first screen of the report, and the last lines in the terminal."""

from typing import TYPE_CHECKING

from faceveil.benchmark.claims import FAILED, HELD, WORST_FIRST
from faceveil.data.account import look_like_bursts
from faceveil.data.framing import looks_uncropped
from faceveil.display import words
from faceveil.display.exhibits import Card, Cards
from faceveil.display.exhibits.claims import worst_verdicts
from faceveil.display.exhibits.picks import best_features, picks
from faceveil.display.exhibits.recognition import published_rows
from faceveil.display.units import percent
from faceveil.features.fit import FITTED

if TYPE_CHECKING:
    from faceveil.result import Result

SAFETY = {"bad": "is not safe", "good": "withstood these attacks", "open": "is not shown to be safe"}


def answer(result: Result) -> Cards:
    """For the paper's scheme alone, whether it reproduces and is safe. For any other run, what to pick."""
    names = list(result.study.features)
    if all(scheme.configuration.is_papers for scheme in result.schemes):
        accuracy, safety = _accuracy(result), _safety(result)
        evidence, title, cards = "claims", _papers_title(accuracy, safety), [accuracy, safety]
        pictures = (*(f"recovered-{name}" for name in names), f"comparison-{names[0]}")
    else:
        features = best_features(result)
        evidence, title, cards = "comparison", _comparisons_title(result, features), picks(result, features)
        pictures = (f"comparison-{features}",)
    return Cards("answer", evidence, [*_doubts_about_the_data(result), *cards], title, _basis(result), pictures)


def _doubts_about_the_data(result: Result) -> list[Card]:
    samples, cards = result.study.samples, []
    if set(result.study.features) & set(FITTED) and looks_uncropped(samples.values):
        text = (
            "Eigenfaces and binary codes take the whole picture as the face, so their figures mostly measure the "
            "background. Run again with features: sface, which finds the face first."
        )
        cards.append(Card("These photos are not cropped to the face:", "use sface", text, "open"))
    if look_like_bursts(samples):
        text = "Each person's samples are as alike as frames of one burst, so every error rate here is flattered."
        cards.append(Card("The samples are nearly copies:", "use photos from different days", text, "open"))
    return cards


def _basis(result: Result) -> str:
    samples, protocol = result.study.samples, result.study.protocol
    source = "the ORL database, which Tarek 2023 uses: " if samples.is_embedded_orl else ""
    count = words.counted(len(samples.people), "photo" if samples.are_photos else "sample")
    kinds = words.listed([words.features_in_sentence(name) for name in result.study.features])
    return (
        f"Measured on {source}{count} of {samples.people.max() + 1:,} people, as {kinds}. People enroll from "
        f"{words.counted(protocol.enroll_samples, 'sample')} each, in {words.counted(protocol.repeats, 'split')}. "
        "Brackets hold 95% intervals. An attack that fails proves no security."
    )


def _comparisons_title(result: Result, features: str) -> str:
    count = sum(scheme.configuration.features == features for scheme in result.schemes)
    title = (
        f"Which of {count} ways to protect a stored face to pick" if count > 1 else "Whether this scheme is fit to use"
    )
    return title + (f", on {words.features_in_sentence(features)}" if len(result.study.features) > 1 else "")


def _papers_title(accuracy: Card, safety: Card) -> str:
    if accuracy.tone == "plain":  # the paper has no figure for this data
        return f"The paper's scheme {SAFETY[safety.tone]}"
    reproduces = "reproduces" if accuracy.tone == "good" else "does not fully reproduce"
    joint = "and" if (accuracy.tone == "good") == (safety.tone == "good") else "but"
    return f"The paper's accuracy {reproduces}, {joint} its scheme {SAFETY[safety.tone]}"


def _accuracy(result: Result) -> Card:
    published = published_rows(result) if result.study.protocol.name == "paper" else []
    papers_eers = {recognition.configuration: eer for recognition, eer in published}
    parts = []
    for recognition in result.schemes:
        configuration = recognition.configuration
        if configuration in papers_eers:
            other = f"where the paper has {percent(papers_eers[configuration])}"
        else:
            other = f"against {percent(result.baseline(configuration.features).mean('eer'))} unprotected"
        ours, kind = (
            words.with_interval(recognition.estimate("eer")),
            words.features_in_sentence(configuration.features),
        )
        parts.append(f"{ours} with {kind}, {other}")
    text = (
        "The equal error rate (EER) is the error where impostors are accepted as often as genuine users are rejected. "
        f"Ours is {'; and '.join(parts)}."
    )
    if not published:
        best = min(recognition.mean("eer") for recognition in result.schemes)
        return Card("How well does it recognise?", f"EER {percent(best)}", text)
    reached = sum(recognition.mean("eer") <= eer for recognition, eer in published)
    text += " The other rates are those without protection."
    count = f"{reached} of {words.counted(len(published), 'published error rate')} reached or beaten"
    if reached == len(published):
        return Card("Does it reproduce?", f"Yes: {count}", text, "good")
    return Card("Does it reproduce?", f"No: {count}", text, "bad")


def _safety(result: Result) -> Card:
    verdicts = {found.claim: found for _, found in worst_verdicts(result)}
    claims = {name: [claim for claim, found in verdicts.items() if found.verdict == name] for name in WORST_FIRST}
    recovery, forged = verdicts["non-invertibility"].finding, verdicts["pre-image"].finding
    text = (
        f"From the stolen database alone, a face's features are recovered with a likeness of {recovery.value:.2f}, "
        f"where 1 is exact and chance is {recovery.chance:.2f}. A forgery made from them opens {forged.value:.0%} of "
        "the records. "
    )
    text += " ".join(f"{name.capitalize()}: {words.listed(own)}." for name, own in claims.items() if own)
    if claims[FAILED]:
        return Card(
            "Is it safe?", f"No: {len(claims[FAILED])} of its {len(verdicts)} security claims failed", text, "bad"
        )
    if len(claims[HELD]) == len(verdicts):
        return Card("Is it safe?", "No attack broke it", text, "good")
    return Card("Is it safe?", "The data cannot tell", text, "open")
