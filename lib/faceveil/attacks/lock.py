"""Measure what it costs to open a lock, and whether real locks behave as the simulated ones do."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import cast

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Experiment
from faceveil.attacks.enumeration import Enumeration
from faceveil.attacks.guessing import guessing_outcomes
from faceveil.attacks.lock_costs import Thief
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, at_most
from faceveil.core.cohort import Cohort
from faceveil.schemes.lock import LADDER, Lock
from faceveil.schemes.lock_blocks import BlockLayout
from faceveil.schemes.lock_layout import SALT_BYTES

SMALL_LOCK_VICTIMS = 8
CURVE_RUNGS = (-4, -2, 2, 4)  # These count from the lock's own rung. Adjacent rungs differ by less than their noise.
CURVE_SPLITS = 4
MOST_PROBES = 1000
LOOK_ALIKE_PAIRS = 16


def guess(trial: Trial[Lock]) -> Iterator[Outcome]:
    """Yield what it costs to open each victim's lock by enumeration, and what the thief gets from that."""
    lock = trial.scheme
    thief = Thief(lock, trial.victims, trial.outsiders)
    costs = thief.enumeration_costs(lock, trial.rng("enumeration"))
    yield from guessing_outcomes(trial, "enumeration", costs, opened_faces(trial))
    yield Outcome("database", "enumeration", "stolen", "seconds", 2**costs / hashes_per_second(lock), basis="estimated")
    yield from _confirm_estimate(trial, thief)
    if trial.repeat < CURVE_SPLITS:
        yield from _strength_curve(trial, thief, costs)


def confirm_rates(trial: Trial[Lock]) -> Iterator[Outcome]:
    """Yield the error rates of real locks under fresh salts, for genuine probes and for the most alike strangers."""
    lock = trial.scheme
    probes, is_genuine = _some_probes(trial.victims, trial.rng("real locks"))
    probes = lock.whiten(probes)
    likeness = np.where(is_genuine, -np.inf, lock.whiten(trial.faces) @ probes.T)
    is_look_alike = ~is_genuine & (likeness >= np.sort(likeness, axis=None)[-LOOK_ALIKE_PAIRS:][0])

    # Most owners get in within a small budget, whose attempts are among those of the full one.
    budgets = (lock.budget // 128, lock.budget // 8, lock.budget)
    accepted = np.zeros(is_genuine.shape)
    for victim, hashes in enumerate(trial.stolen["template"]):
        layout = lock.layout(trial.stolen["salt"][victim].tobytes())
        for probe in np.flatnonzero(is_genuine[victim] | is_look_alike[victim]):
            accepted[victim, probe] = any(layout.opens(hashes, probes[probe], budget) for budget in budgets)
    yield Outcome("database", "real_locks", "stolen", "fnmr", 1 - accepted[is_genuine])
    yield Outcome("database", "real_locks", "stolen", "look_alike_fmr", accepted[is_look_alike])


def small(lock: Lock) -> Lock:
    """Return a lock with the same fit that is so small that it can be attacked to the end in a moment."""
    return replace(lock, subset_size=3, directions=16, codes=24, subsets=32, budget=32)


def hashes_per_second(lock: Lock) -> float:
    """Time one core of this machine, from Python. A native attacker is several times faster, and a GPU far more."""
    count = 2**16
    started = perf_counter()
    lock.layout(bytes(SALT_BYTES)).hashes(np.arange(count), np.zeros((count, lock.subset_size), np.uint16))
    return count / (perf_counter() - started)


def _some_probes(cohort: Cohort, rng: Generator) -> tuple[Array, Array]:
    """Return up to `MOST_PROBES` probes x features, and people x probes of whether a probe is that person's own."""
    chosen = at_most(MOST_PROBES, len(cohort.probe_rows), rng)
    return cohort.probes[chosen], cohort.people[:, None] == cohort.probe_owners[chosen]


def opened_faces(trial: Trial) -> Array:
    """Return victims x features: the face that each lock gives away once it is open.

    An opened subset makes its neighbours cheap to open, and so on, and all the codes together point at the face.
    """
    lock = trial.scheme
    whitened = []
    for face, salt in zip(lock.whiten(trial.faces), trial.stolen["salt"], strict=True):
        layout = cast(BlockLayout, lock.layout(salt.tobytes()))
        whitened.append(layout.face_from(layout.codes(face)))
    return trial.knowledge.face_towards(lock.centre, np.array(whitened) @ np.linalg.pinv(lock.whitening))


def _confirm_estimate(trial: Trial[Lock], thief: Thief) -> Iterator[Outcome]:
    """Run the attack to the end on small locks, and yield how far its estimated cost is from the true one."""
    lock = small(trial.scheme)
    rng = trial.rng("small lock")
    executed = []
    estimated = []
    for face in trial.faces[thief.folds[0][:SMALL_LOCK_VICTIMS]]:
        attack = Enumeration(lock, rng.bytes(SALT_BYTES), thief.priors[0])
        executed.append(np.log2(attack.run(attack.layout.close(lock.whiten(face))) or np.inf))
        estimated.append(attack.estimate(face[None], rng)[-1, 0])
    yield Outcome("database", "enumeration", "small_lock", "log2_hashes", np.array(executed))
    yield Outcome("database", "enumeration", "small_lock", "estimate_error_bits", abs(np.subtract(executed, estimated)))


def _strength_curve(trial: Trial[Lock], thief: Thief, own_costs: Array) -> Iterator[Outcome]:
    """Yield how many owners get in, and what the attack costs, for this lock and for some stronger and weaker ones."""
    lock = trial.scheme
    locks = {0: lock}
    own_size = (lock.subset_size, lock.directions)
    if own_size in LADDER:
        for offset, size in enumerate(Lock.choices, -LADDER.index(own_size)):
            if offset in CURVE_RUNGS:
                locks[offset] = replace(lock, **size)

    victims = trial.victims.only(slice(None))  # This leaves out the probes of people who are not victims.
    probes, is_genuine = _some_probes(victims, trial.rng("curve"))
    for offset, neighbour in sorted(locks.items()):
        costs = thief.enumeration_costs(neighbour, trial.rng("enumeration")) if offset else own_costs
        rejected = neighbour.simulate(victims.enrolled, probes, trial.rng("curve salt"))
        target = f"rung {offset:+d}"
        yield Outcome("database", "strength_curve", target, "log2_hashes", costs, basis="estimated")
        yield Outcome("database", "strength_curve", target, "accepted", 1 - rejected[is_genuine], basis="simulated")


ATTACKS = [Experiment(guess, guesses=True), Experiment(confirm_rates)]
