"""The rows of a study: each is a feature type, a scheme with its settings and, where it has them, a shape."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal

import numpy as np

from faceveil.core.errors import FaceveilError
from faceveil.schemes import (
    SCHEMES,
    UNPROTECTED,
    check_settings,
    default_settings,
    is_built_in,
    scheme_class,
    what_is_missing,
)
from faceveil.schemes.base import Traits
from faceveil.schemes.checking import check_interface

type SchemeList = Sequence[Any] | Mapping[str, Any]  # names, classes or objects, with labels or without
type SchemeSettings = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Configuration:
    features: str
    label: str  # the column `scheme`
    o: int | None = None
    p: int | None = None
    scheme: Any = field(default=None, compare=False, repr=False)  # not fitted yet
    given: frozenset[str] = field(default=frozenset(), compare=False)  # settings that no choice may override
    is_baseline: bool = field(default=False, compare=False)
    is_headline: bool = field(default=True, compare=False)  # the shape that stands for its scheme

    @property
    def name(self) -> str:
        """For files."""
        return re.sub(r"[^\w-]", ".", f"{self.features}-{self.label}") + (f"-o{self.o}" if self.o else "")

    @property
    def columns(self) -> dict[str, Any]:
        return {"features": self.features, "scheme": self.label, "o": self.o, "p": self.p}

    @property
    def is_papers(self) -> bool:
        """Whether the paper's figures and claims are about this. They are not about a user's subclass."""
        return self.o is not None and is_built_in(type(self.scheme))

    @property
    def choices(self) -> list[dict[str, Any]]:
        """The scheme's own, less the settings that the user gave."""
        found: list[dict[str, Any]] = []
        for choice in Traits.of(self.scheme).choices:
            remaining = {key: value for key, value in choice.items() if key not in self.given}
            if remaining and remaining not in found:
                found.append(remaining)
        return found


@dataclass(frozen=True)
class Request:
    """One scheme as the user asked for it."""

    label: str
    scheme: Any
    given: frozenset[str]
    is_optional: bool = False  # it came with `all`, and so is left out where it does not suit


def baseline(features: str) -> Configuration:
    return Configuration(features, UNPROTECTED, scheme=scheme_class(UNPROTECTED)(), is_baseline=True)


def paper_shape(has_bits: bool, length: int) -> int:
    """The o at which the paper did best: 1 for bits, and 2 for real features, where their length allows it."""
    return 2 if not has_bits and length % 2 == 0 and length > 2 else 1


def requests(schemes: SchemeList, settings: SchemeSettings, gan_settings: Mapping[str, Any]) -> list[Request]:
    """A name or a class has its open sizes chosen. An object is measured as it is, unless it is a lone default."""
    entries = list(_entries(schemes))
    for label in settings.keys() - {entry[0] for entry in entries}:
        raise FaceveilError(f"scheme_settings names {label!r}, which is not among schemes: add it there")
    found = []
    for label, item, is_optional in entries:
        kind = item if isinstance(item, type) else type(item)
        check_interface(label, item)
        if missing := what_is_missing(kind):
            if is_optional:
                continue
            raise FaceveilError(missing)
        traits = Traits.of(kind)
        inherited = gan_settings if traits.takes_gan_parameters and item is kind else {}
        if traits.has_shapes and "o" in settings.get(label, {}):
            raise FaceveilError(f"scheme_settings cannot set o of {label}: use shapes")
        for suffix, own in _variants(label, kind, settings.get(label, {})):
            scheme = _made(label, item, {**inherited, **own})
            given = {*inherited, *own} if item is kind else default_settings(kind).keys()
            found.append(Request(label + suffix, scheme, frozenset(given), is_optional))
    return found


def left_out(schemes: SchemeList) -> list[str]:
    """Return a sentence for each scheme that came with `all`, but cannot run here."""
    reasons = [what_is_missing(kind) for _, kind, is_optional in _entries(schemes) if is_optional]
    return [f"Left out: {reason}." for reason in reasons if reason]


def configurations(
    asked: Sequence[Request], lengths: Mapping[str, int], shapes: Sequence[int] | Literal["all"] = "all"
) -> list[Configuration]:
    """For each feature type and its length, every scheme that suits it. What cannot work is refused here."""
    found: list[Configuration] = []
    for (features, length), request in product(lengths.items(), asked):
        traits = Traits.of(request.scheme)
        configuration = Configuration(features, request.label, scheme=request.scheme, given=request.given)
        if traits.has_shapes:
            found += _shaped(configuration, length, [request.scheme.o] if "o" in request.given else shapes)
        elif not (features == "binary" and traits.real_features_only):
            found.append(configuration)
    for request in asked:
        if not request.is_optional and request.label not in {configuration.label for configuration in found}:
            raise FaceveilError(f"scheme {request.label} needs real features: add pca, sface or given to features")
    if not found:
        raise FaceveilError("schemes names nothing to evaluate: the unprotected baseline is always there")
    check_names([*found, *map(baseline, lengths)])
    return found


def check_names(found: Sequence[Configuration]) -> None:
    for name, count in Counter(configuration.name.lower() for configuration in found).items():
        if count > 1:
            raise FaceveilError(f"two schemes would both be named {name!r}: give them labels, as in {{label: scheme}}")


def _entries(schemes: SchemeList) -> Iterator[tuple[str, Any, bool]]:
    """The label, the class or object, and whether it came with `all`."""
    if isinstance(schemes, Mapping):
        for label, item in schemes.items():
            yield str(label), scheme_class(item) if isinstance(item, str) else item, False
        return
    names = [item for item in schemes if isinstance(item, str)]
    kinds = Counter(item if isinstance(item, type) else type(item) for item in schemes)
    seen = {UNPROTECTED}
    for item in schemes:
        if isinstance(item, str):
            for name in SCHEMES if item == "all" else [item]:
                if name not in seen:
                    seen.add(name)
                    yield name, scheme_class(name), name not in names
        elif isinstance(item, type):
            yield item.__name__, item, False
        else:
            kind = type(item)
            check_interface(kind.__name__, item)
            changed = _changed_settings(item)
            stands_for_class = not changed and kinds[kind] == 1 and not is_built_in(kind) and _is_default(item)
            yield kind.__name__ + _suffix(changed if kinds[kind] > 1 else {}), kind if stands_for_class else item, False


def _changed_settings(scheme: Any) -> dict[str, Any]:
    changed = {}
    for key, default in default_settings(type(scheme)).items():
        value = getattr(scheme, key)
        if isinstance(value, int | float | str | tuple | np.generic) and value != default:
            changed[key] = value
    return changed


def _is_default(scheme: Any) -> bool:
    try:
        plain = vars(type(scheme)())
    except TypeError:  # a setting has no default
        return False
    return all(np.array_equal(value, plain[key]) for key, value in vars(scheme).items())


def _variants(label: str, kind: type, settings: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A list of values gives a row for each, unless the setting is itself a sequence."""
    defaults = default_settings(kind)
    varied = {
        key: values
        for key, values in settings.items()
        if isinstance(values, list) and isinstance(defaults.get(key), int | float | str)
    }
    for key in (key for key, values in varied.items() if not values):
        raise FaceveilError(f"{label} setting {key} is an empty list: give one or more values")
    for values in product(*varied.values()):
        chosen = dict(zip(varied, values, strict=True))
        check_settings(label, kind, {**settings, **chosen})
        yield _suffix(chosen), {**settings, **chosen}


def _suffix(settings: Mapping[str, Any]) -> str:
    return "".join(f" {key}={value}" for key, value in settings.items())


def _made(label: str, item: Any, settings: Mapping[str, Any]) -> Any:
    try:
        return item(**settings) if isinstance(item, type) else replace(item, **settings)
    except TypeError as error:
        raise FaceveilError(f"scheme {label} cannot be made ({error}): give its settings in scheme_settings") from None


def _shaped(configuration: Configuration, length: int, shapes: Sequence[int] | Literal["all"]) -> list[Configuration]:
    """The headline is the paper's best shape or else the largest, never the one that does best on our probes."""
    possible = [o for o in range(1, length + 1) if length % o == 0]
    wanted = possible if shapes == "all" else sorted(shapes)
    for o in set(wanted) - set(possible):
        raise FaceveilError(
            f"shapes: o = {o} does not divide the {length} {configuration.features} features; use {possible}"
        )
    best = paper_shape(configuration.features == "binary", length)
    headline = best if best in wanted else wanted[0]
    return [
        replace(configuration, o=o, p=length // o, scheme=replace(configuration.scheme, o=o), is_headline=o == headline)
        for o in wanted
    ]
