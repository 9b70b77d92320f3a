"""The cells and colours that all exhibits share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.pooling import Finding
from faceveil.benchmark.recognition import Recognition
from faceveil.core.metrics import Estimate
from faceveil.display import words
from faceveil.display.tables import CHANCE, HIGH, LOW, NOTE, TITLE
from faceveil.schemes import SCHEMES, UNPROTECTED

if TYPE_CHECKING:
    from faceveil.result import Result

BASELINE_COLOUR = "#555555"
# In the order of the table of schemes, so that each has its colour in every run. Any others take those that follow.
PALETTE = (
    *("#d55e00", "#f0a35e", "#0072b2", "#56b4e9", "#8c564b", "#cc79a7", "#009e73", "#6a3d9a"),
    *("#b5a800", "#e31a1c", "#08306b", "#7fc97f", "#b39ddb", "#00bcd4", "#a6761d", "#e7298a"),
    *("#004d40", "#ff8a80", "#827717", "#3949ab", "#bf360c", "#90a4ae"),
)


def naming(configuration: Configuration) -> dict[str, Any]:
    return {
        "features": configuration.features,
        "features" + TITLE: words.features_title(configuration.features),
        "scheme": configuration.label,
        "scheme" + TITLE: words.full_title(configuration),
    }


def estimated(column: str, estimate: Estimate) -> dict[str, Any]:
    return {column: estimate.value, column + LOW: estimate.low, column + HIGH: estimate.high}


def attacked(column: str, finding: Finding) -> dict[str, Any]:
    """A security figure, with its chance level and the attack that gave it."""
    estimate = ", estimated" if finding.basis == "estimated" else ""
    note = words.attack_title(finding.attack) + estimate if finding.attack else "untested"
    return {column: finding.value, column + CHANCE: finding.chance, column + NOTE: note}


def colours(result: Result) -> dict[str, str]:
    """By label."""
    labels = list(dict.fromkeys([*SCHEMES, *(scheme.configuration.label for scheme in result.schemes)]))
    found = {label: PALETTE[number % len(PALETTE)] for number, label in enumerate(labels)}
    return found | {UNPROTECTED: BASELINE_COLOUR}


def by_features(recognitions: Iterable[Recognition]) -> dict[str, list[Recognition]]:
    """By the title of the feature type, as panels are."""
    found: dict[str, list[Recognition]] = {}
    for recognition in recognitions:
        found.setdefault(words.features_title(recognition.configuration.features), []).append(recognition)
    return found


def panel_title(result: Result, configuration: Configuration) -> str:
    several = len(result.study.features) > 1
    return words.scheme_title(configuration) + f", {words.features_in_sentence(configuration.features)}" * several
