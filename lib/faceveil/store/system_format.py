"""The bytes of a store's system, in each format. They are users' data, so no field or order here may ever change.

Format 1 is an .npz archive with the settings in JSON. Format 2 is a row of fields. Format 3, which is the only one
that is still written, puts a gate in front of those fields.
"""

import json
from typing import Any

import numpy as np

from faceveil.core.arrays import from_bytes
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.store.fields import Layout, Reader, array, fields, float64, shape, text, uint32
from faceveil.store.gate import Gate
from faceveil.store.pin import PinHash
from faceveil.store.system import System

GATE: Layout = {"centre": array, "whitening": array, "reach": float64}
MODEL: Layout = {"features": text, "model_identity": text, "input_shape": shape}
MATCHING: Layout = {"threshold": float64, "enroll_samples": uint32}
PIN: Layout = {"kibibytes": uint32, "passes": uint32, "lanes": uint32}
SCHEMES: dict[str, Layout] = {
    "lock": {
        "subset_size": uint32,
        "directions": uint32,
        "codes": uint32,
        "subsets": uint32,
        "budget": uint32,
        "sharpness": float64,
        "centre": array,
        "whitening": array,
    },
    "unprotected": {"centre": array, "whitening": array},
    "gan_rp": {
        "o": uint32,
        "hidden": uint32,
        "epochs": uint32,
        "learning_rate": float64,
        "activation": text,
        "output": text,
        "loss": text,
    },
}


def system_contexts(free_attempts: object) -> dict[int, bytes]:
    """Return each format's context for the system's cell. It holds `free_attempts`, so that nobody can raise that."""
    context = f"system {free_attempts}".encode()
    return {3: b"format 3 " + context, 2: b"format 2 " + context, 1: context}


def write_system(system: System) -> bytes:
    """Return the system's bytes in format 3."""
    extractor = system.extractor
    return b"".join(
        [
            _optional(GATE, system.own_gate),
            fields(MODEL, system),
            array(extractor.mean),
            array(np.empty(0) if extractor.weights is None else extractor.weights),
            text(extractor.space.kind),
            uint32(extractor.space.scaled),
            text(system.scheme_name),
            fields(SCHEMES[system.scheme_name], system.scheme),
            fields(MATCHING, system),
            _optional(PIN, system.pin),
        ]
    )


def read_system(version: int, content: bytes) -> System:
    """Return the system that these bytes hold in the format `version`."""
    if version == 1:
        return _read_format_1(content)
    read = Reader(content)
    gate = Gate(**read.fields(GATE)) if version == 3 and read.uint32() else None
    model = read.fields(MODEL)
    mean = read.array()
    weights = read.array()
    space = Space(read.text(), bool(read.uint32()))
    scheme_name = read.text()
    return System(
        own_gate=gate,
        **model,
        extractor=Extractor(mean, weights if weights.size else None, space),
        scheme_name=scheme_name,
        scheme=_scheme_class(scheme_name)(**read.fields(SCHEMES[scheme_name])),
        **read.fields(MATCHING),
        pin=PinHash(**read.fields(PIN)) if read.uint32() else None,
    )


def _optional(layout: Layout, part: object) -> bytes:
    """Return a 1 followed by the part's fields, or a 0 if the system has no such part."""
    return uint32(1) + fields(layout, part) if part else uint32(0)


def _scheme_class(name: str) -> Any:
    """Return the scheme's class. Only that one is imported, so that a command starts sooner."""
    if name == "lock":
        from faceveil.schemes.lock import Lock

        return Lock
    if name == "gan_rp":
        from faceveil.schemes.gan_rp import GanRp

        return GanRp
    from faceveil.schemes.whitened import WhitenedCosine

    return WhitenedCosine


def _read_format_1(content: bytes) -> System:
    arrays = from_bytes(content)
    # The JSON holds features, input_shape, scheme_name, threshold and enroll_samples, and the scheme's settings.
    about = json.loads(str(arrays["json"]))
    about["input_shape"] = tuple(about["input_shape"])
    settings = about.pop("settings")
    if about["scheme_name"] == "lock":
        from faceveil.schemes.lock_first import FirstLock

        scheme = FirstLock(**settings, centre=arrays["scheme/centre"], whitening=arrays["scheme/whitening"])
    else:
        scheme = _scheme_class("gan_rp")(**settings, loss="non_saturating")
    space = Space(arrays["extractor/kind"].item(), arrays["extractor/scaled"].item())
    extractor = Extractor(arrays["extractor/mean"], arrays.get("extractor/weights"), space)
    return System(**about, extractor=extractor, scheme=scheme)
