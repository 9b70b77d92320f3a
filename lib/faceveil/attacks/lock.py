"""What it costs to open a lock, and whether real locks behave as the simulated ones do."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import cast

import numpy as np

from faceveil.attacks.base import Experiment
from faceveil.attacks.enumeration import Enumeration
from faceveil.attacks.guessing import guessing_outcomes
from faceveil.attacks.lock_costs import Thief
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, at_most
from faceveil.schemes.lock import LADDER, Lock
from faceveil.schemes.lock_blocks import BlockLayout
from faceveil.schemes.lock_layout import SALT_BYTES

SMALL_LOCK_VICTIMS = 8
CURVE_RUNGS = (-4, -2, 2, 4)  # from the lock's own; next ones differ by less than their noise
CURVE_SPLITS = 4
MOST_PROBES = 1000
LOOK_ALIKE_PAIRS = 16


def guess(trial: Trial) -> Iterator[Outcome]:
    """An opened subset makes its neighbours cheap to open, and so on. All the codes together point at the face."""
    lock = cast(Lock, trial.scheme)
    thief = Thief(lock, trial.victims)
    costs = thief.enumeration_costs(lock, trial.rng("enumeration"))
    yield from guessing_outcomes(trial, "enumeration", costs, _opened_faces(trial, lock))
    yield Outcome("database", "enumeration", "stolen", "seconds", 2**costs / hashes_per_second(lock), basis="estimated")
    yield from _confirm_estimate(trial, thief, small(lock))
    if trial.repeat < CURVE_SPLITS:
        yield from _strength_curve(trial, thief, lock, costs)


def confirm_rates(trial: Trial) -> Iterator[Outcome]:
    """Real locks under fresh salts: the genuine probes, and the strangers who are likeliest to get in."""
    lock, victims = cast(Lock, trial.scheme), trial.victims
    rows = victims.probe_rows[at_most(MOST_PROBES, len(victims.probe_rows), trial.rng("real locks"))]
    probes, genuine = victims.vectors[rows].astype(float), victims.people[:, None] == victims.owners[rows]
    likeness = np.where(genuine, -np.inf, lock.whiten(victims.enrolled.mean(1)) @ lock.whiten(probes).T)
    look_alikes = ~genuine & (likeness >= np.sort(likeness, axis=None)[-LOOK_ALIKE_PAIRS:][0])

    accepted, faces = np.zeros(genuine.shape, bool), lock.whiten(probes)
    for victim, (hashes, salt) in enumerate(zip(trial.stolen["template"], trial.stolen["salt"], strict=True)):
        layout = lock.layout(salt.tobytes())
        for probe in np.flatnonzero(genuine[victim] | look_alikes[victim]):
            # Most owners get in within a small budget, whose attempts are among those of the full one.
            budgets = (lock.budget // 128, lock.budget // 8, lock.budget)
            accepted[victim, probe] = any(layout.opens(hashes, faces[probe], budget) for budget in budgets)
    yield Outcome("database", "real_locks", "stolen", "fnmr", 1.0 - accepted[genuine])
    yield Outcome("database", "real_locks", "stolen", "look_alike_fmr", 1.0 * accepted[look_alikes])


def small(lock: Lock) -> Lock:
    """One that can be attacked to the end in a moment."""
    return replace(lock, subset_size=3, directions=16, codes=24, subsets=32, budget=32)


def hashes_per_second(lock: Lock) -> float:
    """On one core of this machine, from Python. A native attacker is several times faster, and a GPU far more."""
    count, started = 2**16, perf_counter()
    lock.layout(bytes(SALT_BYTES)).hashes(np.arange(count), np.zeros((count, lock.subset_size), np.uint16))
    return count / (perf_counter() - started)


def _opened_faces(trial: Trial, lock: Lock) -> Array:
    whitened = []
    for face, salt in zip(lock.whiten(trial.victims.enrolled.mean(1)), trial.stolen["salt"], strict=True):
        layout = BlockLayout(lock.sizes, salt.tobytes())
        whitened.append(layout.face_from(layout.codes(face)))
    return trial.knowledge.face_towards(lock.centre, np.array(whitened) @ np.linalg.pinv(lock.whitening))


def _confirm_estimate(trial: Trial, thief: Thief, lock: Lock) -> Iterator[Outcome]:
    """Run the attack to the end on small locks, and estimate its cost on the same ones."""
    rng, executed, estimated = trial.rng("small lock"), [], []
    for face in trial.victims.enrolled.mean(1)[thief.folds[0][:SMALL_LOCK_VICTIMS]]:
        attack = Enumeration(lock, rng.bytes(SALT_BYTES), thief.priors[0])
        executed.append(np.log2(attack.run(attack.layout.close(lock.whiten(face))) or np.inf))
        estimated.append(attack.estimate(face[None], rng)[-1, 0])
    errors = np.abs(np.subtract(executed, estimated))
    yield Outcome("database", "enumeration", "small_lock", "log2_hashes", np.array(executed))
    yield Outcome("database", "enumeration", "small_lock", "estimate_error_bits", errors)


def _strength_curve(trial: Trial, thief: Thief, lock: Lock, own_costs: Array) -> Iterator[Outcome]:
    """Acceptance and attack cost, for this lock and some stronger and weaker ones."""
    own, victims = (lock.subset_size, lock.directions), trial.victims
    locks = {0: lock}
    for rung, (size, directions) in enumerate(LADDER if own in LADDER else ()):
        if (offset := rung - LADDER.index(own)) in CURVE_RUNGS:
            locks[offset] = replace(lock, subset_size=size, directions=directions)

    rows = victims.probe_rows[np.isin(victims.probe_owners, victims.people)]
    rows = rows[at_most(MOST_PROBES, len(rows), trial.rng("curve"))]
    genuine = victims.people[:, None] == victims.owners[rows]
    for offset, neighbour in sorted(locks.items()):
        costs = thief.enumeration_costs(neighbour, trial.rng("enumeration")) if offset else own_costs
        rejected = neighbour.simulate(victims.enrolled, victims.vectors[rows].astype(float), trial.rng("curve salt"))
        target = f"rung {offset:+d}"
        yield Outcome("database", "strength_curve", target, "log2_hashes", costs, basis="estimated")
        yield Outcome("database", "strength_curve", target, "accepted", 1 - rejected[genuine], basis="simulated")


ATTACKS = [Experiment(guess), Experiment(confirm_rates)]
