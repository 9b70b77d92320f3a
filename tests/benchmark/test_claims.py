"""Each claim's experiment comes out one way on one scheme, and the other way on another."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from faceveil.attacks.outcome import Outcome
from faceveil.benchmark.audit import audit
from faceveil.benchmark.claims import judge_claims, verdict
from faceveil.benchmark.pooling import Finding, pool
from faceveil.benchmark.security import Security
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.ironmask import IronMask
from faceveil.schemes.random_projection import RandomProjection
from support import synthetic_study, trial_of

pytestmark = pytest.mark.xdist_group("claims")

SCHEMES = {
    "the paper's": GanRp(o=2),
    "trained for long": GanRp(o=2, epochs=1000, learning_rate=0.1),
    "a tiny template": GanRp(o=16),
    "a secret token": RandomProjection(),
    "a hash": IronMask(alpha=8),
}


@cache
def verdicts(name):
    trial = trial_of(synthetic_study(people=120, each=6, noise=0.1), "given", SCHEMES[name], max_victims=60)
    security = Security(None, *pool(trial.scheme, [audit(replace(trial, repeat=1))]))
    return {found.claim: found.verdict for found in judge_claims(security)}


@pytest.mark.parametrize(
    ("claim", "fails_on", "holds_on"),
    [
        ("recoverability", "the paper's", "a secret token"),
        ("diversity", "the paper's", "trained for long"),
        ("unlinkability", "the paper's", "a secret token"),
        ("non-invertibility", "the paper's", "a secret token"),
        ("brute force", "the paper's", "a hash"),
        ("known key", "trained for long", "the paper's"),
        ("pre-image", "the paper's", "a secret token"),
        ("correlation", "a tiny template", "a secret token"),
    ],
)
def test_each_experiment_can_come_out_both_ways(claim, fails_on, holds_on):
    assert (verdicts(fails_on)[claim], verdicts(holds_on)[claim]) == ("failed", "held")


def test_several_records_add_nothing_where_one_gives_the_face_away():
    assert verdicts("the paper's")["correlation"] == "inconclusive"


def test_a_claim_without_an_experiment_is_untested():
    assert verdicts("a secret token")["known key"] == "untested"


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (Finding(value=0.9, chance=0.1, standard_error=0.01), "failed"),
        (Finding(value=0.15, chance=0.1, standard_error=0.01), "inconclusive"),
        (Finding(value=0.11, chance=0.1, standard_error=0.01), "held"),
        (Finding(value=0.25, chance=0.1, standard_error=0.2), "inconclusive"),
        (Finding(value=1, chance=1, standard_error=0), "inconclusive"),
    ],
)
def test_a_verdict_heeds_the_control_and_the_noise(finding, expected):
    assert verdict(finding) == expected


@pytest.mark.parametrize(
    ("forged", "victims", "expected"), [(3, 20, "failed"), (3, 40, "inconclusive"), (1, 20, "held"), (2, 100, "held")]
)
def test_a_few_forgeries_where_luck_gives_none_are_no_noise(forged, victims, expected):
    attack = Outcome("database", "rare", "stolen", "attack_success", np.arange(victims) < forged)
    luck = Outcome("database", "random_face", "stolen", "attack_success", np.zeros(victims))
    assert verdict(pooled(attack, luck).find("attack_success", "database")) == expected


def pooled(*outcomes):
    return Security(None, *pool(RandomProjection(), [outcomes]))


def opened(threat, attack, victims):
    return Outcome(threat, attack, "stolen", "attack_success", np.isin(np.arange(4), victims))


def test_the_worst_case_is_taken_for_each_victim():
    security = pooled(opened("database", "first", [0]), opened("template_only", "second", [1, 2]))
    found = security.find("attack_success", "database")
    assert (found.value, found.attack) == (0.75, "second")
    assert security.find("attack_success", "template_only").value == 0.5


def test_whoever_can_run_the_matcher_has_the_attacks_on_its_scores():
    security = pooled(opened("scores_only", "climb", [0, 1]), opened("database", "first", [3]))
    found = [security.find("attack_success", threat).value for threat in ("database", "full_disclosure", "scores_only")]
    assert found == [0.25, 0.75, 0.5]
