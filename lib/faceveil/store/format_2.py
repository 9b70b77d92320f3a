"""Format 2. The order of the fields below is the format, and may never change. Format 3 still writes its system."""

from typing import Any

import numpy as np

from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.schemes import Records, Scheme
from faceveil.store.fields import Reader, array, real, shape, text, whole
from faceveil.store.label import Label
from faceveil.store.pin import PinHash
from faceveil.store.sealing import Seal
from faceveil.store.system import System

ID_BYTES = 16
NAME_CELL_BYTES = 1060  # two ids, a length, and 256 characters of four bytes: no name shows its length


def system_place(free_attempts: object) -> bytes:
    return f"format 2 system {free_attempts}".encode()


def write_system(system: System) -> bytes:
    extractor, pin = system.extractor, system.pin
    return b"".join(
        [
            text(system.features),
            text(system.model_identity),
            shape(system.input_shape),
            array(extractor.mean),
            array(np.empty(0) if extractor.weights is None else extractor.weights),
            text(extractor.space.kind),
            whole(extractor.space.scaled),
            text(system.scheme_name),
            SCHEMES[system.scheme_name][0](system.scheme),
            real(system.threshold),
            whole(system.enroll_samples),
            whole(1, pin.kibibytes, pin.passes, pin.lanes) if pin else whole(0),
        ]
    )


def read_system(content: bytes) -> System:
    read = Reader(content)
    features, model_identity, input_shape = read.text(), read.text(), read.shape()
    mean, weights, space = read.array(), read.array(), Space(read.text(), bool(read.whole()))
    scheme_name = read.text()
    return System(
        features=features,
        model_identity=model_identity,
        input_shape=input_shape,
        extractor=Extractor(mean, weights if weights.size else None, space),
        scheme_name=scheme_name,
        scheme=SCHEMES[scheme_name][1](read),
        threshold=read.real(),
        enroll_samples=read.whole(),
        pin=PinHash(kibibytes=read.whole(), passes=read.whole(), lanes=read.whole()) if read.whole() else None,
    )


def open_name(seal: Seal, tag: bytes, cell: bytes) -> Label:
    read = Reader(seal.open(cell, b"name"))
    record_id = _read_id(read)
    return Label(read.text(), format_2_id=record_id)


def open_record(seal: Seal, name: str, cell: bytes) -> tuple[Label, Records]:
    read = Reader(seal.open(cell, b"record of " + name.encode()))
    return Label(name, format_2_id=_read_id(read)), read_record(read)


def read_record(read: Reader) -> Records:
    return {read.text(): read.array() for _ in range(read.whole())}


def _read_id(read: Reader) -> bytes:
    """The record's id is followed by that of the record which it replaced."""
    return read.raw(2 * ID_BYTES)[:ID_BYTES]


def _write_lock(lock: Any) -> bytes:
    sizes = whole(lock.subset_size, lock.directions, lock.codes, lock.subsets, lock.budget)
    return sizes + real(lock.sharpness) + array(lock.centre) + array(lock.whitening)


def _read_lock(read: Reader) -> Scheme:
    from faceveil.schemes.lock import Lock

    return Lock(
        subset_size=read.whole(),
        directions=read.whole(),
        codes=read.whole(),
        subsets=read.whole(),
        budget=read.whole(),
        sharpness=read.real(),
        centre=read.array(),
        whitening=read.array(),
    )


def _write_cosine(cosine: Any) -> bytes:
    return array(cosine.centre) + array(cosine.whitening)


def _read_cosine(read: Reader) -> Scheme:
    from faceveil.schemes.whitened import WhitenedCosine

    return WhitenedCosine(centre=read.array(), whitening=read.array())


def _write_gan_rp(gan: Any) -> bytes:
    numbers = whole(gan.o, gan.hidden, gan.epochs) + real(gan.learning_rate)
    return numbers + text(gan.activation) + text(gan.output) + text(gan.loss)


def _read_gan_rp(read: Reader) -> Scheme:
    from faceveil.schemes.gan_rp import GanRp

    return GanRp(
        o=read.whole(),
        hidden=read.whole(),
        epochs=read.whole(),
        learning_rate=read.real(),
        activation=read.text(),
        output=read.text(),
        loss=read.text(),
    )


SCHEMES = {
    "lock": (_write_lock, _read_lock),
    "unprotected": (_write_cosine, _read_cosine),
    "gan_rp": (_write_gan_rp, _read_gan_rp),
}
