"""One name and one unit for each thing, wherever people read it."""

from typing import Any

import numpy as np

from faceveil.benchmark.configuration import Configuration
from faceveil.core.metrics import Estimate
from faceveil.display.units import percent
from faceveil.schemes import BASELINE, SCHEMES, is_built_in
from faceveil.schemes.base import Traits
from faceveil.schemes.scoring import has_token

FEATURES = {
    "pca": "Eigenfaces",
    "binary": "Binary codes",
    "dlib": "dlib embeddings",
    "sface": "SFace embeddings",
    "given": "Supplied embeddings",
}
THREATS = {
    "template_only": "Template only",
    "database": "Database",
    "full_disclosure": "Database and keys",
    "scores_only": "Scores only",
}
ATTACKS = {"preimage": "pre-image", "worst_case": "all attacks together", "random_face": "a random face (chance)"}
FACE_ALONE, WITH_TOKEN, WITH_KEY_HOLDER = NEEDS = ("face alone", "token", "key holder")


def features_title(features: str) -> str:
    return FEATURES.get(features, f"{features.removesuffix('_onnx')} embeddings")


def in_sentence(title: str) -> str:
    """A feature type's title, without a capital that is only there for the start of a line."""
    return title.lower() if title in (FEATURES["pca"], FEATURES["binary"], FEATURES["given"]) else title


def features_in_sentence(features: str) -> str:
    return in_sentence(features_title(features))


def scheme_title(configuration: Configuration) -> str:
    """The scheme's own `title` or class name, with any settings that tell its rows apart, or else the user's label."""
    kind, (name, space, settings) = type(configuration.scheme), configuration.label.partition(" ")
    is_unlabelled = name == kind.__name__ or ":" in name or (is_built_in(kind) and name in SCHEMES | BASELINE)
    return vars(kind).get("title", kind.__name__) + space + settings if is_unlabelled else configuration.label


def size_title(configuration: Configuration) -> str:
    return f"{configuration.p}×{configuration.p}"


def full_title(configuration: Configuration) -> str:
    return scheme_title(configuration) + (f" {size_title(configuration)}" if configuration.o else "")


def scheme_summary(scheme: Any) -> str:
    """A subclass does not speak with its parent's words."""
    kind = type(scheme)
    docstring = (kind.__doc__ or "").strip().partition("\n")[0]
    written = "" if docstring.startswith(f"{kind.__name__}(") else docstring  # a dataclass makes one up
    return str(vars(kind).get("summary") or written or "A scheme of your own.")


def attack_title(attack: str) -> str:
    return ATTACKS.get(attack, attack.replace("_", " "))


def needs(scheme: Any) -> str:
    """What it takes besides the face."""
    if has_token(scheme):
        return WITH_TOKEN
    return WITH_KEY_HOLDER if Traits.of(scheme).key_holder else FACE_ALONE


def with_interval(estimate: Estimate) -> str:
    if np.isnan(estimate.low):
        return percent(estimate.value)
    return f"{percent(estimate.value)} ({percent(estimate.low)[:-1]} to {percent(estimate.high)[:-1]})"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
