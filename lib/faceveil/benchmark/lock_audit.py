"""What it costs to open a lock, and whether real locks behave as the simulated ones do."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

import numpy as np
from numpy.random import Generator

from faceveil.attacks import Knowledge
from faceveil.attacks.enumeration import Enumeration
from faceveil.attacks.generic import FACES_TRIED
from faceveil.benchmark.outcomes import Operating, Outcome
from faceveil.benchmark.scores import enroll, score
from faceveil.benchmark.trial import Trial
from faceveil.core.arrays import Array, at_most, take, unit
from faceveil.core.protocols import Cohort
from faceveil.core.threads import on_all_cores
from faceveil.schemes import Records
from faceveil.schemes.lock import LADDER, SALT_BYTES, Layout, Lock

LOG2_BUDGET = 32  # the hashes that an attacker is granted for each record
SMALL_LOCK = {"subset_size": 3, "directions": 16, "codes": 24, "subsets": 32, "budget": 32}
SMALL_LOCK_VICTIMS = 8
NEIGHBOURING_RUNGS = 2


def enumeration_costs(lock: Lock, victims: Cohort, knowledge: Knowledge, rng: Generator) -> Array:
    """Log2 of the hashes to open each victim's lock. The cost hardly depends on the salt, so they share one."""
    layout = Layout(lock, rng.bytes(SALT_BYTES))
    codes = np.array([layout.codes(face) for face in lock.whiten(victims.enrolled.mean(1))])
    return Enumeration(lock, knowledge).estimate(layout, codes, rng)


def hashes_per_second(lock: Lock) -> float:
    """On one core of this machine, from Python. A native attacker is several times faster, and a GPU far more."""
    count, started = 2**16, perf_counter()
    Layout(lock, bytes(SALT_BYTES)).hashes(np.arange(count), np.zeros((count, lock.subset_size), np.uint16))
    return count / (perf_counter() - started)


def audit_lock(trial: Trial, lock: Lock) -> Iterator[Outcome]:
    yield from _guess_faces(trial, lock)
    yield from _enumerate(trial, lock)
    yield from _confirm_estimate(trial, replace(lock, **SMALL_LOCK))  # type: ignore[arg-type]
    yield from _confirm_rates(trial, lock)


def strength_curve(trial: Trial, lock: Lock) -> list[dict[str, float]]:
    """Acceptance and attack cost, for this lock and the next stronger and weaker ones."""
    own = (lock.subset_size, lock.directions)
    rung = LADDER.index(own) if own in LADDER else None
    rungs = [own] if rung is None else LADDER[max(0, rung - NEIGHBOURING_RUNGS) : rung + NEIGHBOURING_RUNGS + 1]
    locks = [replace(lock, subset_size=size, directions=directions) for size, directions in rungs]
    points = on_all_cores(_strength, [(one, trial.victims, trial.knowledge, trial.rng("enumeration")) for one in locks])
    return [point | {"chosen": one == lock} for one, point in zip(locks, points, strict=True)]


def _strength(lock: Lock, victims: Cohort, knowledge: Knowledge, rng: Generator) -> dict[str, float]:
    costs = np.quantile(enumeration_costs(lock, victims, knowledge, rng), [0.5, 0.1, 0])
    accepted = 1 - score(lock, victims).rates(lock.fixed_threshold).fnmr
    return {"accepted": accepted} | dict(zip(("median", "p10", "weakest"), costs, strict=True))


def _guess_faces(trial: Trial, lock: Lock) -> Iterator[Outcome]:
    rng = trial.rng("other faces")
    faces = trial.knowledge.faces[at_most(FACES_TRIED, len(trial.knowledge.faces), rng)]
    opened = lock.simulate(trial.victims.enrolled, faces, rng) == 0
    point = trial.operating_points()[0]
    yield Outcome("database", "other_faces", "stolen", "attack_success", opened.any(1), point, basis="simulated")


def _enumerate(trial: Trial, lock: Lock) -> Iterator[Outcome]:
    """An opened subset makes its neighbours cheap to open, and so on. All the codes together point at the face."""

    def estimated(target: str, metric: str, values: Array, point: Operating | None = None) -> Outcome:
        return Outcome("database", "enumeration", target, metric, values, point or Operating(), basis="estimated")

    costs = enumeration_costs(lock, trial.victims, trial.knowledge, trial.rng("enumeration"))
    yield estimated("stolen", "log2_hashes", costs)
    yield estimated("stolen", "seconds", 2**costs / hashes_per_second(lock))

    faces = _opened_faces(lock, trial.victims, trial.stolen, trial.knowledge)
    opened = costs <= LOG2_BUDGET
    yield estimated("unprotected", "inversion_cosine", trial.cosines(faces) * opened)
    yield estimated("unprotected", "opened_inversion_cosine", trial.cosines(faces))
    for target, among in (("stolen", slice(None)), ("renewed", trial.renewable), ("unprotected", slice(None))):
        if len(opened[among]):
            distances = trial.distances(target, faces[:, None])[:, 0]
            for point in trial.operating_points(target):
                yield estimated(target, "attack_success", (distances <= point.threshold) & opened[among], point)
    if len(trial.renewable) > 1:  # one opened lock gives a face to try on every other record
        tried = lock.simulate(trial.renewed_victims.enrolled, trial.knowledge.space.nearest(faces), trial.rng("link"))
        rejected = np.maximum(tried.T, ~opened[:, None])[trial.renewable]
        yield estimated("renewed", "opened_linkability", rejected)


def _opened_faces(lock: Lock, victims: Cohort, records: Records, knowledge: Knowledge) -> Array:
    directions = []
    for face, salt in zip(lock.whiten(victims.enrolled.mean(1)), records["salt"], strict=True):
        layout = Layout(lock, salt.tobytes())
        directions.append(layout.directions(np.arange(lock.codes), layout.codes(face)).sum(0))
    return knowledge.face_towards(lock.centre, unit(np.array(directions)) @ np.linalg.inv(lock.whitening))


def _confirm_estimate(trial: Trial, small: Lock) -> Iterator[Outcome]:
    """Run the attack to the end on small locks, and estimate its cost on the same ones."""
    victims, attack = trial.victims.only(slice(SMALL_LOCK_VICTIMS)), Enumeration(small, trial.knowledge)
    records, executed, estimated = enroll(small, victims), [], []
    faces = small.whiten(victims.enrolled.mean(1))
    for hashes, salt, face in zip(records["template"], records["salt"], faces, strict=True):
        layout = Layout(small, salt.tobytes())
        executed.append(np.log2(attack.run(hashes, layout.salt) or np.inf))
        estimated.append(attack.estimate(layout, layout.codes(face)[None], trial.rng("small lock"))[0])
    yield Outcome("database", "enumeration", "small_lock", "log2_hashes", np.array(executed))
    yield Outcome(
        "database", "enumeration", "small_lock", "estimate_error_bits", np.abs(np.subtract(executed, estimated))
    )


def _confirm_rates(trial: Trial, lock: Lock) -> Iterator[Outcome]:
    """Real locks under fresh salts: every genuine probe, and two impostors for each record."""
    probes, rng, genuine, impostor = trial.victims.probes, trial.rng("impostors"), [], []
    for index, person in enumerate(trial.victims.people):
        record, own = take(trial.stolen, slice(index, index + 1)), trial.victims.probe_owners == person
        genuine.append(lock.distance(record, probes[own])[0])
        impostor.append(1 - lock.distance(record, rng.choice(probes[~own], 2))[0])
    yield Outcome("database", "real_locks", "stolen", "fnmr", np.concatenate(genuine))
    yield Outcome("database", "real_locks", "stolen", "fmr", np.concatenate(impostor))
