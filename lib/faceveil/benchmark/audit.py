"""Run every attack that suits a scheme against the records of one split."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from faceveil.attacks import Arsenal, Attack, Linker, arsenal, written_for
from faceveil.attacks.outcome import CHANCE, Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, euclidean, take, unit
from faceveil.core.errors import FaceveilError
from faceveil.schemes.base import SCORES_ONLY, THREATS, TOKEN, Comparable, Threat, templates_of
from faceveil.schemes.scoring import has_token

SEVERAL_RECORDS = 3


def audit(trial: Trial, extra: Sequence[Any] = ()) -> list[Outcome]:
    """`extra` holds the attacks and linkers that the user aims at every scheme."""
    weapons = arsenal(trial.scheme, extra)
    estimates = {attack: trial.estimates(attack) for attack in weapons.attacks}
    outcomes = list(trial.judge(THREATS[0], CHANCE, _random_faces(trial)))
    for attack, found in estimates.items():
        outcomes += trial.judge(attack.threat, attack.name, found)

    can_renew = len(trial.renewable) > 1
    for threat, attack in first_under_each_threat(trial, weapons).items():
        systems = [trial.victims.in_system(number) for number in range(1, SEVERAL_RECORDS)]
        others = trial.estimates(attack, *systems, *([trial.renewed_victims] if can_renew else []))
        *of_systems, of_renewed = np.split(others, np.cumsum([len(system) for system in systems]))
        combined = _averaged([estimates[attack], *of_systems], trial.knowledge.mean)
        outcomes += [
            *trial.judge(threat, "several_records", combined),
            _gain(trial, threat, combined, estimates[attack]),
        ]
        if can_renew:
            outcomes += _link_by_inversion(trial, threat, estimates[attack][trial.renewable], of_renewed)
    if can_renew:
        outcomes += [*(_link(trial, linker) for linker in weapons.linkers), *_replay(trial)]
    for experiment in weapons.experiments:
        outcomes += experiment.run(trial)
    return outcomes


def audit_shape(trial: Trial, extra: Sequence[Any] = ()) -> list[Outcome]:
    """Enough to compare shapes: the attacks on a stolen record that were written for the scheme, and the user's."""
    ours = [attack for attack in written_for(trial.scheme) if isinstance(attack, Attack) and attack.threat in THREATS]
    users = [attack for attack in arsenal(trial.scheme, extra).attacks if attack in extra]
    estimates = {attack: trial.estimates(attack) for attack in (*ours, *users)}
    outcomes = list(trial.judge(THREATS[0], CHANCE, _random_faces(trial), targets=("stolen",)))
    for attack, found in estimates.items():
        outcomes += trial.judge(attack.threat, attack.name, found, targets=("stolen",))
    inversion = next((attack for attack in ours if attack.threat == "database"), None)
    if inversion and trial.repeat == 0:
        systems = [trial.victims.in_system(number) for number in range(1, SEVERAL_RECORDS)]
        several = [estimates[inversion], *np.split(trial.estimates(inversion, *systems), len(systems))]
        outcomes.append(_gain(trial, "database", _averaged(several, trial.knowledge.mean), estimates[inversion]))
    return outcomes


def first_under_each_threat(trial: Trial, weapons: Arsenal) -> dict[Threat, Attack]:
    """The attack that stands for each threat where several records of a person are inverted."""
    firsts: dict[Threat, Attack] = {}
    for attack in weapons.attacks:
        if attack.threat != SCORES_ONLY:
            firsts.setdefault(attack.threat, attack)
        elif attack.name == "hill_climbing":  # whoever holds the whole record can run the matcher
            firsts.setdefault(trial.matcher_threat, attack)
    return firsts


def _random_faces(trial: Trial) -> Array:
    return trial.rng(CHANCE, THREATS[0]).choice(trial.knowledge.faces, len(trial.victims))


def _averaged(estimates: list[Array], mean: Array) -> Array:
    """The correlation attack. Some inversions leave the sign open, so all are first turned to agree."""
    centred = np.array(estimates) - mean
    return mean + np.mean(centred * np.sign(np.vecdot(centred, centred[0]))[..., None], axis=0)


def _gain(trial: Trial, threat: Threat, combined: Array, single: Array) -> Outcome:
    """What several records give, with what one gives as the control."""
    several, alone = (abs(trial.cosines(estimates)) for estimates in (combined, single))
    return Outcome(threat, "several_records", "unprotected", "combined_cosine", several, control=alone)


def _linkage(trial: Trial, threat: str, name: str, distances: Array) -> Outcome:
    return Outcome(threat, name, "renewed", "linkability", distances, left_out=len(trial.victims) - len(distances))


def _link(trial: Trial, linker: Linker) -> Outcome:
    first = take(trial.exposed(linker.threat), trial.renewable)
    second = trial.exposed(linker.threat, trial.renewed_victims)
    stored = trial.stolen.keys()  # a key that enrollment discards is drawn anew each time, and links nothing
    first, second = ({name: side[name] for name in side if name in stored} for side in (first, second))
    distances = np.asarray(linker.run(trial.scheme, first, second), float)
    if distances.shape != (len(trial.renewable),) * 2 or not np.isfinite(distances).all():
        raise FaceveilError(
            f"linker {linker.name!r} returned the shape {distances.shape}: it must return finite distances, "
            "first x second"
        )
    return _linkage(trial, linker.threat, linker.name, distances)


def _link_by_inversion(trial: Trial, threat: Threat, old: Array, new: Array) -> Iterator[Outcome]:
    """From the estimates that the old and the renewed records gave."""
    centre = trial.knowledge.mean
    yield _linkage(trial, threat, "inverted_faces", euclidean(unit(old - centre), unit(new - centre)))
    if threat == trial.matcher_threat:
        matcher = trial.exposed(SCORES_ONLY, trial.renewed_victims)["matcher"]
        yield _linkage(trial, threat, "cross_matching", matcher(trial.knowledge.space.nearest(old)).T)


def _replay(trial: Trial) -> Iterator[Outcome]:
    """Whether the renewed record rejects the old template, as it would a stranger's."""
    scheme, old = trial.scheme, take(trial.stolen, trial.renewable)
    if isinstance(scheme, Comparable):
        distances = scheme.compare(templates_of(scheme, trial.renewed), templates_of(scheme, old))
    elif has_token(scheme):
        distances = scheme.distance(trial.renewed, trial.victims.enrolled.mean(1)[trial.renewable], old[TOKEN])
    else:
        return
    point = trial.operating_points()[0]
    rejected, left_out = distances > point.threshold, len(trial.victims) - len(distances)
    for attack, values in (("replay", rejected.diagonal()), (CHANCE, np.roll(rejected, 1, axis=1).diagonal())):
        yield Outcome(THREATS[0], attack, "renewed", "renewability", values, point, left_out)
