"""The run's question, answered in plain words: the first screen of the report, and the last lines in the terminal."""

from collections.abc import Sequence

import numpy as np

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.benchmark.claims import FAILED, HELD, UNTESTED, WORST_FIRST, verdict
from faceveil.benchmark.measurements import Measurements
from faceveil.benchmark.recognition import Recognition
from faceveil.data.account import look_like_bursts
from faceveil.data.framing import looks_uncropped
from faceveil.display import words
from faceveil.display.exhibits import Card, Cards
from faceveil.display.exhibits.claims import worst_verdicts
from faceveil.display.exhibits.comparison import GENERIC_ONLY, attacks_met, forgeries
from faceveil.display.exhibits.recognition import misses_target, published_rows
from faceveil.display.units import percent, target
from faceveil.features.fit import FITTED

QUESTIONS = {
    words.FACE_ALONE: "With the face alone:",
    words.WITH_TOKEN: "With a token (a secret that each person carries):",
    words.WITH_KEY_HOLDER: "With a separate party who holds a key:",
}
LEAKS = {"attack_success": "is forged", "unsigned_cosine": "gives faces away", "linkability": "lets records be linked"}
THIEVES = {
    "database": "With the database",
    "full_disclosure": "With the tokens and keys too",
    "scores_only": "From scores alone",
}
USELESS_FNMR, USELESS_EER, HOPELESS = 0.5, 0.25, 0.9


def answer(result: Measurements) -> Cards:
    is_about_the_paper = all(scheme.configuration.is_papers for scheme in result.schemes)
    title, cards, pictures = _about_the_paper(result) if is_about_the_paper else _what_to_pick(result)
    if set(result.study.features) & set(FITTED) and looks_uncropped(result.study.samples.values):
        text = (
            "Eigenfaces and binary codes take the whole picture as the face, so their figures mostly measure the "
            "background. Run again with features: sface, which finds the face first."
        )
        cards.insert(0, Card("These photos are not cropped to the face:", "use sface", text, "open"))
    if look_like_bursts(result.study.samples):
        text = "Each person's samples are as alike as frames of one burst, so every error rate here is flattered."
        cards.insert(0, Card("The samples are nearly copies:", "use photos from different days", text, "open"))
    return Cards("answer", "claims" if is_about_the_paper else "comparison", cards, title, _basis(result), pictures)


def _basis(result: Measurements) -> str:
    samples, protocol = result.study.samples, result.study.protocol
    source = "the ORL database, which the paper uses: " if samples.is_embedded_orl else ""
    kinds = words.listed([words.in_sentence(words.features_title(name)) for name in result.study.features])
    return (
        f"Measured on {source}{words.counted(len(samples.people), 'photo' if samples.are_photos else 'sample')} of "
        f"{samples.people.max() + 1:,} people, as {kinds}, enrolled from {words.counted(protocol.enroll_samples, 'sample')} "
        f"each, over {words.counted(protocol.repeats, 'split')}. Brackets hold 95% intervals. An attack that fails proves no security."
    )


def _about_the_paper(result: Measurements) -> tuple[str, list[Card], tuple[str, ...]]:
    accuracy, safety = _accuracy_card(result), _safety_card(result)
    safe = {"bad": "is not safe", "good": "withstood these attacks", "open": "is not shown to be safe"}[safety.tone]
    title = f"The paper's scheme {safe}"
    if accuracy.tone != "plain":
        reproduces = "reproduces" if accuracy.tone == "good" else "does not fully reproduce"
        joint = "but" if (accuracy.tone == "good") != (safety.tone == "good") else "and"
        title = f"The paper's accuracy {reproduces}, {joint} its scheme {safe}"
    names = list(result.study.features)
    return title, [accuracy, safety], (*(f"recovered-{name}" for name in names), f"comparison-{names[0]}")


def _accuracy_card(result: Measurements) -> Card:
    published = published_rows(result) if result.study.protocol.name == "paper" else []
    by_configuration = {recognition.configuration: eer for recognition, eer in published}
    parts = []
    for recognition in result.schemes:
        configuration = recognition.configuration
        other = f"unprotected {percent(result.baseline(configuration.features).mean('eer'))}"
        if configuration in by_configuration:
            other = f"the paper has {percent(by_configuration[configuration])}"
        kind = words.in_sentence(words.features_title(configuration.features))
        parts.append(f"{words.with_interval(recognition.estimate('eer'))} with {kind}, where {other}")
    text = (
        "The equal error rate (EER) is the error where impostors are accepted as often as genuine users are rejected. "
        f"Ours is {'; and '.join(parts)}.".replace("where unprotected", "against an unprotected")
    )
    if not published:
        best = min(recognition.mean("eer") for recognition in result.schemes)
        return Card("How well does it recognise?", f"EER {percent(best)}", text)
    reached = sum(recognition.mean("eer") <= eer for recognition, eer in published)
    count = f"{reached} of {words.counted(len(published), 'published error rate')} reached"
    is_whole = reached == len(published)
    return Card("Does it reproduce?", f"{'Yes' if is_whole else 'No'}: {count}", text, "good" if is_whole else "bad")


def _safety_card(result: Measurements) -> Card:
    verdicts = {found.claim: found for _, found in worst_verdicts(result)}
    claims = {name: [claim for claim, found in verdicts.items() if found.verdict == name] for name in WORST_FIRST}
    recovery, forged = verdicts["non-invertibility"].finding, verdicts["pre-image"].finding
    text = (
        f"From the stolen database alone, the features of a face come back with a likeness of {recovery.value:.2f}, where 1 is exact "
        f"and chance is {recovery.chance:.2f}. A forgery made from them opens {forged.value:.0%} of the records. "
    ) + " ".join(f"{name.capitalize()}: {words.listed(own)}." for name, own in claims.items() if own)
    if claims[FAILED]:
        return Card(
            "Is it safe?", f"No: {len(claims[FAILED])} of its {len(verdicts)} security claims failed", text, "bad"
        )
    is_clear = len(claims[HELD]) == len(verdicts)
    return Card(
        "Is it safe?",
        "No attack broke it" if is_clear else "The data cannot tell",
        text,
        "good" if is_clear else "open",
    )


def _what_to_pick(result: Measurements) -> tuple[str, list[Card], tuple[str, ...]]:
    """On the feature type that recognises best, of those that most schemes were measured on."""

    def merit(features: str) -> tuple[int, float]:
        count = sum(scheme.configuration.features == features for scheme in result.schemes)
        return -count, result.baseline(features).mean("eer")

    features, cards = min(result.study.features, key=merit), []
    for need, question in QUESTIONS.items():
        own = [each for each in result.schemes if each.configuration.features == features]
        if own := [each for each in own if words.needs(each.configuration.scheme) == need]:
            cards.append(_pick(result, question, own))
    count = sum(scheme.configuration.features == features for scheme in result.schemes)
    on = f", on {words.in_sentence(words.features_title(features))}" if len(result.study.features) > 1 else ""
    title = (
        f"Which of {count} ways to protect a stored face to pick{on}"
        if count > 1
        else f"Whether this scheme is fit to use{on}"
    )
    return title, cards, (f"comparison-{features}",)


def _pick(result: Measurements, question: str, candidates: Sequence[Recognition]) -> Card:
    """Fit to use is what recognises people, and leaks nothing above chance to a thief of the database."""
    rate = "eer" if all(recognition.is_graded for recognition in candidates) else "fnmr"
    ranked = sorted(candidates, key=lambda each: np.nan_to_num(each.mean(rate), nan=1))
    usable = [
        each
        for each in ranked
        if not (each.mean("eer") > USELESS_EER or (each.mean("fnmr") > USELESS_FNMR and not each.is_graded))
    ]
    fit = [each for each in usable if not _leaks(result, each)]
    fit.sort(key=lambda each: attacks_met(each.configuration) == GENERIC_ONLY)
    if fit:
        best, *others = fit
        ties = [words.scheme_title(each.configuration) for each in others if _is_open(best, each, rate)]
        text = f"{_cost(result, best)} {_breaks(result, best)}"
        text += f" The intervals leave its lead over {words.listed(ties)} open." if ties else ""
        if attacks_met(best.configuration) == GENERIC_ONLY:
            return Card(
                question,
                words.scheme_title(best.configuration),
                f"{text} It met only generic attacks, which proves little.",
                "open",
            )
        return Card(question, words.scheme_title(best.configuration), text, "good")

    def opened(recognition: Recognition) -> float:
        return float(np.nan_to_num(forgeries(result, recognition.configuration, "database").value))

    least_bad = min(usable or ranked, key=lambda each: round(opened(each), 1))
    title = words.scheme_title(least_bad.configuration)
    if not usable:
        fault = "fails to recognise people"
    else:
        fault = words.listed(_leaks(result, least_bad)) + " once the database is stolen"
    lead = (
        title
        if len(ranked) == 1
        else f"{'The least bad' if opened(least_bad) < HOPELESS else 'Even the most accurate'}, {title},"
    )
    return Card(
        question,
        "nothing is fit to use",
        f"{lead} {fault}. {_cost(result, least_bad)} {_breaks(result, least_bad)}",
        "bad",
    )


def _leaks(result: Measurements, recognition: Recognition) -> list[str]:
    security, found = result.attacked[recognition.configuration], []
    for metric, leak in LEAKS.items():
        if verdict(security.find(metric, "database", "stolen" if metric == "attack_success" else None)) == FAILED:
            found.append(leak)
    return found


def _is_open(best: Recognition, other: Recognition, rate: str) -> bool:
    return other.eer_minus(best).low <= 0 if rate == "eer" else other.estimate(rate).low <= best.estimate(rate).high


def _cost(result: Measurements, recognition: Recognition) -> str:
    baseline = result.baseline(recognition.configuration.features)
    if np.isnan(recognition.mean("fnmr")):
        return (
            f"It errs {words.with_interval(recognition.estimate('eer'))} of the time where its two errors are equal, "
            f"against {percent(baseline.mean('eer'))} unprotected."
        )
    missed = f", which misses the target of {target(result.settings.fmr)}" if misses_target(recognition) else ""
    return (
        f"It rejects {words.with_interval(recognition.estimate('fnmr'))} of genuine attempts, against "
        f"{percent(baseline.fnmr_at_fmr_of(recognition))} unprotected, and accepts {percent(recognition.mean('fmr'))} of impostors{missed}."
    )


def _breaks(result: Measurements, recognition: Recognition) -> str:
    """The weakest thief whose forgeries pass, and whether the matcher's scores are enough."""
    sentences = []
    for threats in (("database", "full_disclosure"), ("scores_only",)):
        for threat in threats:
            finding = forgeries(result, recognition.configuration, threat)
            if verdict(finding) == FAILED:
                budget = f", within 2^{LOG2_BUDGET} guesses" if finding.basis == "estimated" else ""
                sentences.append(
                    f"{THIEVES[threat]}, forgeries open {finding.value:.0%} ({words.attack_title(finding.attack)}{budget})."
                )
                break
    if verdict(forgeries(result, recognition.configuration, "database")) == UNTESTED:
        sentences.append("No attack on its database could be run.")
    return " ".join(sentences) or "No forgery passed more often than chance."
