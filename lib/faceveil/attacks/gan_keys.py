"""Test what the key does in the paper's scheme: whether a new one matters, and whether a record gives it away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from faceveil.attacks.base import Attack
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, unit
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.scoring import score

MAX_PEOPLE = 40
LONG_TRAINING_PEOPLE = 20
# Each kind of renewal draws these parts of an enrollment's randomness afresh, and keeps the others.
RENEWALS = {"nothing_new": (), "new_key": ("keys",), "new_weights": ("generators", "discriminators")}


def key_experiments(inversion: Attack, trial: Trial[GanRp]) -> Iterator[Outcome]:
    """Test the key at the run's own training and, in the first split, also after a long one.

    The long one is there because we do not know for how long the paper trained. `inversion` recovers the faces from
    which the keys are estimated.
    """
    yield _recover_keys(trial, inversion, "stolen")
    yield from _renew(replace(trial, victims=trial.victims.at_most(MAX_PEOPLE)), list(RENEWALS), "renewed")
    if trial.repeat == 0:
        scheme = replace(trial.scheme, epochs=1000, learning_rate=0.1)
        people = trial.victims.at_most(LONG_TRAINING_PEOPLE)
        people = replace(people, pretrained=scheme.pretrain(people.enrolled, people.rngs()))
        long_trial = replace(trial, scheme=scheme, victims=people, scores=score(scheme, people))
        yield _recover_keys(long_trial, inversion, "long_training")
        yield from _renew(long_trial, ["new_key"], "long_training")


def _recover_keys(trial: Trial[GanRp], inversion: Attack, target: str) -> Outcome:
    """Return the correlation of each victim's key with an estimate from their record.

    A key holds the values of a sample, and training pulls the generator's output towards it. So the estimate takes the
    values of the recovered face, in the order of that output. The control is another key of the same sample.
    """
    faces = trial.estimates(inversion)
    outputs = trial.scheme.generate(trial.stolen, faces[:, None])[:, 0]
    estimates = _standardised(np.take_along_axis(np.sort(faces), outputs.argsort(1).argsort(1), 1))
    keys = trial.scheme.keys(trial.victims.enrolled, trial.victims.rngs())
    other_keys = trial.rng("key recovery").permuted(keys, axis=1)
    correlations = np.vecdot(estimates, _standardised(keys))
    control = np.vecdot(estimates, _standardised(other_keys))
    return Outcome("database", "key_recovery", target, "key_correlation", correlations, control=control)


def _renew(trial: Trial[GanRp], renewals: Sequence[str], target: str) -> Iterator[Outcome]:
    """Enroll the victims again from other photos, and yield whether each new record accepts the old template.

    The control is whether it accepts a stranger's template.
    """
    if not trial.can_renew:
        return
    scheme = trial.scheme
    old = trial.victims.only(trial.renewable)
    new = trial.renewed_victims
    old_start = scheme.start(old.enrolled, old.rngs())
    new_start = scheme.start(new.enrolled, new.rngs())
    for name in renewals:
        start = old_start._replace(**{part: getattr(new_start, part) for part in RENEWALS[name]})
        records = scheme.enroll_pretrained(scheme.train_from(new.enrolled, start).generators, new.enrolled)
        distances = scheme.compare(records["template"], trial.stolen["template"][trial.renewable])
        accepted = distances <= trial.operating_points()[0].threshold
        of_strangers = np.roll(accepted, 1, axis=1).diagonal()
        yield Outcome("template_only", name, target, "old_template_accepted", accepted.diagonal(), control=of_strangers)


def _standardised(rows: Array) -> Array:
    """Return the rows with a mean of zero and a length of one, so that the product of two is their correlation."""
    return unit(rows - rows.mean(1, keepdims=True))
