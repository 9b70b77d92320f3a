import hashlib
from dataclasses import replace

import numpy as np
import pytest

from faceveil import FaceveilError
from faceveil.core.arrays import seeded
from faceveil.schemes.lock import Lock
from support import synthetic

VECTORS = synthetic(40, 8, noise=1.1)[0].astype(float).reshape(40, 8, -1)
LOCK = Lock(subset_size=3, directions=128, codes=96, subsets=4096, budget=4096).fit(VECTORS[20:].reshape(160, -1))


def test_the_simulation_decides_as_real_locks_do_under_the_same_salt():
    samples, probes = VECTORS[:12, :2], VECTORS[:12, 2:].reshape(72, -1)
    real = LOCK.distance(LOCK.enroll(samples, [seeded("salt") for _ in samples]), probes)
    assert np.array_equal(real, LOCK.simulate(samples, probes, seeded("salt")))
    assert 10 < np.sum(real == 0) < 72


def test_a_verifier_keeps_near_its_budget_and_tries_nothing_twice():
    layout = LOCK.layout(bytes(16))
    for face in LOCK.whiten(VECTORS[:5, 0]):
        attempts = np.column_stack(layout.attempts(layout.guesses(face), LOCK.budget))
        assert 0.7 * LOCK.budget < len(np.unique(attempts, axis=0)) == len(attempts) < 1.2 * LOCK.budget


def test_a_hash_is_blake2s_of_the_salt_the_number_and_the_values():
    message = bytes(range(16)) + b"\x07\0\0\0" + b"\x01\0\x02\0\x00\x01"
    found = LOCK.layout(bytes(range(16))).hashes(np.array([7]), np.array([[1, 2, 256]]))
    assert found.tobytes() == hashlib.blake2s(message).digest()[:8]


def test_no_subset_repeats_a_code():
    subsets = np.sort(LOCK.layout(bytes(16)).subsets.T)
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


def test_the_simulation_of_a_crowd_equals_that_of_each_person_alone():
    crowd = synthetic(300, 2, noise=0.5, seed=1)[0].reshape(300, 2, -1)
    lock, chosen = replace(LOCK, directions=16), [0, 63, 64, 255, 256, 299]
    together = lock.simulate(crowd[:, :1], crowd[chosen, 1], seeded(0))
    alone = [lock.simulate(crowd[[person], :1], crowd[chosen, 1], seeded(0))[0] for person in range(0, 300, 3)]
    assert np.array_equal(together[::3], alone)
    assert (together[chosen, range(6)] == 0).all()
    assert 0.02 < np.mean(together == 0) < 0.98


def test_a_place_looks_at_its_own_block_alone():
    layout, face = LOCK.layout(bytes(16)), LOCK.whiten(VECTORS[0, 0])
    moved = face + layout.rotation[:, : layout.width] @ seeded(0).standard_normal(layout.width, np.float32)
    changed = layout.codes(face) != layout.codes(moved)
    assert changed[layout.places == 0].mean() > 0.9
    assert not changed[layout.places != 0].any()


def test_only_the_axes_that_faces_fill_are_kept_and_they_spread_alike():
    faces = synthetic(4000, 1, rank=24)[0].astype(float)
    faces = faces @ np.diag(np.geomspace(1, 4, 64))
    lock = Lock().fit(faces[:3000])
    spreads = ((faces[3000:] - lock.centre) @ lock.whitening).std(0)
    assert len(spreads) == 24
    assert np.allclose(spreads, 1, atol=0.12)


def test_all_codes_together_point_at_the_face():
    layout, face = replace(LOCK, codes=1024).layout(bytes(16)), LOCK.whiten(VECTORS[0, 0])
    assert layout.face_from(layout.codes(face)) @ face > 0.9


@pytest.mark.parametrize("length", [2, 5])
def test_vectors_shorter_than_a_subset_still_lock(length):
    lock = replace(LOCK, subset_size=8).fit(VECTORS[:, 0, :length])
    records = lock.enroll(VECTORS[:1, :1, :length], [seeded(0)])
    assert np.isfinite(lock.distance(records, VECTORS[:2, 0, :length])).all()
