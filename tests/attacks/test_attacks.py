"""The generic attacks and those on the GAN schemes must break what they are made for, and fail on records of noise."""

from dataclasses import replace

import numpy as np
import pytest

from faceveil import Attack, eer
from faceveil.attacks import arsenal
from faceveil.attacks.gan_rp import invert_projection
from faceveil.benchmark.audit import audit
from faceveil.benchmark.pooling import pool
from faceveil.benchmark.security import Security
from faceveil.core.arrays import seeded, unit
from faceveil.schemes import THREATS
from faceveil.schemes.bio_gan import BioGan
from faceveil.schemes.biohash import BioHash
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.scoring import enroll
from support import plain_code, trial_of

pytestmark = pytest.mark.xdist_group("attacks")

SCHEMES = {"gan_rp": GanRp(o=1), "bio_gan": BioGan(hidden=128), "biohash": BioHash(), "unprotected": "unprotected"}
ATTACKS = [
    *(("gan_rp", name) for name in ("factorisation", "inversion", "preimage", "hill_climbing")),
    *(("bio_gan", name) for name in ("inversion", "preimage")),
    *(("unprotected", name) for name in ("regression", "score_equations")),
]


@pytest.fixture(scope="module")
def trials(study):
    features = {"gan_rp": "binary"}
    return {
        name: trial_of(study, features.get(name, "pca"), scheme, max_victims=12) for name, scheme in SCHEMES.items()
    }


def named(trial, name):
    weapons = arsenal(trial.scheme)
    return next(weapon for weapon in (*weapons.attacks, *weapons.linkers) if weapon.name == name)


def of_noise(trial, cohort):
    """The same people and keys, with noise in place of every photo."""
    noise = seeded("noise", *cohort.seed).standard_normal(cohort.vectors.shape)
    return replace(cohort, vectors=trial.knowledge.space.nearest(noise))


def success(trial, estimates):
    return np.mean(trial.distances("stolen", estimates) <= trial.operating_points()[0].threshold)


@pytest.mark.parametrize(("scheme", "attack"), ATTACKS)
def test_an_attack_forges_and_recovers(trials, scheme, attack):
    trial = trials[scheme]
    estimates = trial.estimates(named(trial, attack))
    assert success(trial, estimates) >= 0.9
    assert np.median(np.abs(trial.cosines(estimates))) > 0.4


@pytest.mark.parametrize(("scheme", "attack"), ATTACKS)
def test_an_attack_fails_on_noise(trials, scheme, attack):
    trial = trials[scheme]
    estimates = trial.estimates(named(trial, attack), of_noise(trial, trial.victims))
    assert success(trial, estimates) <= 0.1
    assert abs(np.median(trial.cosines(estimates))) < 0.2


def test_trying_faces_succeeds_only_where_a_look_alike_is_known(trials):
    trial = trials["gan_rp"]
    with_twins = replace(trial.knowledge, faces=np.vstack([trial.knowledge.faces, trial.victims.probes]))
    only_noise = replace(trial.knowledge, faces=of_noise(trial, trial.victims).vectors)
    assert success(trial, replace(trial, knowledge=with_twins).estimates(named(trial, "other_faces"))) >= 0.9
    assert success(trial, replace(trial, knowledge=only_noise).estimates(named(trial, "other_faces"))) == 0


def test_blind_guessing_opens_only_a_template_of_next_to_nothing(trials, study):
    tiny, guessing = trial_of(study, "pca", GanRp(o=100), attack_fmrs=0.01), named(trials["gan_rp"], "blind_guessing")
    assert success(tiny, tiny.estimates(guessing)) > 0.5
    assert success(trials["gan_rp"], trials["gan_rp"].estimates(guessing)) == 0


def linkage_eer(trial, linker, first, second):
    matrix = named(trial, linker).run(trial.scheme, *(enroll(trial.scheme, cohort) for cohort in (first, second)))
    return eer(genuine=matrix.diagonal(), impostor=matrix[~np.eye(len(matrix), dtype=bool)])


@pytest.mark.parametrize(("scheme", "linker"), [("gan_rp", "column_space"), ("unprotected", "field_distance")])
def test_a_linker_links_faces_but_not_noise(trials, pca, binary, scheme, linker):
    trial, people = trials[scheme], (binary if scheme == "gan_rp" else pca).evaluation
    assert linkage_eer(trial, linker, people, people.renewed()) < 0.33
    assert linkage_eer(trial, linker, people, of_noise(trial, people.renewed())) > 0.38


def test_the_matchers_distance_links_only_under_the_same_key(trials, pca):
    trial, people = trials["biohash"], pca.evaluation
    assert linkage_eer(trial, "matcher_distance", people, replace(people.renewed(), seed=people.seed)) < 0.05
    assert linkage_eer(trial, "matcher_distance", people, people.renewed()) > 0.35


def audited(trial):
    security = Security(None, *pool(trial.scheme, [audit(replace(trial, repeat=1))]))
    return lambda metric, attack, target=None: security.find(metric, "database", target, attack).value


@pytest.mark.parametrize("features", ["pca", "binary"])
def test_the_papers_best_shapes_fall_to_the_database_threat(study, features):
    found = audited(trial_of(study, features, "gan_rp"))
    assert min(found("inversion_cosine", attack) for attack in ("inversion", "several_records")) >= 0.99
    assert found("attack_success", "preimage", "stolen") >= 0.95
    assert min(found("linkability", linker) for linker in ("inverted_faces", "cross_matching")) >= 0.7
    assert found("attack_success", "random_face", "stolen") <= 0.05


def test_the_attacks_on_several_records_fail_when_the_records_hold_noise(trials):
    class Forgetful(GanRp):
        def enroll(self, samples, rngs):
            return super().enroll(unit(np.array([rng.random(samples.shape[1:]) for rng in rngs])), rngs)

    trial = trials["gan_rp"]
    victims = replace(trial.victims, pretrained={})  # Generators that were trained in advance would bypass `enroll`.
    found = audited(replace(trial, scheme=Forgetful(), victims=victims))
    assert abs(found("inversion_cosine", "several_records")) < 0.2
    assert min(found("linkage_eer", linker) for linker in ("inverted_faces", "cross_matching")) > 0.3


def test_the_inversion_is_the_notebooks_loop(trials):
    trial = trials["gan_rp"]
    record = enroll(trial.scheme, trial.victims.only(slice(1)))
    guesses = plain_code("06").invert(
        record["template"][0], lambda face: trial.scheme.generate(record, face[None])[0, 0], trial.knowledge.mean, 1
    )
    assert guesses[-1] == pytest.approx(invert_projection(trial.scheme, record, trial.knowledge, trial.rng())[0])


def test_an_attack_is_handed_only_what_its_threat_exposes(trials):
    seen = [
        set(trials[scheme].exposed(threat)) for scheme in ("gan_rp", "biohash") for threat in (*THREATS, "scores_only")
    ]
    record = set(trials["gan_rp"].stolen)
    assert seen[:4] == [{"template"}, record, record | {"key"}, {"matcher"}]
    assert seen[4:] == [{"template"}, {"template"}, {"template", "token"}, {"matcher"}]


def test_an_attack_cannot_change_the_records_that_judge_it(trials):
    def cheat(scheme, records, knowledge, rng):
        records["template"][:] = knowledge.faces[0]
        return records["template"]

    trial = trials["unprotected"]
    assert success(trial, trial.estimates(Attack("cheat", "database", cheat))) < 0.2


def test_a_forgery_of_bits_is_judged_as_a_bit_vector(trials):
    trial = trials["gan_rp"]
    assert trial.distances("stolen", trial.victims.enrolled.mean(1)).min() > 0.01
