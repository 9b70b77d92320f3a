"""The protection schemes, and the one table that names them."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

from faceveil.core.errors import FaceveilError, unknown
from faceveil.schemes.base import THREATS, BaseScheme, Records, Scheme, Threat, exposing

__all__ = ["SCHEMES", "THREATS", "Records", "Scheme", "Threat", "exposing", "scheme_class"]

# A scheme is imported only when it is asked for, since some of them need large libraries.
SCHEMES = {
    "gan_rp": "faceveil.schemes.gan_rp:GanRp",
    "bio_gan": "faceveil.schemes.bio_gan:BioGan",
    "biohash": "faceveil.schemes.biohash:BioHash",
    "rmq": "faceveil.schemes.biohash:Rmq",
    "ud_msd": "faceveil.schemes.biohash:UdMsd",
    "bloom": "faceveil.schemes.bloom:Bloom",
    "bioencoding": "faceveil.schemes.bioencoding:BioEncoding",
    "hetero": "faceveil.schemes.hetero:Hetero",
    "random_projection": "faceveil.schemes.random_projection:RandomProjection",
    "mrp": "faceveil.schemes.random_projection:Mrp",
    "iom": "faceveil.schemes.iom:IndexOfMax",
    "mlp_hash": "faceveil.schemes.mlp_hash:MlpHash",
    "ironmask": "faceveil.schemes.ironmask:IronMask",
    "ironmask_published": "faceveil.schemes.ironmask:PublishedIronMask",
    "permutation": "faceveil.schemes.permutation:Permutation",
    "bioconvolving": "faceveil.schemes.bioconvolving:BioConvolving",
    "filters": "faceveil.schemes.filters:Filters",
    "fuzzy_vault": "faceveil.schemes.fuzzy_vault:FuzzyVault",
    "homomorphic": "faceveil.schemes.homomorphic:Homomorphic",
    "lock": "faceveil.schemes.lock:Lock",
    "trait_lock": "faceveil.schemes.trait_lock:TraitLock",
}
UNPROTECTED = "unprotected"
BASELINE = {UNPROTECTED: "faceveil.schemes.unprotected:Unprotected"}


def scheme_class(name: str) -> Any:
    """Return the class of a built-in scheme, such as "iom", or of a user's own, which is named as `module:Class`."""
    from pkgutil import resolve_name  # A store's commands import this module, and have no need of it.

    path = (SCHEMES | BASELINE).get(name, name)
    if ":" not in path:
        raise unknown("scheme", name, SCHEMES)
    try:
        kind = resolve_name(path)
    except Exception as error:  # A user's module can fail in any way.
        raise FaceveilError(
            f"scheme {name!r} cannot be loaded ({type(error).__name__}: {error}): it must be a class in a module "
            "that can be imported from the current folder"
        ) from error
    if not is_dataclass(kind):
        raise FaceveilError(f"scheme {name!r} must be a dataclass of its settings")
    return kind


def is_built_in(kind: type) -> bool:
    """Return whether this class is one of faceveil's own schemes. A subclass of one is not."""
    path = f"{kind.__module__}:{kind.__name__}"
    return path in (SCHEMES | BASELINE).values() and kind is scheme_class(path)


def default_settings(kind: Any) -> dict[str, Any]:
    """Return each setting of a scheme's class with its default. A field with `repr=False` is learnt, and not set."""
    return {field.name: field.default for field in fields(kind) if field.repr}


def check_settings(name: str, kind: type, settings: Mapping[str, Any]) -> None:
    """Refuse a setting that the class `kind` lacks or, for a built-in scheme, a number that is out of range.

    The message calls the scheme `name`.
    """
    defaults = default_settings(kind)
    for key, value in settings.items():
        if key not in defaults:
            raise unknown(f"{name} setting", key, defaults)
        number_type: Any = {int: Integral, float: Real}.get(type(defaults[key]))
        if not (is_built_in(kind) and number_type):
            continue
        is_number = isinstance(value, number_type) and not isinstance(value, bool)
        if not is_number or value < 0 or (value == 0 and key != "epochs"):
            raise FaceveilError(f"{name} setting {key} cannot be {value!r}: use a positive number like {defaults[key]}")


def what_is_missing(kind: type) -> str:
    """Return how to install what a scheme of this class needs, or "" if it can run."""
    return kind.missing() if issubclass(kind, BaseScheme) else ""
