"""The fuzzy vault: guess the likeliest elements, and let the vault's own decoder forgive the wrong ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack, Experiment, Linker
from faceveil.attacks.confirm import confirm_simulation
from faceveil.attacks.guessing import guessing_outcomes
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import Outcome
from faceveil.attacks.rare import log2_guesses
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import Array, take
from faceveil.schemes import Records
from faceveil.schemes.fuzzy_vault import FuzzyVault

# A typical guess varies a fifth as much as a face does. It then holds all the elements that three in four people
# have, none of those that only one in four has, and half of the rest. Unusual victims need the few bolder guesses.
BOLDNESS = 0.2
EXECUTED_WORK, LEAST_GUESSES = 2**19, 4  # a guess costs about as much as the square of the features
# For a normal feature: how its count of elements grows with each standard deviation, the variance about that line,
# and how many interquartile ranges beyond its edge the mean of an outer interval lies.
COUNT_SLOPE, COUNT_NOISE, OUTER = 1.035, 0.18, 0.44


def guess_elements(scheme: FuzzyVault, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Decode as many guesses as is quick. An opened vault gives away its whole set."""
    length, faces = len(knowledge.mean), []
    for victim, size in enumerate(_set_sizes(records)):
        record, guesser = take(records, victim), Guesser(scheme, size, knowledge)
        guesses = guesser.sets(rng.standard_normal((max(LEAST_GUESSES, EXECUTED_WORK // length**2), 1 + length)))
        secrets = [secret for secret in scheme.unlock(record, guesses) if secret is not None]
        faces.append(_face(scheme, _members(scheme, record, secrets[0])) if secrets else guesser.expected)
    return np.array(faces)


def estimate_guessing(trial: Trial) -> Iterator[Outcome]:
    """The same attack, with the whole budget."""
    scheme: Any = trial.scheme
    sets, rng = scheme.elements(trial.victims.enrolled.mean(1)), trial.rng("guessing")
    costs = [Guesser(scheme, members.sum(), trial.knowledge).log2_cost(members, rng) for members in sets]
    return guessing_outcomes(trial, "guessing", np.array(costs), np.array([_face(scheme, own) for own in sets]))


class Guesser:
    """Guesses for one vault, whose degree tells the size of its set."""

    def __init__(self, scheme: FuzzyVault, size: int, knowledge: Knowledge) -> None:
        slopes = COUNT_SLOPE / np.sqrt(knowledge.covariance.diagonal())
        leaning = knowledge.covariance @ slopes
        surprise = (size - scheme.edges.size / 2) / (slopes @ leaning + COUNT_NOISE * len(slopes))
        self.scheme, self.expected = scheme, knowledge.mean + surprise * leaning
        self.spread = knowledge.spread.astype(np.float32)

    def sets(self, normal: Array) -> Array:
        """Guesses x elements, from guesses x (1 + features) standard normal values. The first sets the boldness."""
        boldness = BOLDNESS * np.exp(normal[:, :1] / 2)
        return self.scheme.elements(self.expected + boldness * normal[:, 1:] @ self.spread)

    def log2_cost(self, members: Array, rng: Generator) -> float:
        """Estimated, from the set itself."""

        def margin(normal: Array) -> Array:
            surplus = self.scheme.surplus(members[None], self.sets(normal))[0]
            return surplus - self.scheme.size + 0.5 + 0.4 * np.tanh(normal[:, 1])  # the last term breaks ties

        return log2_guesses(margin, 1 + len(self.spread), rng)


def set_sizes(scheme: FuzzyVault, first: Records, second: Records) -> Array:
    """No bijection changes a vault's degree."""
    return np.abs(np.subtract.outer(_set_sizes(first), _set_sizes(second))).astype(float)


def _set_sizes(records: Records) -> Array:
    used = records["template"] != 0
    return used.shape[1] - 1 - used[:, ::-1].argmax(1)


def _members(scheme: FuzzyVault, record: Records, secret: Array) -> Array:
    """The elements at which the vault equals its secret."""
    same = scheme.numbers.evaluate(record["template"]) == scheme.numbers.evaluate(secret)
    return same[scheme.points(record["bijection"])]


def _face(scheme: FuzzyVault, members: Array) -> Array:
    """Each feature at the middle of its interval."""
    low, middle, high = scheme.edges
    intervals = members.reshape(scheme.edges.shape).sum(0)
    middles = [low - OUTER * (high - low), (low + middle) / 2, (middle + high) / 2, high + OUTER * (high - low)]
    return np.choose(intervals, middles)


ATTACKS = [
    Attack("likeliest_elements", "database", guess_elements),
    Linker("set_sizes", "template_only", set_sizes),
    Experiment(estimate_guessing),
    Experiment(confirm_simulation),
]
