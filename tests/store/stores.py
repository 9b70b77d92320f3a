"""Small stores of synthetic vectors."""

import numpy as np

from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.lock import Lock
from faceveil.store.system import System
from support import synthetic

FACES = synthetic(40, 6, noise=0.1)[0].reshape(40, 6, -1)


def small_system(scheme="lock"):
    lock = Lock(directions=256, codes=64, subsets=512, budget=512).fit(FACES[20:].reshape(120, -1).astype(float))
    matcher, threshold = (lock, 0.5) if scheme == "lock" else (GanRp(o=2), 0.5)
    return System("given", (64,), Extractor(np.zeros(1), None, Space("real")), scheme, matcher, threshold, 5)
