"""The store, from Python and through the commands, with full-size locks of 512-d vectors."""

import os
import sys

import numpy as np
from PIL import Image

from faceveil import Store
from faceveil.core.space import Space
from faceveil.features import dlib
from faceveil.features.extractor import Extractor
from faceveil.schemes.lock import Lock
from faceveil.store.system import System
from speed.timing import command_seconds, row, seconds
from support import command, load, synthetic


def system(features, background):
    lock, extractor = Lock().fit(background.astype(float)), Extractor(np.zeros(1), None, Space("real"))
    return System(features, background.shape[1:], extractor, "lock", lock, 0.5, 1)


def rows(scratch):
    os.environ["FACEVEIL_KEY_FILE"] = str(scratch / "key")
    faces, path, probe = synthetic(500, 6, 512)[0].reshape(500, 6, 512), scratch / "s.db", scratch / "probe.npy"
    np.save(probe, faces[0, 5])
    imports = "importing NumPy and SciPy's FFT", command_seconds([sys.executable, "-c", "import numpy, scipy.fft"])
    yield row("`faceveil --help`", command_seconds(command("--help")), *imports)
    with Store.create(path, system("given", faces[:, 0])) as store:
        yield row("`Store.enroll`", seconds(lambda: store.enroll("0", faces[0, :5], replace=True)))
        yield row(
            "`faceveil enroll` of a vector", command_seconds(command("enroll", path, 1, probe, "--replace")), *imports
        )
        for people in (2, 500):
            for person in range(2, people):
                store.enroll(str(person), faces[person, :5])
            yield row(f"`Store.verify`, {people} enrolled", seconds(lambda: store.verify("0", faces[0, 5]), 21))
            for name, more in (("verify", [0, probe]), ("list", [])):
                yield row(
                    f"`faceveil {name}`, {people} enrolled", command_seconds(command(name, path, *more)), *imports
                )
    if dlib.is_installed():
        photo = scratch / "photo.jpg"
        Image.fromarray(load("orl").values[0]).resize((3000, 3652)).save(photo)
        with Store.create(scratch / "photos.db", system("dlib", synthetic(length=128)[0])) as store:
            store.enroll("0", photo)
            yield row("`Store.verify` of an 11-megapixel photo", seconds(lambda: store.verify("0", photo)))
            yield row("`faceveil verify` of that photo", command_seconds(command("verify", store.path, 0, photo), 3))
