"""A user's attacks and schemes may be written in any way that the interface allows."""

from dataclasses import dataclass

from faceveil import Attack, Linker
from faceveil.attacks import Knowledge
from faceveil.attacks.trial import Trial
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.core.arrays import euclidean
from faceveil.core.space import Space
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected
from peers import study


def small_trial(scheme):
    people, background = study(16, 16)
    scores = score(scheme, people)
    return Trial(scheme, people.only(slice(4)), Knowledge(background, Space("real")), scores, scores, (0.01,))


def names_in(outcomes):
    return {outcome.attack for outcome in outcomes}


@dataclass
class Reader:
    field: str

    def __call__(self, scheme, records, knowledge, rng):
        return records[self.field]


@dataclass
class Comparer:
    field: str

    def __call__(self, scheme, first, second):
        return euclidean(first[self.field], second[self.field])


def test_an_attack_or_a_linker_may_be_a_callable_dataclass():
    extra = [Attack("reader", "database", Reader("template")), Linker("comparer", "database", Comparer("template"))]
    trial = small_trial(Unprotected())
    assert {"reader", "comparer"} <= names_in(audit(trial, extra))
    assert "reader" in names_in(audit_shape(trial, extra))
    assert len(set(extra)) == 2
