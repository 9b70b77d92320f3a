"""Plan the rows of a study. Each is a feature type, a scheme with its settings and, for some schemes, a shape."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from faceveil.attacks import arsenal
from faceveil.benchmark.attacker import describe_attacker_data, read_attacker_data
from faceveil.benchmark.study import Study, outline_study
from faceveil.core.errors import FaceveilError
from faceveil.core.params import Params
from faceveil.data import Samples
from faceveil.data.account import describe_grouping
from faceveil.schemes import (
    SCHEMES,
    UNPROTECTED,
    check_settings,
    default_settings,
    is_built_in,
    scheme_class,
    what_is_missing,
)
from faceveil.schemes.base import Attributes, BaseScheme
from faceveil.schemes.checking import check_interface
from faceveil.schemes.gan import check_device

type SchemeList = Sequence[Any] | Mapping[str, Any]  # names, classes or objects, with labels or without


@dataclass(frozen=True)
class Configuration:
    """One scheme on one feature type. The first four fields are the columns that name it in the CSV files."""

    features: str
    label: str  # the column `scheme`
    o: int | None = None
    p: int | None = None
    scheme: Any = field(default=None, compare=False)  # not fitted yet
    choices: Sequence[dict[str, Any]] = field(default=(), compare=False)  # sizes, of which each split chooses one
    is_object: bool = field(default=False, compare=False)  # the user passed an object, which is measured as it is
    is_headline: bool = field(default=True, compare=False)  # this shape stands for its scheme in the comparison
    given: Sequence[str] = field(default=(), compare=False)  # the settings that `scheme_settings` has fixed

    @property
    def name(self) -> str:
        """A name that is safe for files, such as pca-gan_rp-o2."""
        return re.sub(r"[^\w-]", ".", f"{self.features}-{self.label}") + (f"-o{self.o}" if self.o else "")

    @property
    def columns(self) -> dict[str, Any]:
        return {"features": self.features, "scheme": self.label, "o": self.o, "p": self.p}

    @property
    def given_settings(self) -> dict[str, Any]:
        """The settings that the user has fixed, which for an object are all, if they are short enough to show."""
        settings = _short_settings(self.scheme)
        return {key: value for key, value in settings.items() if self.is_object or key in self.given}

    @property
    def is_baseline(self) -> bool:
        return self.label == UNPROTECTED

    @property
    def is_users(self) -> bool:
        """Whether the scheme is a class of the user's, which may be a subclass of one of ours."""
        return not is_built_in(type(self.scheme))

    @property
    def is_papers(self) -> bool:
        """Whether the paper's figures and claims are about this scheme. They are not about a user's subclass."""
        return self.o is not None and not self.is_users


def as_scheme_list(schemes: Any) -> SchemeList:
    """Let a single name, class or object stand for a list of one."""
    return schemes if isinstance(schemes, list | tuple | Mapping) else [schemes]


def plan(study: Study, schemes: SchemeList | None = None) -> list[Configuration]:
    """List what is to be measured, and refuse what cannot work.

    Args:
        study: gives the feature types, and the parameters `schemes`, `scheme_settings` and `shapes`.
        schemes: names, classes or objects to take in place of the parameter `schemes`. A name or a class has its size
            chosen on background people. An object is measured as it is.

    Returns:
        For each feature type, the unprotected baseline and then every scheme that suits it, in each of its shapes.
    """
    schemes = study.params.schemes if schemes is None else schemes
    labelled = _labelled(schemes)
    if stray := study.params.scheme_settings.keys() - labelled.keys():
        raise FaceveilError(f"scheme_settings names {min(stray)!r}, which is not among schemes: add it there")
    if not labelled:
        raise FaceveilError("schemes names nothing to evaluate: the unprotected baseline is always there")

    variants = []
    has_only_bits = all(study.has_bits(features) for features in study.lengths)
    for label, entry in labelled.items():
        came_with_all = "all" in schemes and label in SCHEMES and label not in schemes
        if came_with_all and what_is_missing(entry):
            continue
        variants += _variants(label, entry, study.params)
        if Attributes.of(entry).needs_every_trait and not study.fused and not came_with_all:
            raise FaceveilError(f"scheme {label} needs several traits, as in data: {{face: PATH, voice: PATH}}")
        if has_only_bits and Attributes.of(variants[-1].scheme).real_features_only and not came_with_all:
            raise FaceveilError(
                f"scheme {label} needs real features, not bits: use pca, a face model or real embeddings"
            )

    configurations = []
    for features in study.lengths:
        configurations.append(Configuration(features, UNPROTECTED, scheme=scheme_class(UNPROTECTED)()))
        for variant in variants:
            attributes = Attributes.of(variant.scheme)
            if attributes.needs_every_trait and features != study.fused:
                continue
            if attributes.has_shapes:
                configurations += _in_each_shape(replace(variant, features=features), study)
            elif not (attributes.real_features_only and study.has_bits(features)):
                choices = _suitable_choices(variant, study.lengths[features])
                configurations.append(replace(variant, features=features, choices=choices))
    check_names([configuration.name for configuration in configurations])
    return configurations


def plan_beside(study: Study, schemes: Any) -> list[Configuration]:
    """Plan further schemes for a study whose own `schemes` and baselines have been measured already."""
    if not schemes:
        return []
    unset = replace(study, params=study.params.updated(scheme_settings=None))  # those are for the study's own schemes
    added = [configuration for configuration in plan(unset, as_scheme_list(schemes)) if not configuration.is_baseline]
    check_names([configuration.name for configuration in added + plan(study)])
    return added


def preview(
    samples: Samples, params: Params, schemes: SchemeList, attacks: Sequence[Any] = (), *, with_grouping: bool = True
) -> str:
    """Refuse a study that cannot work, before any slow step. Return the lines that a user should read at its start."""
    check_device(params.device)
    for configuration in plan(outline_study(samples, params), schemes):
        arsenal(configuration.scheme, attacks)
    lines = [describe_grouping(samples)] if with_grouping else []
    if params.attacker_data:
        lines.append(describe_attacker_data(read_attacker_data(samples, params, params.attacker_data)))
    return "".join(f"{line}\n" for line in lines + left_out(schemes))


def left_out(schemes: SchemeList) -> list[str]:
    """Return a sentence for each scheme that `all` would include, but that cannot run on this machine."""
    if isinstance(schemes, Mapping) or "all" not in schemes:
        return []
    reasons = [what_is_missing(scheme_class(name)) for name in SCHEMES]
    return [f"Left out: {reason}." for reason in reasons if reason]


def paper_shape(has_bits: bool, length: int) -> int:
    """Return the o at which the paper did best: 1 for bits, and 2 for real features if their length allows it."""
    return 2 if not has_bits and length % 2 == 0 and length > 2 else 1


def check_names(names: Sequence[str]) -> None:
    """Refuse names that would share a row or, where case does not count, a file."""
    for name, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise FaceveilError(f"two schemes would both be named {name!r}: give them labels, as in {{label: scheme}}")


def _labelled(schemes: SchemeList) -> dict[str, Any]:
    """Return each scheme's class or object by its label, which by default is its name or its class's name."""
    if isinstance(schemes, Mapping):
        return {
            str(label): scheme_class(entry) if isinstance(entry, str) else entry for label, entry in schemes.items()
        }
    classes = Counter(entry if isinstance(entry, type) else type(entry) for entry in schemes)
    labelled: dict[str, Any] = {}
    for entry in schemes:
        if isinstance(entry, str):
            names = list(SCHEMES) if entry == "all" else [entry]
            labelled |= {name: scheme_class(name) for name in names if name != UNPROTECTED}
            continue
        if isinstance(entry, type):
            label = entry.__name__
        else:
            label = type(entry).__name__
            check_interface(label, entry)
            if classes[type(entry)] > 1:
                defaults = default_settings(type(entry))
                label += _suffix(
                    {key: value for key, value in _short_settings(entry).items() if value != defaults[key]}
                )
        check_names([label, *labelled])
        labelled[label] = entry
    return labelled


def _short_settings(scheme: Any) -> dict[str, Any]:
    """Return an object's settings, without arrays and other values that are too long for a table."""
    settings = {key: getattr(scheme, key) for key in default_settings(type(scheme))}
    return {key: value for key, value in settings.items() if isinstance(value, int | float | str | tuple | np.generic)}


def _suffix(settings: Mapping[str, Any]) -> str:
    return "".join(f" {key}={value}" for key, value in settings.items())


def _variants(label: str, entry: Any, params: Params) -> list[Configuration]:
    """Make the scheme of a class or an object, once for each combination of the values in its `scheme_settings`.

    The configurations that are returned have no feature type yet.
    """
    is_object = not isinstance(entry, type)
    kind = type(entry) if is_object else entry
    if is_object or not is_dataclass(kind):
        check_interface(label, entry)
    if missing := what_is_missing(kind):
        raise FaceveilError(missing)
    settings = params.scheme_settings.get(label, {})
    if Attributes.of(kind).has_shapes and "o" in settings:
        raise FaceveilError(f"scheme_settings cannot set o of {label}: use shapes")
    inherited = params.gan_settings if Attributes.of(kind).takes_gan_parameters and not is_object else {}

    # A list stands for several values, unless the setting is itself a sequence.
    varied = {}
    for key, values in settings.items():
        if isinstance(values, list) and isinstance(default_settings(kind).get(key), int | float | str):
            if not values:
                raise FaceveilError(f"{label} setting {key} is an empty list: give one or more values")
            varied[key] = values

    variants = []
    for values in product(*varied.values()):
        combination = dict(zip(varied, values, strict=True))
        check_settings(label, kind, settings | combination)
        given = inherited | settings | combination
        try:
            scheme = replace(entry, **given) if is_object else kind(**given)
        except TypeError as error:
            raise FaceveilError(
                f"scheme {label} cannot be made ({error}): give its settings in scheme_settings"
            ) from None
        check_interface(label, scheme)
        choices = [] if is_object else _open_choices(scheme, given)
        name = label + _suffix(combination)
        variants.append(Configuration("", name, None, None, scheme, choices, is_object, given=list(settings)))
    return variants


def _open_choices(scheme: Any, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the scheme's `choices` without the settings that the user has given, which nothing may override."""
    choices = []
    for choice in Attributes.of(scheme).choices:
        remaining = {key: value for key, value in choice.items() if key not in given}
        if remaining and remaining not in choices:
            choices.append(remaining)
    return choices


def _suitable_choices(configuration: Configuration, length: int) -> Sequence[dict[str, Any]]:
    """Return the configuration's choices without those that are too large for `length` features, but at least one."""
    choices = configuration.choices
    if not isinstance(configuration.scheme, BaseScheme):
        return choices
    scheme: Any = configuration.scheme
    return [choice for choice in choices if replace(scheme, **choice).suits(length)] or choices[:1]


def _in_each_shape(configuration: Configuration, study: Study) -> list[Configuration]:
    """Return the configuration once for each wanted o.

    The headline is the paper's best shape, or else the largest template. It is never the one that does best on our
    probes, since that would be tuning on the evaluation data.
    """
    features = configuration.features
    length = study.lengths[features]
    divisors = [o for o in range(1, length + 1) if length % o == 0]
    wanted = divisors if study.params.shapes == "all" else sorted(study.params.shapes)
    if configuration.is_object:
        wanted = [configuration.scheme.o]
    best = paper_shape(study.has_bits(features), length)
    if study.samples.traits and not configuration.is_object:  # traits differ in length, so each takes what it can
        wanted = [o for o in wanted if o in divisors] or [best]
    headline = best if best in wanted else wanted[0]

    shaped = []
    for o in wanted:
        if o not in divisors:
            raise FaceveilError(f"shapes: o = {o} does not divide the {length} {features} features; use {divisors}")
        scheme = replace(configuration.scheme, o=o)
        shaped.append(replace(configuration, o=o, p=length // o, scheme=scheme, is_headline=o == headline))
    return shaped
