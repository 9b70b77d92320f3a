"""Small stores of synthetic vectors."""

import sqlite3
from contextlib import closing

import numpy as np

from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.lock import Lock
from faceveil.schemes.whitened import WhitenedCosine
from faceveil.store.pin import PinHash
from faceveil.store.system import System
from support import synthetic

FACES = synthetic(200, 6, noise=0.15)[0].reshape(200, 6, -1)
QUICK_PIN = PinHash(kibibytes=64, passes=1, lanes=1)
SCHEMES = {
    "lock": Lock(directions=64, codes=64, subsets=512, budget=512),
    "unprotected": WhitenedCosine(),
    "gan_rp": GanRp(o=2),
}


def small_system(scheme="lock", pin=None):
    fitted = SCHEMES[scheme].fit(np.vstack(FACES[20:]).astype(float))
    return System("given", (64,), Extractor(np.zeros(1), None, Space("real")), scheme, fitted, 0.5, 5, pin=pin)


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()
