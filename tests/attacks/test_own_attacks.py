"""A user's attacks and schemes may be written in any way that the interface allows."""

from dataclasses import dataclass

from faceveil import Attack, Linker
from faceveil.attacks import Knowledge
from faceveil.attacks.trial import Trial
from faceveil.benchmark.audit import audit, audit_shape
from faceveil.core.arrays import euclidean
from faceveil.core.space import Space
from faceveil.schemes import default_settings, exposing, what_is_missing
from faceveil.schemes.base import Attributes
from faceveil.schemes.checking import check_behaviour, check_interface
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


@dataclass(frozen=True)
class WithProperties:
    """It inherits from nothing, and every member that may be a property is one."""

    field: str = "face"

    @property
    def exposes(self):
        return exposing(self.field)

    @property
    def fixed_threshold(self):
        return None

    @property
    def choices(self):
        return [{"field": self.field}]

    @property
    def attacks(self):
        return [Attack("reader", "template_only", Reader(self.field))]

    @property
    def has_shapes(self):
        return False

    @property
    def missing(self):
        """This is the user's own, and only happens to share a name with a method of the built-in schemes."""
        return 0

    def fit(self, background):
        return self

    def enroll(self, samples, rngs):
        return {self.field: samples.mean(1)}

    def distance(self, records, probes, tokens=None):
        return euclidean(records[self.field], probes)


def test_a_class_is_not_mistaken_for_having_what_its_properties_compute():
    attributes = Attributes.of(WithProperties)
    assert (attributes.has_shapes, attributes.choices, attributes.attacks) == (False, (), ())
    assert what_is_missing(WithProperties) == ""
    assert default_settings(WithProperties) == {"field": "face"}


def test_a_schemes_members_may_be_properties():
    scheme = WithProperties()
    trial = small_trial(scheme)
    check_interface("mine", scheme)
    check_behaviour("mine", scheme, trial.knowledge.faces, list(range(len(trial.knowledge.faces))), 2)
    assert Attributes.of(scheme).choices == [{"field": "face"}]
    assert "reader" in names_in(audit(trial))
