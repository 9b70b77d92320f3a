from dataclasses import replace

import numpy as np
import pytest

from faceveil.attacks import Knowledge, written_for
from faceveil.attacks.enumeration import Enumeration, Prior
from faceveil.attacks.lock import small
from faceveil.attacks.lock_costs import Thief, best_strategy, learn_prior
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import seeded
from faceveil.core.cohort import Cohort
from faceveil.core.space import Space
from faceveil.schemes.lock import Lock
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected
from support import synthetic

VECTORS, OWNERS = synthetic(212, 4, length=48)
VECTORS = VECTORS * np.geomspace(1, 0.1, 48)
ROWS = np.arange(len(VECTORS)).reshape(212, 4)
VICTIMS = Cohort(VECTORS, OWNERS, ROWS[:12, :2], ROWS[:12, 2:].ravel())
FACES, OTHERS = VICTIMS.enrolled.mean(1), list(VECTORS[ROWS[12:]])
WHITENED = small(Lock().fit(np.vstack(OTHERS)))
UNWHITENED = replace(WHITENED, whitening=np.eye(48))  # leaves the attacker much to find


def attacks(lock, prior=None):
    return [Enumeration(lock, bytes([victim]) * 16, prior or learn_prior(lock, OTHERS, 2)) for victim in range(12)]


def executed(lock, prior=None, subsets=None):
    pairs = zip(attacks(lock, prior), lock.whiten(FACES), strict=True)
    return np.log2([attack.run(attack.layout.close(face)[:subsets]) for attack, face in pairs])


def test_knowing_what_faces_are_like_opens_a_badly_whitened_lock_sooner():
    ignorant = Prior(np.zeros(48), np.eye(48))
    assert executed(UNWHITENED).mean() < executed(UNWHITENED, ignorant).mean() - 2
    assert executed(WHITENED).mean() > 12.5  # of 15 bits


@pytest.mark.parametrize("lock", [WHITENED, UNWHITENED])
def test_the_estimate_matches_the_executed_attack(lock):
    pairs = zip(attacks(lock), FACES, strict=True)
    narrow, broad = np.hstack([attack.estimate(face[None], seeded(2)) for attack, face in pairs])
    spent = executed(lock)
    assert np.abs(broad - spent).mean() < 0.5
    assert (broad - spent)[spent.argmin()] < 0.75  # the weakest victim is not flattered
    assert np.abs(narrow - executed(lock, subsets=1)).mean() < 0.5


def test_the_attackers_probabilities_follow_how_often_each_value_wins():
    lock = replace(UNWHITENED, directions=64)
    attack = Enumeration(lock, bytes(16), Prior(np.zeros(48), np.eye(48)))
    projections = seeded(0).standard_normal((400_000, attack.layout.width), np.float32) @ attack.layout.fan.T
    wins = np.bincount(np.abs(projections).argmax(1))
    assert np.corrcoef(np.log(wins), (attack._densities + attack._corrections)[0, ::2])[0, 1] > 0.7


def test_hashes_of_noise_never_open():
    assert attacks(WHITENED)[0].run(seeded(3).integers(2**63, size=4).astype(np.uint64)) is None


def test_the_thief_learns_nothing_from_the_victims_under_attack():
    moved = replace(VICTIMS, vectors=VECTORS + (OWNERS == 0)[:, None])
    before, after = (Thief(WHITENED, victims).priors for victims in (VICTIMS, moved))
    assert [np.array_equal(old.mean, new.mean) for old, new in zip(before, after, strict=True)] == [True] + 3 * [False]


def test_a_twin_among_the_thiefs_faces_makes_that_lock_cheap():
    vectors = VECTORS.copy()
    vectors[-1] = FACES[0]
    lock = replace(WHITENED, directions=128, codes=96, subsets=2048)
    costs = Thief(lock, replace(VICTIMS, vectors=vectors)).look_alike_costs(lock, seeded(0))
    assert costs[0] < 13 < costs[1:].min()


def test_two_strategies_do_not_pool_their_luck():
    assert best_strategy(np.array([[1.0, 9, 5], [8, 2, 4]])).tolist() == [1, 4, 8]


def test_a_trial_reports_costs_real_locks_and_a_curve_that_falls():
    lock = replace(WHITENED, directions=128, codes=96, subsets=2048, budget=2048)
    scores = score(lock, VICTIMS), score(Unprotected(), VICTIMS)
    trial = Trial(lock, VICTIMS, Knowledge(np.vstack(OTHERS), Space("real")), *scores, (0.01,))
    found = {outcome[1:4]: outcome.values for item in written_for(lock) for outcome in item.run(trial)}
    assert found["enumeration", "stolen", "attack_success"].all()
    assert np.median(found["enumeration", "unprotected", "opened_inversion_cosine"]) > 0.85
    assert found["enumeration", "small_lock", "estimate_error_bits"].mean() < 0.5
    assert found["real_locks", "stolen", "fnmr"].mean() == scores[0].rates(0.5).fnmr == 0
    assert found["real_locks", "stolen", "look_alike_fmr"].mean() < 0.5
    strong, weak = (found["strength_curve", rung, "log2_hashes"].mean() for rung in ("rung -2", "rung +2"))
    assert strong > weak + 3
