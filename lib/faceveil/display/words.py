"""The one name that each thing has wherever people read it."""

from typing import Any

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.study import Study
from faceveil.core.metrics import Estimate
from faceveil.display.units import percent
from faceveil.features.models import FACE_MODELS
from faceveil.schemes import BASELINE, SCHEMES, is_built_in, scheme_class
from faceveil.schemes.base import Attributes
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
ATTACKS = {
    "preimage": "pre-image",
    "worst_case": "all attacks together",
    "other_faces": "other people",
    "inverted_faces": "inverted records",
}
# What a scheme may need besides the face. The braces stand for the study's `noun`.
FACE_ALONE = "{} alone"
WITH_TOKEN = "token"
WITH_KEY_HOLDER = "key holder"


def features_title(features: str) -> str:
    """Return the title of a feature type, which may be a user's recogniser, a trait, or several fused traits."""
    if features in FEATURES or features.lower().endswith("_onnx"):
        return FEATURES.get(features, f"{features.removesuffix('_onnx')} embeddings")
    names = listed([trait_title(trait) for trait in features.split("+")])
    return f"Fused {names} features" if "+" in features else f"{names.capitalize()} features"


def trait_title(trait: str) -> str:
    return {"sface": "SFace"}.get(trait, trait.replace("_", " "))


def noun(study: Study) -> str:
    """Return the word for what a record protects: "face", the name of the study's one trait, or "biometric"."""
    traits = {"face" if trait in FACE_MODELS else trait_title(trait) for trait in study.samples.traits} or {"face"}
    return traits.pop() if len(traits) == 1 else "biometric"


def features_in_sentence(features: str) -> str:
    """Return a feature type's title as it stands inside a sentence, where only a model's name keeps its capitals."""
    title = features_title(features)
    is_models = features in FACE_MODELS or features.lower().endswith("_onnx")
    return title if is_models else title[0].lower() + title[1:]


def scheme_title(configuration: Configuration) -> str:
    """Return the user's label, or else the scheme's `title` or class name with the settings that set it apart."""
    kind = type(configuration.scheme)
    name, space, settings = configuration.label.partition(" ")
    is_unlabelled = name == kind.__name__ or ":" in name or (is_built_in(kind) and name in SCHEMES | BASELINE)
    return class_title(configuration.scheme) + space + settings if is_unlabelled else configuration.label


def class_title(scheme: Any) -> str:
    """Return the `title` or the name of a scheme's class. A subclass does not inherit its parent's title."""
    kind = type(scheme)
    title = vars(kind).get("title", kind.__name__)
    is_taken = not is_built_in(kind) and any(title == scheme_class(name).title for name in SCHEMES)
    return f"{title} (yours)" if is_taken else title


def size_title(configuration: Configuration) -> str:
    return f"{configuration.p}×{configuration.p}"


def full_title(configuration: Configuration) -> str:
    """Return the scheme's title, followed by its template size if it has shapes."""
    return scheme_title(configuration) + (f" {size_title(configuration)}" if configuration.o else "")


def scheme_summary(scheme: Any) -> str:
    """Return the `summary` or the docstring's first line. A subclass does not inherit its parent's words."""
    kind = type(scheme)
    docstring = (kind.__doc__ or "").strip().partition("\n")[0]
    written = "" if docstring.startswith(f"{kind.__name__}(") else docstring  # a dataclass makes one up
    return vars(kind).get("summary") or written or "This is a scheme of your own."


def attack_title(attack: str) -> str:
    return ATTACKS.get(attack, attack.replace("_", " "))


def needs(scheme: Any) -> str:
    """Return what a verification takes: the face alone, a token too, or a key holder too."""
    if has_token(scheme):
        return WITH_TOKEN
    return WITH_KEY_HOLDER if Attributes.of(scheme).key_holder else FACE_ALONE


def with_interval(estimate: Estimate) -> str:
    """Return a rate with its interval, if it has one, such as "6.25% (5.00% to 8.00%)"."""
    value, low, high = map(percent, estimate)
    return value if low == "n/a" else f"{value} ({low} to {high})"


def counted(count: int, singular: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 split" or "10 splits"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: list[str], joint: str = "and") -> str:
    """Return names as a sentence lists them, such as "a, b and c"."""
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else "".join(names)
