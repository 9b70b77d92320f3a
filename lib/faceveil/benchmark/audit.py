"""Run every attack that suits a scheme against the records of one split."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from faceveil import attacks
from faceveil.attacks import Inverter
from faceveil.attacks.generic import random_face
from faceveil.benchmark import lock_audit
from faceveil.benchmark.outcomes import CHANCE, Outcome
from faceveil.benchmark.scores import enroll
from faceveil.benchmark.trial import Trial
from faceveil.core.arrays import Array, concatenate, euclidean, take, unit
from faceveil.schemes import THREATS
from faceveil.schemes.base import TOKEN
from faceveil.schemes.lock import Lock

SEVERAL_RECORDS = 3
RANDOM_FACE = Inverter(CHANCE, THREATS[0], random_face)

Estimates = dict[tuple[str, str], Array]  # by threat and attack


def invert(trial: Trial, attack: Inverter) -> Array:
    """An attack's estimates from the stolen records."""
    seen = trial.stolen if attack is RANDOM_FACE else trial.exposed(attack.threat, trial.stolen, trial.victims)
    return attack.run(trial.scheme, seen, trial.knowledge, trial.rng(attack.name, attack.threat))


def audit(trial: Trial) -> list[Outcome]:
    inverters = attacks.inverters(trial.scheme, trial.stolen.keys())
    estimates: Estimates = {(one.threat, one.name): invert(trial, one) for one in (RANDOM_FACE, *inverters)}
    leads = list({attack.threat: attack for attack in reversed(inverters)}.values())
    others = _invert_other_records(trial, leads)
    for lead, found in others.items():
        several = [estimates[lead], *found[: SEVERAL_RECORDS - 1]]
        estimates[lead[0], "several_records"] = _averaged(several, trial.knowledge.mean)
    outcomes = list(judge(trial, estimates))
    if len(trial.renewable) > 1:
        inverted = {lead[0]: (estimates[lead][trial.renewable], found[-1]) for lead, found in others.items()}
        outcomes += [*_link(trial, inverted), *_renewability(trial)]
    if type(trial.scheme) is Lock:
        outcomes += lock_audit.audit_lock(trial, trial.scheme)
    return outcomes


def audit_shape(trial: Trial) -> list[Outcome]:
    """Only the attacks on one stolen record that were written for the paper's scheme: enough to compare shapes."""
    chosen = [RANDOM_FACE, *(one for one in attacks.INVERTERS["gan_rp"] if one.threat != "full_disclosure")]
    return list(judge(trial, {(one.threat, one.name): invert(trial, one) for one in chosen}, targets=("stolen",)))


def judge(
    trial: Trial, estimates: Estimates, targets: tuple[str, ...] = ("stolen", "renewed", "unprotected")
) -> Iterator[Outcome]:
    for (threat, attack), estimate in estimates.items():
        yield Outcome(threat, attack, "unprotected", "inversion_cosine", trial.cosines(estimate))
        yield Outcome(threat, attack, "unprotected", "unsigned_cosine", np.abs(trial.cosines(estimate)))
    for target in targets:
        if target == "renewed" and not len(trial.renewable):
            continue
        distances = trial.distances(target, np.stack(list(estimates.values()), axis=1))
        left_out = len(trial.victims) - len(distances)
        for point in trial.operating_points(target):
            for (threat, attack), own in zip(estimates, distances.T, strict=True):
                yield Outcome(threat, attack, target, "attack_success", own <= point.threshold, point, left_out)


def _invert_other_records(trial: Trial, leads: list[Inverter]) -> dict[tuple[str, str], list[Array]]:
    """Estimates from the victims' records in other systems and, last, from their renewed ones where there are any."""
    cohorts = [trial.again(number) for number in range(1, SEVERAL_RECORDS)] if leads else []
    systems = [(cohort, enroll(trial.scheme, cohort)) for cohort in cohorts]
    systems += [(trial.renewed_victims, trial.renewed)] if len(trial.renewable) else []
    ends = np.cumsum([len(cohort) for cohort, _ in systems])[:-1]
    found: dict[tuple[str, str], list[Array]] = {}
    for lead in leads:
        seen = concatenate([trial.exposed(lead.threat, records, cohort) for cohort, records in systems])
        estimates = lead.run(trial.scheme, seen, trial.knowledge, trial.rng(lead.name, lead.threat, "other records"))
        found[lead.threat, lead.name] = np.split(estimates, ends)
    return found


def _averaged(estimates: list[Array], mean: Array) -> Array:
    """The correlation attack. Some inversions leave the sign open, so all are first turned to agree."""
    centred = np.array(estimates) - mean
    return mean + np.mean(centred * np.sign(np.vecdot(centred, centred[0]))[..., None], axis=0)


def _link(trial: Trial, inverted: dict[str, tuple[Array, Array]]) -> Iterator[Outcome]:
    """`inverted` holds each threat's estimates from the old and the renewed records."""
    scheme, left_out = trial.scheme, len(trial.victims) - len(trial.renewable)
    matrices: Estimates = {}
    for linker in attacks.linkers(scheme, trial.stolen.keys()):
        first, second = (
            {name: field for name, field in records.items() if name in scheme.exposes[linker.threat]}
            for records in (take(trial.stolen, trial.renewable), trial.renewed)
        )
        matrices[linker.threat, linker.name] = linker.run(scheme, first, second)
    for threat, (old, new) in inverted.items():
        matrices[threat, "inverted_faces"] = euclidean(*(unit(one - trial.knowledge.mean) for one in (old, new)))
        if threat == attacks.matcher_threat(scheme, trial.stolen.keys()):
            matrices[threat, "cross_matching"] = scheme.distance(trial.renewed, trial.knowledge.space.nearest(old)).T
    for (threat, name), matrix in matrices.items():
        yield Outcome(threat, name, "renewed", "linkability", matrix, left_out=left_out)


def _renewability(trial: Trial) -> Iterator[Outcome]:
    """Whether the renewed record rejects the old template, as it would a stranger's."""
    scheme: Any = trial.scheme
    old = take(trial.stolen, trial.renewable)
    if hasattr(scheme, "compare"):
        distances = scheme.compare(trial.renewed["template"], old["template"])
    elif TOKEN in old:
        distances = scheme.distance(trial.renewed, trial.victims.enrolled.mean(1)[trial.renewable], old[TOKEN])
    else:
        return
    point = trial.operating_points()[0]
    rejected, left_out = distances > point.threshold, len(trial.victims) - len(distances)
    for attack, values in (("replay", rejected.diagonal()), (CHANCE, np.roll(rejected, 1, axis=1).diagonal())):
        yield Outcome(THREATS[0], attack, "renewed", "renewability", values, point, left_out)
