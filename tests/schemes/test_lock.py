import hashlib
from dataclasses import replace

import numpy as np
import pytest

from faceveil import FaceveilError
from faceveil.core.arrays import seeded
from faceveil.schemes.lock import Layout, Lock
from support import synthetic

VECTORS = synthetic(40, 8, noise=1.1)[0].astype(float).reshape(40, 8, -1)
LOCK = Lock(subset_size=3, directions=256, codes=96, subsets=2048, budget=2048).fit(VECTORS[20:].reshape(160, -1))


def test_the_simulation_decides_as_real_locks_do_under_the_same_salt():
    samples, probes = VECTORS[:12, :2], VECTORS[:12, 2:].reshape(72, -1)
    real = LOCK.distance(LOCK.enroll(samples, [seeded("salt") for _ in samples]), probes)
    assert np.array_equal(real, LOCK.simulate(samples, probes, seeded("salt")))
    assert 10 < np.sum(real == 0) < 72


def test_a_verifier_keeps_near_its_budget_and_tries_nothing_twice():
    layout = Layout(LOCK, bytes(16))
    for face in LOCK.whiten(VECTORS[:5, 0]):
        attempts = np.column_stack(layout.attempts(layout.guesses(face)))
        assert 0.7 * LOCK.budget < len(np.unique(attempts, axis=0)) == len(attempts) < 1.2 * LOCK.budget


def test_a_hash_is_blake2s_of_the_salt_the_number_and_the_values():
    message = bytes(range(16)) + b"\x07\0\0\0" + b"\x01\0\x02\0\x00\x01"
    found = Layout(LOCK, bytes(range(16))).hashes(np.array([7]), np.array([[1, 2, 256]]))
    assert found.tobytes() == hashlib.blake2s(message).digest()[:8]


def test_no_subset_repeats_a_code():
    subsets = np.sort(Layout(LOCK, bytes(16)).subsets)
    assert (np.diff(subsets) > 0).all()
    assert set(subsets.flat) == set(range(LOCK.codes))


def test_a_full_record_is_small_and_shares_nothing_with_a_second_one():
    lock = replace(Lock(), centre=LOCK.centre, whitening=LOCK.whitening)
    records = lock.enroll(VECTORS[[0, 0]], [seeded(1), seeded(2)])
    assert sum(field[0].nbytes for field in records.values()) < 600_000
    assert len(np.intersect1d(*records["template"])) == 0


@pytest.mark.parametrize("vector", [LOCK.centre, np.full(64, np.nan), np.full(64, np.inf)])
def test_a_vector_without_codes_is_refused(vector):
    with pytest.raises(FaceveilError, match="has no codes"):
        LOCK.enroll(vector[None, None], [seeded(0)])
