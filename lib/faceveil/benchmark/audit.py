"""Run every attack that suits a scheme against the records of one split."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from faceveil.attacks import Attack, Linker, arsenal, written_for
from faceveil.attacks.outcome import CHANCE, PSEUDO_IMPOSTORS, Outcome
from faceveil.attacks.trial import TARGETS, Trial, matcher_threat
from faceveil.core.arrays import Array, concatenate, euclidean, take, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.optional import call_offering
from faceveil.schemes.base import KEY, SCORES_ONLY, TOKEN, Comparable, Threat, templates_of
from faceveil.schemes.scoring import has_token


def audit(trial: Trial, extra: Sequence[Any] = ()) -> list[Outcome]:
    """Run all the attacks, linkers and experiments that a trial's scheme meets.

    Args:
        trial: the scheme, and the victims of one split.
        extra: the attacks and linkers that the user aims at every scheme.

    Returns:
        What each of them achieved on each victim.
    """
    attacks, linkers, experiments = arsenal(trial.scheme, extra)
    estimates = {attack: trial.estimates(attack) for attack in attacks}
    outcomes = _judge_all(trial, estimates, TARGETS)
    for threat, attack in _first_under_each_threat(trial, attacks).items():
        outcomes += _invert_several_records(trial, threat, attack, estimates[attack])
    if trial.can_renew:
        outcomes += [_link(trial, linker) for linker in linkers]
        outcomes += _replay(trial)
        outcomes += _pseudo_impostors(trial)
    for experiment in experiments:
        outcomes += experiment.run(trial)
    return outcomes


def audit_shape(trial: Trial, extra: Sequence[Any] = ()) -> list[Outcome]:
    """Do the part of `audit` that is enough to compare the shapes of the paper's scheme, with the same arguments.

    Only the attacks on a stolen record that were written for the scheme are run, and the user's. Their forgeries are
    tried on the stolen record alone.
    """
    ours = [item for item in written_for(trial.scheme) if isinstance(item, Attack) and item.threat != SCORES_ONLY]
    users = [attack for attack in arsenal(trial.scheme, extra).attacks if attack in extra]
    estimates = {attack: trial.estimates(attack) for attack in ours + users}
    outcomes = _judge_all(trial, estimates, ("stolen",))
    inversion = _first_under_each_threat(trial, ours).get("database")
    if inversion and trial.repeat == 0:
        combined = _averaged(trial, estimates[inversion], trial.estimates(inversion, *trial.other_systems))
        outcomes.append(_gain(trial, "database", combined, estimates[inversion]))
    return outcomes


def _judge_all(trial: Trial, estimates: Mapping[Attack, Array], targets: tuple[str, ...]) -> list[Outcome]:
    """Judge each attack's estimates and, to show what luck achieves, a random face for each victim."""
    random_faces = trial.rng(CHANCE, "template_only").choice(trial.knowledge.faces, len(trial.victims))
    outcomes = list(trial.judge("template_only", CHANCE, random_faces, targets=targets))
    for attack, faces in estimates.items():
        outcomes += trial.judge(attack.threat, attack.name, faces, targets=targets)
    return outcomes


def _first_under_each_threat(trial: Trial, attacks: Sequence[Attack]) -> dict[Threat, Attack]:
    """Return the attack that stands for each threat where several records of a person are inverted."""
    firsts: dict[Threat, Attack] = {}
    for attack in attacks:
        if attack.threat != SCORES_ONLY:
            firsts.setdefault(attack.threat, attack)
        elif attack.name == "hill_climbing":  # Whoever holds the whole record can run the matcher.
            firsts.setdefault(matcher_threat(trial.scheme), attack)
    return firsts


def _invert_several_records(trial: Trial, threat: Threat, attack: Attack, single: Array) -> Iterator[Outcome]:
    """Run an attack on the victims' other records too, and use its estimates to sharpen the face and to link them.

    `single` is victims x features, the estimates from the stolen records alone.
    """
    # The renewed records come last in one batch. In a batch of their own, each would meet the same random draws as its
    # owner's stolen record did, and so seem linked to it.
    cohorts = trial.other_systems + (trial.new_systems if trial.can_renew else [])
    of_systems, of_renewed = np.split(trial.estimates(attack, *cohorts), [len(trial.other_systems) * len(single)])
    combined = _averaged(trial, single, of_systems)
    yield from trial.judge(threat, "several_records", combined)
    yield _gain(trial, threat, combined, single)
    if not trial.can_renew:
        return

    # Both are systems x renewable victims x features.
    old = np.array([single, *np.split(of_systems, len(trial.other_systems))])[: trial.keys_each, trial.renewable]
    new = of_renewed.reshape(-1, *old.shape[1:])
    centre = trial.knowledge.mean
    matrices = [euclidean(*pair) for pair in product(unit(old - centre), unit(new - centre))]
    yield _linkage(trial, threat, "inverted_faces", matrices)
    if threat == matcher_threat(trial.scheme):
        matrices = []
        for system in trial.new_systems:
            matrices += np.split(trial.cross_match(np.concatenate(old), system), len(old))
        yield _linkage(trial, threat, "cross_matching", matrices)


def _averaged(trial: Trial, single: Array, of_systems: Array) -> Array:
    """Return victims x features: the mean of the estimates from all systems, which is the correlation attack.

    `of_systems` holds the other systems' estimates, one system after the other. Some inversions leave the sign open, so
    each estimate is first turned to agree with the one in `single`.
    """
    centre = trial.knowledge.mean
    centred = np.vstack([single, of_systems]).reshape(-1, *single.shape) - centre
    return centre + np.mean(centred * np.sign(np.vecdot(centred, centred[0]))[..., None], axis=0)


def _gain(trial: Trial, threat: Threat, combined: Array, single: Array) -> Outcome:
    """Return how well several records recover the face. The control is how well a single one does."""
    cosines = abs(trial.cosines(combined))
    control = abs(trial.cosines(single))
    return Outcome(threat, "several_records", "unprotected", "combined_cosine", cosines, control=control)


def _linkage(trial: Trial, threat: str, name: str, matrices: list[Array]) -> Outcome:
    """Return the outcome of a linker, from its distances between old and renewed records under each pair of keys."""
    left_out = len(trial.victims) - len(trial.renewable)
    return Outcome(threat, name, "renewed", "linkability", np.dstack(matrices), left_out=left_out)


def _link(trial: Trial, linker: Linker) -> Outcome:
    """Run a linker on the victims' old records and on their renewals."""
    old = [take(trial.exposed(linker.threat, system), trial.renewable) for system in trial.old_systems]
    new = [trial.exposed(linker.threat, system) for system in trial.new_systems]
    if KEY not in trial.stolen:  # A discarded key is drawn anew each time, and so links nothing.
        for records in old + new:
            records.pop(KEY, None)
    matrices = []
    for first, second in product(old, new):
        distances = np.asarray(call_offering(linker.run, trial.scheme, first, second, knowledge=trial.knowledge), float)
        if distances.shape != (len(trial.renewable),) * 2 or not np.isfinite(distances).all():
            raise FaceveilError(
                f"linker {linker.name!r} returned the shape {distances.shape}: it must return finite distances, "
                "first x second"
            )
        matrices.append(distances)
    return _linkage(trial, linker.threat, linker.name, matrices)


def _pseudo_impostors(trial: Trial) -> Iterator[Outcome]:
    """Yield the distances of each victim's renewed records from their own old samples, under another key each time."""
    scheme = trial.scheme
    if scheme.fixed_threshold is not None or not (has_token(scheme) or isinstance(scheme, Comparable)):
        return
    distances = []
    new = concatenate([trial.records(system) for system in trial.new_systems])
    for system in trial.old_systems:
        old = take(trial.records(system), trial.renewable)
        if has_token(scheme):
            matrix = scheme.distance(new, trial.faces[trial.renewable], old[TOKEN])
        else:
            matrix = scheme.compare(templates_of(scheme, new), templates_of(scheme, old))
        distances += [of_system.diagonal() for of_system in np.split(matrix, trial.keys_each)]
    yield Outcome("template_only", "replay", "renewed", PSEUDO_IMPOSTORS, np.concatenate(distances))


def _replay(trial: Trial) -> Iterator[Outcome]:
    """Yield whether each renewed record rejects its owner's old template, as it should reject a stranger's."""
    scheme = trial.scheme
    old = take(trial.stolen, trial.renewable)
    new = trial.records(trial.renewed_victims)
    if isinstance(scheme, Comparable):
        distances = scheme.compare(templates_of(trial.scheme, new), templates_of(trial.scheme, old))
    elif has_token(scheme):
        distances = scheme.distance(new, trial.faces[trial.renewable], old[TOKEN])
    else:
        return
    point = trial.operating_points()[0]
    rejected = distances > point.threshold
    left_out = len(trial.victims) - len(distances)
    for attack, pairs in (("replay", rejected), (CHANCE, np.roll(rejected, 1, axis=1))):
        yield Outcome("template_only", attack, "renewed", "renewability", pairs.diagonal(), point, left_out)
