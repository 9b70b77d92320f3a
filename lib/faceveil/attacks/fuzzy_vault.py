"""Attacks on the fuzzy vault. They guess the likeliest elements, and let its own decoder forgive the wrong ones."""

from collections.abc import Iterator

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
EXECUTED_WORK = 2**19  # One guess costs about the square of the number of features.
LEAST_GUESSES = 4
# The next three hold for a feature with a normal distribution.
COUNT_SLOPE = 1.035  # Its count of elements grows by this much with each standard deviation.
COUNT_NOISE = 0.18  # The count has this variance about that line.
OUTER = 0.44  # The mean of an outer interval lies this many interquartile ranges beyond its edge.


def guess_elements(scheme: FuzzyVault, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Decode as many guesses as is quick. An opened vault gives away its whole set."""
    count = max(LEAST_GUESSES, EXECUTED_WORK // knowledge.length**2)
    faces = []
    for victim, size in enumerate(_set_sizes(records)):
        record = take(records, victim)
        guesser = Guesser(scheme, size, knowledge)
        guesses = guesser.sets(rng.standard_normal((count, 1 + knowledge.length)))
        secrets = [secret for secret in scheme.unlock(record, guesses) if secret is not None]
        faces.append(_face(scheme, _members(scheme, record, secrets[0])) if secrets else guesser.expected)
    return np.array(faces)


def estimate_guessing(trial: Trial[FuzzyVault]) -> Iterator[Outcome]:
    """Estimate what `guess_elements` would achieve with the whole budget of guesses."""
    scheme = trial.scheme
    sets = scheme.elements(trial.faces)
    rng = trial.rng("guessing")
    costs = [Guesser(scheme, members.sum(), trial.knowledge).log2_cost(members, rng) for members in sets]
    return guessing_outcomes(trial, "guessing", np.array(costs), np.array([_face(scheme, members) for members in sets]))


class Guesser:
    """The source of guesses for one vault. They scatter about the face that is expected of a set of this `size`."""

    def __init__(self, scheme: FuzzyVault, size: int, knowledge: Knowledge) -> None:
        slopes = COUNT_SLOPE / np.sqrt(knowledge.covariance.diagonal())
        leaning = knowledge.covariance @ slopes
        surprise = (size - scheme.edges.size / 2) / (slopes @ leaning + COUNT_NOISE * len(slopes))
        self.scheme = scheme
        self.expected = knowledge.mean + surprise * leaning
        self.spread = knowledge.spread.astype(np.float32)

    def sets(self, normal: Array) -> Array:
        """Return guesses x elements, from guesses x (1 + features) normal values, whose first sets the boldness."""
        boldness = BOLDNESS * np.exp(normal[:, :1] / 2)
        return self.scheme.elements(self.expected + boldness * normal[:, 1:] @ self.spread)

    def log2_cost(self, members: Array, rng: Generator) -> float:
        """Estimate log2 of the guesses that it takes to open the vault whose true set is `members`."""

        def margin(normal: Array) -> Array:
            surplus = self.scheme.surplus(members[None], self.sets(normal))[0]
            return surplus - self.scheme.size + 0.5 + 0.4 * np.tanh(normal[:, 1])  # The last term breaks ties.

        return log2_guesses(margin, 1 + len(self.spread), rng)


def set_sizes(scheme: FuzzyVault, first: Records, second: Records) -> Array:
    """Compare the sizes of two vaults' sets, which no bijection changes."""
    return np.abs(np.subtract.outer(_set_sizes(first), _set_sizes(second))).astype(float)


def _set_sizes(records: Records) -> Array:
    """Return the size of each vault's set, which is the degree of its polynomial."""
    used = records["template"] != 0
    return used.shape[1] - 1 - used[:, ::-1].argmax(1)


def _members(scheme: FuzzyVault, record: Records, secret: Array) -> Array:
    """Return the set of an opened vault: the elements at which it equals its secret."""
    same = scheme.numbers.evaluate(record["template"]) == scheme.numbers.evaluate(secret)
    return same[scheme.points(record["bijection"])]


def _face(scheme: FuzzyVault, members: Array) -> Array:
    """Return the face of a set, with each feature at the middle of its interval."""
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
