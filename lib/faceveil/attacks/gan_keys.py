"""What the key does in the paper's scheme: whether a new one matters, and whether a record gives it away."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, unit
from faceveil.core.cohort import Cohort
from faceveil.schemes import Records
from faceveil.schemes.gan import Start
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.scoring import score

MAX_PEOPLE = 40
LONG_TRAINING: dict[str, Any] = {"epochs": 1000, "learning_rate": 0.1}
LONG_TRAINING_PEOPLE = 20
# Which parts of an enrollment's randomness each renewal draws afresh.
RENEWALS = {"nothing_new": (), "new_key": ("keys",), "new_weights": ("generators", "discriminators")}

type Inversion = Callable[..., Array]


def key_experiments(trial: Trial, invert: Inversion) -> Iterator[Outcome]:
    """At the run's training and, in the first split, after a long one, since the paper's own is not known to us."""
    scheme: Any = trial.scheme
    threshold = trial.operating_points()[0].threshold
    yield _key_recovery(trial, scheme, trial.victims, trial.exposed("database"), invert, "stolen")
    yield from _renewals(scheme, trial.victims.at_most(MAX_PEOPLE), None, threshold, list(RENEWALS), "renewed")
    if trial.repeat == 0:
        scheme, people = replace(scheme, **LONG_TRAINING), trial.victims.at_most(LONG_TRAINING_PEOPLE)
        people = replace(people, pretrained=scheme.pretrain(people.enrolled, people.rngs()))
        records = scheme.enroll_pretrained(people.pretrained, people.enrolled)
        yield _key_recovery(trial, scheme, people, records, invert, "long_training")
        threshold = score(scheme, people).threshold(trial.fmrs[0])
        yield from _renewals(scheme, people, records, threshold, ["new_key"], "long_training")


def estimate_keys(scheme: GanRp, records: Records, faces: Array) -> Array:
    """A key holds the values of a sample, and training pulls the generator's output towards it.

    So take the values of the recovered `faces` (victims x features), in the order of that output.
    """
    outputs = scheme.generate(records, faces[:, None])[:, 0]
    return np.take_along_axis(np.sort(faces), outputs.argsort(1).argsort(1), 1)


def _key_recovery(
    trial: Trial, scheme: GanRp, people: Cohort, records: Records, invert: Inversion, target: str
) -> Outcome:
    """The control is another key that the same sample could have given."""
    rng = trial.rng("key recovery")
    estimates = estimate_keys(scheme, records, invert(scheme, records, trial.knowledge, rng))
    keys = scheme.keys(people.enrolled, people.rngs())
    own, other = _correlations(estimates, keys), _correlations(estimates, rng.permuted(keys, axis=1))
    return Outcome("database", "key_recovery", target, "key_correlation", own, control=other)


def _renewals(
    scheme: GanRp, people: Cohort, records: Records | None, threshold: float, names: list[str], target: str
) -> Iterator[Outcome]:
    """Enroll again from other photos. Does the new record accept the old template, as it would not a stranger's?"""
    new = people.renewed()
    if len(new) < 2:
        return
    renewable = np.flatnonzero(np.isin(people.people, new.people))
    old = people.only(renewable)
    first, second = scheme.start(old.enrolled, old.rngs()), scheme.start(new.enrolled, new.rngs())
    templates = _templates(scheme, old, first) if records is None else records["template"][renewable]
    for name in names:
        start = first._replace(**{part: getattr(second, part) for part in RENEWALS[name]})
        accepted = scheme.compare(_templates(scheme, new, start), templates) <= threshold
        of_strangers = np.roll(accepted, 1, axis=1).diagonal()
        yield Outcome("template_only", name, target, "old_template_accepted", accepted.diagonal(), control=of_strangers)


def _templates(scheme: GanRp, people: Cohort, start: Start) -> Array:
    return scheme.enroll_pretrained(scheme.train_from(people.enrolled, start).generators, people.enrolled)["template"]


def _correlations(first: Array, second: Array) -> Array:
    """Between the rows of two victims x features."""
    return np.vecdot(*(unit(side - side.mean(1, keepdims=True)) for side in (first, second)))
