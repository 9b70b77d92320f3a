"""Attacks on homomorphic encryption. The ciphertext hides the face, but the key and the scores do not."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Experiment
from faceveil.attacks.confirm import confirm_simulation
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.matcher import Scored
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, each
from faceveil.schemes import Records, bfv
from faceveil.schemes.homomorphic import SCALE, Homomorphic

STRETCHES = 2.0 ** np.arange(1, 17)


def decrypt(scheme: Homomorphic, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    plaintexts = np.array([bfv.decrypt(record["template"], record["secret_key"]) for record in each(records)])
    return plaintexts[:, : knowledge.length] * scheme.length / SCALE


def read_axes(scheme: Homomorphic, seen: Scored, knowledge: Knowledge, rng: Generator) -> Array:
    """Read the template off the distances of n + 1 probes.

    A probe along an axis gives that value of the template, and one opposite probe gives the constant. All are as long
    as a face, so a check of the probe's length would not stop them.
    """
    axes = scheme.length * np.eye(knowledge.length)
    squares = seen["matcher"](np.vstack([axes, -axes[0]])) ** 2
    constant = (squares[:, :1] + squares[:, -1:]) / 2
    return (constant - squares[:, :-1]) / (2 * scheme.length)


def stretch_probe(trial: Trial) -> Iterator[Outcome]:
    """The server cannot see how long an encrypted probe is. Stretch a stranger's face until its product is large.

    The forgery is no valid feature vector, so it goes to the matcher directly. The attacker reads no score.
    """
    stranger = trial.rng("long probe").choice(trial.knowledge.faces)
    distances = trial.exposed("scores_only")["matcher"](STRETCHES[:, None] * stranger).min(1)
    for point in trial.operating_points():
        accepted = distances <= point.threshold
        yield Outcome("scores_only", "long_probe", "stolen", "attack_success", accepted, point, basis="simulated")


ATTACKS = [
    Attack("decryption", "full_disclosure", decrypt),
    Attack("axis_queries", "scores_only", read_axes),
    Experiment(stretch_probe),
    Experiment(confirm_simulation),
]
