"""The store, from Python and through the commands, with the default preset's locks."""

import os
import subprocess
import sys
from functools import partial
from itertools import count

import numpy as np
from PIL import Image

from faceveil import Store
from faceveil.data import load_samples
from faceveil.features import dlib
from faceveil.store.preset import load_preset
from speed.timing import command_seconds, once, row, seconds
from support import command, synthetic, write_npz


def rows(scratch):
    os.environ["FACEVEIL_KEY_FILE"] = str(scratch / "key")
    yield from vector_rows(scratch)
    yield from init_rows(scratch)
    yield from photo_rows(scratch)


def vector_rows(scratch):
    system = load_preset().system
    path = scratch / "s.db"
    probe = scratch / "probe.npy"
    faces = np.array(
        [own for own in synthetic(600, 6, 128)[0].reshape(600, 6, 128) if not system.gate.refuses(own).any()]
    )
    np.save(probe, faces[0, 5])
    imports = "importing NumPy", command_seconds([sys.executable, "-c", "import numpy"])
    layout = system.scheme.layout(bytes(16))
    attempts = layout.attempts(layout.guesses(system.scheme.whiten(faces[0, 5])), system.scheme.budget)
    hashes = "its hashes alone", seconds(lambda: layout.hashes(*attempts), 21)

    yield row("`faceveil --help`", command_seconds(command("--help")), *imports)
    with Store.create(path, system) as store:
        store.enroll("0", faces[0, :5])
        yield row("`Store.enroll`, replacing", seconds(lambda: store.enroll("0", faces[0, :5], replace=True)))
        line = command("enroll", path, 1, probe, "--replace", "--allow-few")
        yield row("`faceveil enroll` of a vector, replacing", command_seconds(line), *imports)
        for people in (2, 500):
            for person in range(2, people):
                store.enroll(str(person), faces[person, :5])
            yield row(
                f"`Store.verify`, {people} enrolled", seconds(lambda: store.verify("0", faces[0, 5]), 21), *hashes
            )
            for name, more in (("verify", [0, probe]), ("list", [])):
                yield row(
                    f"`faceveil {name}`, {people} enrolled", command_seconds(command(name, path, *more)), *imports
                )
        names = map("new {}".format, count())
        yield row("`Store.enroll`, 500 enrolled", seconds(lambda: store.enroll(next(names), faces[0, :5])))
        yield row("`Store.rotate_key`, 500 enrolled", seconds(store.rotate_key, 1))
        yield row("`faceveil backup`, 500 enrolled", once(lambda: command_once("backup", path, scratch / "b.db")))
        yield row("`faceveil restore` of that", once(lambda: command_once("restore", path, scratch / "b.db")))
        yield row("`faceveil log`, 500 enrolled", command_seconds(command("log", path)), *imports)


def init_rows(scratch):
    numbers = count()

    def init(*options, times):
        return seconds(lambda: command_once("init", scratch / f"{next(numbers)}.db", *options), times)

    listing = "`faceveil list`", command_seconds(command("list", scratch / "s.db"))
    yield row("`faceveil init` from the preset", init(times=7), *listing)
    people = write_npz(scratch / "people.npz", people=100, length=128, noise=0.8)
    yield row("`faceveil init` from 100 people's embeddings", init("--from", people, times=1))


def command_once(*arguments):
    subprocess.run(command(*arguments), check=True, capture_output=True)


def photo_rows(scratch):
    photo = scratch / "photo.jpg"
    Image.fromarray(load_samples("orl").values[0]).convert("RGB").resize((3140, 3822)).save(photo)
    at_hand = {"sface": "FACEVEIL_MODELS" in os.environ, "dlib": dlib.is_installed()}
    for features in filter(at_hand.get, at_hand):
        with Store.create(scratch / f"{features}.db", load_preset(features).system) as store:
            store.enroll("0", photo, allow_few=True)
            yield row(f"`Store.verify` of a 12-megapixel JPEG, {features}", seconds(partial(store.verify, "0", photo)))
            yield row("`faceveil verify` of that photo", command_seconds(command("verify", store.path, 0, photo), 3))
