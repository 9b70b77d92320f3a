"""Every attack on a peer scheme must succeed where it should, and fail where there is nothing to find."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from scipy.special import log_ndtr

from faceveil import eer
from faceveil.attacks import Attack, Experiment, Knowledge, Linker, bloom, ironmask, linkage, written_for
from faceveil.attacks.confirm import confirm_simulation
from faceveil.attacks.fuzzy_vault import BOLD, Guesser, estimate_guessing
from faceveil.attacks.homomorphic import stretch_probe
from faceveil.attacks.permutation import shifted_rows
from faceveil.attacks.rare import log2_guesses
from faceveil.attacks.regression import Regression
from faceveil.attacks.trial import Trial
from faceveil.core.arrays import seeded, take, unit
from faceveil.core.space import Space
from faceveil.schemes import SCHEMES, scheme_class
from faceveil.schemes.bloom import Bloom
from faceveil.schemes.fuzzy_vault import FuzzyVault
from faceveil.schemes.scoring import enroll, score
from faceveil.schemes.unprotected import Unprotected
from peers import fitted, study

pytestmark = pytest.mark.xdist_group("peer attacks")

PEERS = [name for name in SCHEMES if name not in ("gan_rp", "bio_gan", "lock", "trait_lock")]
SETTINGS = {
    "bioencoding": {"word_bits": 2},
    "fuzzy_vault": {"share": 0.5},
    "ironmask": {"alpha": 6},
}
VICTIMS = 12
REAL = Space("real")


def listed(kind, names=PEERS):
    cases = [(name, item) for name in names for item in written_for(scheme_class(name)())]
    return [
        pytest.param(name, item, id=f"{name}-{getattr(item, 'name', '')}") for name, item in cases if type(item) is kind
    ]


@cache
def trial_of(name, *, bits=False, length=128, rank=24, **settings):
    people, background = study(length, rank, bits=bits)
    scheme = fitted(name, background, **SETTINGS.get(name, {}) | settings)
    knowledge = Knowledge(background, Space("bits" if bits else "real"))
    scores = score(scheme, people), score(Unprotected(), people)
    return Trial(scheme, people.only(slice(VICTIMS)), knowledge, *scores, (0.001,))


def of_noise(cohort, space=REAL):
    """The same people and keys, with noise in place of every photo."""
    noise = seeded("noise", *cohort.seed).standard_normal(cohort.vectors.shape)
    return replace(cohort, vectors=space.nearest(noise))


def forgetful(trial):
    """A trial whose records hold other faces than those that the judge compares with."""
    other = of_noise(trial.victims, trial.knowledge.space)

    class Misled(Trial):
        def exposed(self, threat, cohort=None):
            return super().exposed(threat, replace(cohort or self.victims, vectors=other.vectors))

    return Misled(trial.scheme, trial.victims, trial.knowledge, trial.scores, trial.unprotected, trial.fmrs)


def measured(outcomes):
    """Each metric's values on the stolen record, or on the features where it has no other target."""
    wanted = [item for item in outcomes if item.target == "stolen" or item.metric.endswith("cosine")]
    return {item.metric: item.values for item in wanted}


def judged(trial, attack):
    return measured(trial.judge(attack.threat, attack.name, trial.estimates(attack)))


def linkage_eer(scheme, run, first, second):
    matrix = run(scheme, enroll(scheme, first), enroll(scheme, second))
    return eer(genuine=matrix.diagonal(), impostor=matrix[~np.eye(len(matrix), dtype=bool)])


ON_BITS = [pytest.param(*case.values, True, id=f"{case.id}-bits") for case in listed(Attack, ["permutation", "bloom"])]
ON_REALS = [pytest.param(*case.values, False, id=case.id) for case in listed(Attack)]


@pytest.mark.parametrize(("name", "attack", "bits"), ON_REALS + ON_BITS)
def test_an_attack_forges_and_recovers(name, attack, bits):
    found = judged(trial_of(name, bits=bits), attack)
    assert found["attack_success"].mean() >= 0.9
    assert np.median(found["unsigned_cosine"]) > 0.4


@pytest.mark.parametrize(("name", "attack", "bits"), ON_REALS + ON_BITS)
def test_an_attack_fails_on_records_of_noise(name, attack, bits):
    trial = trial_of(name, bits=bits)
    found = judged(forgetful(trial), attack)
    assert found["attack_success"].mean() <= 0.1 + trial.operating_points()[0].achieved_fmr
    assert np.median(found["unsigned_cosine"]) < 0.25


@pytest.mark.parametrize(
    ("name", "bits"),
    [("random_projection", False), ("permutation", False), ("permutation", True), ("bioconvolving", False)],
)
def test_three_records_give_more_than_one_but_nothing_of_noise(name, bits):
    trial = trial_of(name, bits=bits, length=48, rank=48)
    single, joint, _ = written_for(trial.scheme)
    assert isinstance(joint, Experiment)
    together = np.median(measured(joint.run(trial))["unsigned_cosine"])
    assert together > max(0.8, np.median(judged(trial, single)["unsigned_cosine"]) + 0.05)
    assert np.median(measured(joint.run(forgetful(trial)))["unsigned_cosine"]) < 0.3


@pytest.mark.parametrize(("name", "linker"), listed(Linker, [name for name in PEERS if name != "bloom"]))
def test_a_linker_links_faces_but_not_noise(name, linker):
    people, background = study(512)
    scheme = fitted(name, background, **({"sectors": 32} if name == "random_projection" else {}))
    assert linkage_eer(scheme, linker.run, people, people.renewed()) < 0.3
    assert linkage_eer(scheme, linker.run, people, of_noise(people.renewed())) > 0.38


def test_blooms_permutation_is_what_stops_linking():
    @dataclass(frozen=True)
    class Unpermuted(Bloom):
        def draw(self, length, rng):
            return [super().draw(length, rng)[0], np.arange(length)]

    people, background = study()
    assert linkage_eer(Unpermuted().fit(background), bloom.best_key, people, people.renewed()) < 0.05
    for run in (bloom.best_key, bloom.bit_counts, linkage.matcher_distance):
        assert linkage_eer(Bloom().fit(background), run, people, people.renewed()) > 0.38


def test_bit_counts_link_faces_whose_bits_are_lopsided():
    people, background = study(512)
    lopsided = replace(people, vectors=people.vectors + 0.002 * people.owners[:, None])
    assert linkage_eer(Bloom().fit(background), bloom.bit_counts, lopsided, lopsided.renewed()) < 0.25


def test_a_filter_with_much_noise_still_gives_the_face_away():
    for noise in (1.0, 10.0):
        trial = trial_of("filters", rank=128, noise=noise)
        attacks = [item for item in written_for(trial.scheme) if isinstance(item, Attack)]
        assert max(np.median(judged(trial, attack)["inversion_cosine"]) for attack in attacks) > 0.9


def test_the_homomorphic_database_gives_chance_and_its_scores_give_the_face():
    trial = trial_of("homomorphic")
    stolen = judged(trial, Attack("regression", "database", Regression()))
    assert abs(np.median(stolen["inversion_cosine"])) < 0.2
    assert stolen["attack_success"].mean() <= 0.1
    (queries,) = (item for item in written_for(trial.scheme) if getattr(item, "threat", "") == "scores_only")
    assert judged(trial, queries)["inversion_cosine"].min() >= 0.99


def test_a_long_probe_passes_only_where_the_matcher_cannot_see_its_length():
    assert measured(stretch_probe(trial_of("homomorphic")))["attack_success"].mean() >= 0.9
    assert not measured(stretch_probe(trial_of("unprotected")))["attack_success"].any()


def test_a_simulation_is_confirmed_only_if_it_is_right():
    @dataclass(frozen=True)
    class Flattered(FuzzyVault):
        def simulate(self, samples, probes, rng):
            return np.zeros((len(samples), len(probes)))

    trial = trial_of("fuzzy_vault")
    assert measured(confirm_simulation(trial))["equal_to_simulation"].all()
    flattered = replace(trial, scheme=Flattered(share=1).fit(trial.knowledge.faces))
    assert not measured(confirm_simulation(flattered))["equal_to_simulation"].any()


@pytest.mark.parametrize("level", [0.0, 3.0, 6.2])
def test_the_estimate_of_a_rare_event_is_right_up_to_the_budget(level):
    costs = [log2_guesses(lambda points: points.sum(1) / 8 - level, 64, seeded(seed)) for seed in range(15)]
    assert np.median(costs) == pytest.approx(-log_ndtr(-level) / np.log(2), abs=1.5)


def test_the_vaults_estimated_cost_is_that_of_executed_guessing():
    trial, guesses, errors = replace(trial_of("fuzzy_vault", length=24, share=0.75), victims=study(24)[0]), 2**13, []
    for victim, members in enumerate(trial.scheme.elements(trial.victims.enrolled.mean(1))):
        guesser = Guesser(trial.scheme, trial.knowledge, BOLD)
        if 5 < (estimate := guesser.log2_cost(members, seeded(victim))) < 10:
            sets = guesser.sets(seeded("guesses", victim).standard_normal((guesses, 24)))
            opened = sum(secret is not None for secret in trial.scheme.unlock(take(trial.stolen, victim), sets))
            errors.append(estimate - np.log2(guesses / opened))
    assert len(errors) >= 4
    assert np.median(np.abs(errors)) < 1


def test_guessing_a_strong_vault_is_no_dearer_than_trying_strangers_faces():
    trial = trial_of("fuzzy_vault", length=256, rank=40, share=0.85)
    scheme, knowledge = trial.scheme, trial.knowledge
    guesser = Guesser(scheme, knowledge, BOLD)
    savings = []
    for victim, members in enumerate(scheme.elements(trial.faces)):

        def margin(normal, members=members):
            strangers = scheme.elements(knowledge.mean + normal @ knowledge.spread)
            return scheme.surplus(members[None], strangers)[0] - scheme.size + 0.5 + 0.4 * np.tanh(normal[:, 0])

        savings.append(log2_guesses(margin, 256, seeded(victim)) - guesser.log2_cost(members, seeded(victim)))
    assert np.median(savings) > 0


def test_ironmasks_estimated_cost_is_that_of_executed_guessing():
    trial, guesses, errors = trial_of("ironmask", length=16, rank=8, alpha=4), 2**16, []
    scheme, faces = trial.scheme, trial.victims.enrolled.mean(1)
    for face, digest, rotation in zip(faces, trial.stolen["template"], trial.stolen["rotation"], strict=True):
        spread = trial.knowledge.spread @ rotation.T
        tried = scheme.digests(scheme.decode(seeded("guesses").standard_normal((guesses, 16)) @ spread))
        estimate = ironmask.log2_cost(scheme.decode(rotation @ (face - scheme.centre)), spread, seeded("estimate"))
        errors.append(estimate - np.log2(guesses / (tried == digest).all(1).sum()))
    assert np.median(np.abs(errors)) < 1


@pytest.mark.parametrize(
    ("name", "run", "weak", "strong"),
    [
        ("ironmask", ironmask.estimate_guessing, {"alpha": 4}, {"alpha": 16}),
        ("fuzzy_vault", estimate_guessing, {"share": 0.5}, {"share": 1.25}),
    ],
)
def test_the_budget_opens_weak_sizes_but_not_strong_ones(name, run, weak, strong):
    opened, shut = (measured(run(trial_of(name, rank=128, **settings))) for settings in (weak, strong))
    assert opened["attack_success"].all()
    assert np.median(opened["inversion_cosine"]) > 0.9
    assert not shut["attack_success"].any()
    assert shut["log2_hashes"].min() > 32


def test_few_codewords_are_looked_up_even_where_faces_fill_their_space():
    trial = trial_of("ironmask", rank=128, alpha=2)
    directions = unit(trial.estimates(ironmask.ATTACKS[0]) - trial.scheme.centre)
    assert directions == pytest.approx(unit(trial.victims.enrolled.mean(1) - trial.scheme.centre), abs=1e-4)


def test_linking_long_permuted_rows_does_not_overflow():
    templates = {"template": np.random.default_rng(0).standard_normal((3, 8192)).astype(np.float32)}
    distances = shifted_rows(scheme_class("permutation")(), templates, templates)
    assert np.isfinite(distances).all()
    assert distances.argmin(1).tolist() == [0, 1, 2]
