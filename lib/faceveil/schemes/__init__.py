"""Protection schemes, and the one table that names them."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

from faceveil.core.errors import FaceveilError, unknown
from faceveil.schemes.base import THREATS, Records, Scheme, Threat, exposing

__all__ = [
    "SCHEMES",
    "THREATS",
    "UNPROTECTED",
    "Records",
    "Scheme",
    "Threat",
    "check_scheme",
    "exposing",
    "make_scheme",
    "scheme_class",
]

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
    "lock": "faceveil.schemes.lock:Lock",
}
UNPROTECTED = "unprotected"


def scheme_class(name: str) -> Any:
    """A scheme of the table, or a user's own, named as `module:Class`."""
    path = "faceveil.schemes.unprotected:Unprotected" if name == UNPROTECTED else SCHEMES.get(name, name)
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
    defaults = {field.name: field.default for field in fields(found) if field.repr}
    for key, value in settings.items():
        if key not in defaults:
            raise unknown(f"{name} setting", key, defaults)
        kinds = {int: (int,), float: (int, float)}.get(type(defaults[key]))
        if name in SCHEMES and kinds and (type(value) not in kinds or (value <= 0 and key != "epochs")):
            raise FaceveilError(f"{name} setting {key} cannot be {value!r}: use a positive number like {defaults[key]}")
    return check_scheme(found(**settings))


def check_scheme(scheme: Scheme) -> Scheme:
    missing = [
        part for part in ("exposes", "fixed_threshold", "fit", "enroll", "distance") if not hasattr(scheme, part)
    ]
    if missing or not is_dataclass(scheme):
        raise FaceveilError(
            f"scheme {type(scheme).__name__} must be a dataclass, and lacks: {', '.join(missing) or 'that'}"
        )
    return scheme
