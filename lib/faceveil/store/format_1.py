"""Format 1, of release 0.1: arrays in .npz archives, and settings in JSON. It is only ever read."""

import json
from typing import Any

from faceveil.core.arrays import Arrays, from_bytes
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.schemes import Records, Scheme
from faceveil.store.label import Label
from faceveil.store.sealing import Seal
from faceveil.store.system import System


def system_place(free_attempts: object) -> bytes:
    return f"system {free_attempts}".encode()


def read_system(content: bytes) -> System:
    arrays = from_bytes(content)
    plain = json.loads(str(arrays["json"]))
    space = Space(arrays["extractor/kind"].item(), arrays["extractor/scaled"].item())
    return System(
        features=plain["features"],
        input_shape=tuple(plain["input_shape"]),
        extractor=Extractor(arrays["extractor/mean"], arrays.get("extractor/weights"), space),
        scheme_name=plain["scheme_name"],
        scheme={"lock": _lock, "gan_rp": _gan_rp}[plain["scheme_name"]](plain["settings"], arrays),
        threshold=plain["threshold"],
        enroll_samples=plain["enroll_samples"],
    )


def open_name(seal: Seal, tag: bytes, cell: bytes) -> Label:
    return Label(seal.open(cell, b"name" + tag).decode())


def open_record(seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]:
    return Label(name), from_bytes(seal.open(cell, b"record" + seal.tag(name)))


def _lock(settings: dict[str, Any], arrays: Arrays) -> Scheme:
    from faceveil.schemes.lock_first import FirstLock

    return FirstLock(
        subset_size=settings["subset_size"],
        directions=settings["directions"],
        codes=settings["codes"],
        subsets=settings["subsets"],
        budget=settings["budget"],
        centre=arrays["scheme/centre"],
        whitening=arrays["scheme/whitening"],
    )


def _gan_rp(settings: dict[str, Any], arrays: Arrays) -> Scheme:
    from faceveil.schemes.gan_rp import GanRp

    return GanRp(
        hidden=settings["hidden"],
        epochs=settings["epochs"],
        learning_rate=settings["learning_rate"],
        activation=settings["activation"],
        output=settings["output"],
        loss="non_saturating",
        o=settings["o"],
    )
