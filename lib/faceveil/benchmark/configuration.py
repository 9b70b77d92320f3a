"""One point of a study: a feature type, a scheme and, for the paper's scheme, a shape."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from faceveil.core.errors import FaceveilError
from faceveil.schemes import SCHEMES, UNPROTECTED, Scheme, make_scheme, scheme_class
from faceveil.schemes.gan_rp import shapes_of
from faceveil.workbook.params import Params

GAN_SETTINGS = ("hidden", "epochs", "learning_rate", "activation", "output")


@dataclass(frozen=True)
class Configuration:
    features: str
    scheme: str
    o: int | None = None
    p: int | None = None
    own: Scheme | None = field(default=None, compare=False, repr=False)  # a scheme written in a notebook cell

    @property
    def name(self) -> str:
        """For files."""
        return re.sub(r"[^\w-]", ".", f"{self.features}-{self.scheme}") + (f"-o{self.o}" if self.o else "")

    @property
    def label(self) -> str:
        """For people."""
        return f"{self.scheme} {self.p}x{self.p}" if self.o else self.scheme

    @property
    def title(self) -> str:
        return f"{self.label} on {self.features} features"

    @property
    def columns(self) -> dict[str, Any]:
        return {"features": self.features, "scheme": self.scheme, "o": self.o, "p": self.p}

    def build(self, params: Params, **chosen: Any) -> Scheme:
        if self.own is not None:
            own: Any = self.own
            return replace(own, **chosen)
        settings = params.scheme_settings.get(self.scheme, {}) | chosen
        if self.scheme in ("gan_rp", "bio_gan"):
            settings = gan_settings(params) | settings
        return make_scheme(self.scheme, settings | ({"o": self.o} if self.o else {}))


def gan_settings(params: Params) -> dict[str, Any]:
    return {name: getattr(params, f"gan_{name}") for name in GAN_SETTINGS} | {"device": params.device}


def configurations(params: Params, lengths: dict[str, int]) -> list[Configuration]:
    """All that the parameters ask for, given each feature type's length. Bad ones are refused here."""
    names = dict.fromkeys(name for asked in params.schemes for name in (SCHEMES if asked == "all" else [asked]))
    names.pop(UNPROTECTED, None)
    if "gan_rp" in params.scheme_settings:
        raise FaceveilError("scheme_settings cannot set gan_rp: use shapes and the gan_... parameters")
    for name in params.scheme_settings.keys() - names:
        raise FaceveilError(f"scheme_settings names {name!r}, which is not among schemes: add it there")
    found: list[Configuration] = []
    for features, length in lengths.items():
        for name in names:
            if name == "gan_rp":
                found += [Configuration(features, name, o, length // o) for o in _shapes(params, features, length)]
            elif not (features == "binary" and getattr(scheme_class(name), "real_features_only", False)):
                found.append(Configuration(features, name))
    for name in names.keys() - {configuration.scheme for configuration in found}:
        if "all" not in params.schemes:
            raise FaceveilError(f"scheme {name} needs real features: add pca, dlib or given to features")
    if not found:
        raise FaceveilError("schemes names nothing to evaluate: the unprotected baseline is always there")
    for configuration in found:
        configuration.build(params)
    return found


def paper_shape(features: str, length: int) -> int:
    """The o at which the paper did best: 1 for bits, and 2 for real features, where their length allows it."""
    return 2 if features != "binary" and length % 2 == 0 and length > 2 else 1


def headlines(found: list[Configuration]) -> list[Configuration]:
    """One for each feature type and scheme. For gan_rp it is the paper's best shape, never the best on our probes."""
    chosen: dict[tuple[str, str], Configuration] = {}
    shaped = [one for one in found if one.o and one.p and one.o == paper_shape(one.features, one.o * one.p)]
    for one in (*shaped, *found):
        chosen.setdefault((one.features, one.scheme), one)
    return [one for one in found if one in chosen.values()]


def _shapes(params: Params, features: str, length: int) -> list[int]:
    possible = shapes_of(length)
    for o in [] if params.shapes == "all" else params.shapes:
        if o not in possible:
            raise FaceveilError(f"shapes: o = {o} does not divide the {length} {features} features; use {possible}")
    return possible if params.shapes == "all" else sorted(params.shapes)
