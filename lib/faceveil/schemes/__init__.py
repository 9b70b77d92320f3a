"""Protection schemes, and the one table that names them."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from numbers import Integral, Real
from typing import Any

from faceveil.core.errors import FaceveilError, unknown
from faceveil.schemes.base import THREATS, Records, Scheme, Threat, exposing

__all__ = ["SCHEMES", "THREATS", "Records", "Scheme", "Threat", "exposing", "make_scheme", "scheme_class"]

# A scheme's attacks are `ATTACKS` in the file of the same name in faceveil/attacks.
SCHEMES = {
    "gan_rp": "faceveil.schemes.gan_rp:GanRp",
    "bio_gan": "faceveil.schemes.bio_gan:BioGan",
    "biohash": "faceveil.schemes.biohash:BioHash",
    "bloom": "faceveil.schemes.bloom:Bloom",
    "bioencoding": "faceveil.schemes.bioencoding:BioEncoding",
    "hetero": "faceveil.schemes.hetero:Hetero",
    "random_projection": "faceveil.schemes.random_projection:RandomProjection",
    "iom": "faceveil.schemes.iom:IndexOfMax",
    "mlp_hash": "faceveil.schemes.mlp_hash:MlpHash",
    "ironmask": "faceveil.schemes.ironmask:IronMask",
    "permutation": "faceveil.schemes.permutation:Permutation",
    "bioconvolving": "faceveil.schemes.bioconvolving:BioConvolving",
    "filters": "faceveil.schemes.filters:Filters",
    "fuzzy_vault": "faceveil.schemes.fuzzy_vault:FuzzyVault",
    "homomorphic": "faceveil.schemes.homomorphic:Homomorphic",
    "lock": "faceveil.schemes.lock:Lock",
}
UNPROTECTED = "unprotected"
BASELINE = {UNPROTECTED: "faceveil.schemes.unprotected:Unprotected"}


def scheme_class(name: str) -> Any:
    """A scheme of the table, or a user's own, named as `module:Class`."""
    path = (SCHEMES | BASELINE).get(name, name)
    if ":" not in path:
        raise unknown("scheme", name, SCHEMES)
    module, _, attribute = path.partition(":")
    try:
        found = getattr(import_module(module), attribute)
    except Exception as error:  # a user's module can fail in any way
        raise FaceveilError(
            f"scheme {name!r} cannot be loaded ({type(error).__name__}: {error}): it must be a class in a module "
            "that can be imported from the current folder"
        ) from error
    if not is_dataclass(found):
        raise FaceveilError(f"scheme {name!r} must be a dataclass of its settings")
    return found


def make_scheme(name: str, settings: Mapping[str, Any]) -> Scheme:
    found = scheme_class(name)
    check_settings(name, found, settings)
    return found(**settings)


def is_built_in(kind: type) -> bool:
    return f"{kind.__module__}:{kind.__name__}" in (SCHEMES | BASELINE).values()


def default_settings(kind: Any) -> dict[str, Any]:
    """What `fit` learns is kept in fields that are not shown, and is no setting."""
    return {field.name: field.default for field in fields(kind) if field.repr}


def check_settings(name: str, kind: type, settings: Mapping[str, Any]) -> None:
    defaults = default_settings(kind)
    for key, value in settings.items():
        if key not in defaults:
            raise unknown(f"{name} setting", key, defaults)
        numbers: Any = {int: Integral, float: Real}.get(type(defaults[key]))
        may_be_zero = key == "epochs" or defaults[key] == 0
        if not (is_built_in(kind) and numbers):
            continue
        if isinstance(value, bool) or not isinstance(value, numbers) or value < 0 or not (value or may_be_zero):
            raise FaceveilError(f"{name} setting {key} cannot be {value!r}: use a positive number like {defaults[key]}")


def what_is_missing(kind: type) -> str:
    """How to install what this scheme needs, or "" if it can run."""
    return kind.missing() if hasattr(kind, "missing") else ""
