import numpy as np
import pytest

from faceveil.attacks import Knowledge
from faceveil.attacks.enumeration import Enumeration
from faceveil.benchmark.lock_audit import SMALL_LOCK
from faceveil.core.arrays import seeded
from faceveil.core.space import Space
from faceveil.schemes.lock import Layout, Lock
from support import synthetic

VECTORS = synthetic(212, 2, rank=8)[0].astype(float)
VICTIMS, OTHERS = VECTORS[:24].reshape(12, 2, -1), VECTORS[24:]
LOCK = Lock(**SMALL_LOCK).fit(OTHERS)
RECORDS = LOCK.enroll(VICTIMS, seeded(0).spawn(12))


def executed(faces):
    attack = Enumeration(LOCK, Knowledge(faces, Space("real")))
    return np.log2([attack.run(hashes, salt.tobytes()) for hashes, salt in zip(*RECORDS.values(), strict=True)])


def test_knowing_what_faces_are_like_makes_locks_cheaper_to_open():
    ignorant = seeded(1).standard_normal(OTHERS.shape) @ np.linalg.inv(LOCK.whitening)
    assert np.mean(executed(OTHERS)) < np.mean(executed(ignorant)) - 2


@pytest.mark.parametrize("offset", [0, 0.05])
def test_the_estimate_matches_the_executed_attack(offset):
    attack = Enumeration(LOCK, Knowledge(OTHERS + offset, Space("real")))
    layouts = [Layout(LOCK, salt.tobytes()) for salt in RECORDS["salt"]]
    pairs = zip(layouts, LOCK.whiten(VICTIMS.mean(1)), strict=True)
    estimated = [attack.estimate(layout, layout.codes(face)[None], seeded(2))[0] for layout, face in pairs]
    spent = executed(OTHERS + offset)
    assert np.abs(estimated - spent).mean() < 0.5
    assert (estimated - spent)[spent.argmin()] < 0.75  # the weakest victim is not flattered


def test_hashes_of_noise_never_open():
    noise = seeded(3).integers(2**63, size=LOCK.subsets).astype(np.uint64)
    assert Enumeration(LOCK, Knowledge(OTHERS, Space("real"))).run(noise, bytes(16)) is None
