"""Every attack must break a scheme that it is made for, and must fail on records of noise."""

from dataclasses import replace

import numpy as np
import pytest
from faceveil.benchmark.outcomes import tabulate
from faceveil.benchmark.scores import enroll

from faceveil import attacks, eer
from faceveil.attacks import Inverter, Linker, generic, linkage
from faceveil.benchmark.audit import audit, invert
from faceveil.benchmark.configuration import Configuration
from faceveil.core.arrays import seeded, take, unit
from support import feature_split, load, settled, trial_of, write_npz

pytestmark = pytest.mark.xdist_group("attacks")

INVERTERS = [
    *((scheme, attack) for scheme, own in attacks.INVERTERS.items() for attack in own),
    ("gan_rp", Inverter("hill_climbing", "database", generic.climb)),
    ("unprotected", Inverter("regression", "template_only", generic.regress)),
]
LINKERS = [
    *((scheme, linker) for scheme, own in attacks.LINKERS.items() for linker in own),
    ("unprotected", Linker("field_distance", "template_only", linkage.field_distance)),
]
SETTINGS = {"bloom": {"word_bits": 4, "block_words": 2}, "bioencoding": {"word_bits": 2}, "ironmask": {"alpha": 6}}
SETTINGS["bio_gan"] = {"hidden": 128}
ON_BITS = ("gan_rp", "bloom", "bioencoding", "hetero")


def name(case):
    return getattr(case, "name", case)


@pytest.fixture(scope="module")
def trials(pca, binary, params, tmp_path_factory):
    """On ORL, but for IronMask, which needs embeddings."""
    samples = load(write_npz(tmp_path_factory.mktemp("data") / "e.npz", people=60, length=128, rank=24, noise=0.1))
    params, made = params.updated(scheme_settings=SETTINGS, max_victims=12), {}

    def trial(scheme):
        if scheme not in made and scheme == "ironmask":
            made[scheme] = trial_of(
                scheme, feature_split(samples, settled(samples, data="e"), "given"), params, "given"
            )
        elif scheme not in made:
            split, features = (binary, "binary") if scheme in ON_BITS else (pca, "pca")
            made[scheme] = trial_of(scheme, split, params, features, o=1 if scheme == "gan_rp" else None)
        return made[scheme]

    return trial


def of_noise(trial, cohort):
    """The same people and keys, with noise in place of every photo."""
    noise = seeded("noise", *cohort.seed).standard_normal(cohort.vectors.shape)
    return replace(cohort, vectors=trial.knowledge.space.nearest(noise))


def success(trial, estimates):
    return np.mean(trial.distances("stolen", estimates[:, None]) <= trial.operating_points()[0].threshold)


@pytest.mark.parametrize(("scheme", "attack"), INVERTERS, ids=name)
def test_an_inverter_forges_and_recovers(trials, scheme, attack):
    trial = trials(scheme)
    estimates = invert(trial, attack)
    assert success(trial, estimates) >= 0.9
    assert np.median(np.abs(trial.cosines(estimates))) > 0.4


@pytest.mark.parametrize(("scheme", "attack"), INVERTERS, ids=name)
def test_an_inverter_fails_on_noise(trials, scheme, attack):
    trial = trials(scheme)
    estimates = invert(replace(trial, victims=of_noise(trial, trial.victims)), attack)
    assert success(trial, estimates) <= 0.1
    assert abs(np.median(trial.cosines(estimates))) < 0.2


def test_trying_faces_succeeds_only_where_a_look_alike_is_known(trials):
    trial, attack = trials("gan_rp"), Inverter("other_faces", "database", generic.try_faces)
    with_twins = replace(trial.knowledge, faces=np.vstack([trial.knowledge.faces, trial.victims.probes]))
    only_noise = replace(trial.knowledge, faces=of_noise(trial, trial.victims).vectors)
    assert success(trial, invert(replace(trial, knowledge=with_twins), attack)) >= 0.9
    assert success(trial, invert(replace(trial, knowledge=only_noise), attack)) == 0


def linkage_eer(trial, linker, first, second):
    matrix = linker.run(trial.scheme, *(enroll(trial.scheme, cohort) for cohort in (first, second)))
    return eer(genuine=matrix.diagonal(), impostor=matrix[~np.eye(len(matrix), dtype=bool)])


@pytest.mark.parametrize(("scheme", "linker"), LINKERS, ids=name)
def test_a_linker_links_faces_but_not_noise(trials, pca, binary, scheme, linker):
    trial, people = trials(scheme), (binary if scheme in ON_BITS else pca).evaluation
    assert linkage_eer(trial, linker, people, people.renewed()) < 0.33
    assert linkage_eer(trial, linker, people, of_noise(trial, people.renewed())) > 0.38


def test_the_matchers_distance_links_only_under_the_same_key(trials, pca):
    trial, people = trials("biohash"), pca.evaluation
    linker = Linker("matcher_distance", "template_only", linkage.matcher_distance)
    assert linkage_eer(trial, linker, people, replace(people.renewed(), seed=people.seed)) < 0.05
    assert linkage_eer(trial, linker, people, people.renewed()) > 0.35


def audited(trial):
    table = tabulate(Configuration("pca", "any"), audit(trial))
    return table.groupby(["threat", "attack", "target", "metric"]).value.max()


@pytest.mark.parametrize(("features", "o"), [("pca", 2), ("binary", 1)])
def test_the_papers_best_shapes_fall_to_the_database_threat(request, params, features, o):
    found = audited(trial_of("gan_rp", request.getfixturevalue(features), params, features, o))["database"]
    assert found["inversion", "unprotected", "inversion_cosine"] >= 0.99
    assert found["several_records", "unprotected", "inversion_cosine"] >= 0.99
    assert found["preimage", "stolen", "attack_success"] >= 0.95
    assert min(found[linker, "renewed", "linkability"] for linker in ("inverted_faces", "cross_matching")) >= 0.8
    assert found["random_face", "stolen", "attack_success"] <= 0.05


def test_the_attacks_on_several_records_fail_when_the_records_hold_noise(trials):
    trial = trials("gan_rp")

    class Forgetful(type(trial.scheme)):
        def enroll(self, samples, rngs):
            return super().enroll(unit(np.array([rng.random(samples.shape[1:]) for rng in rngs])), rngs)

    found = audited(replace(trial, scheme=Forgetful()))["database"]
    assert abs(found["several_records", "unprotected", "inversion_cosine"]) < 0.2
    assert min(found[linker, "renewed", "linkage_eer"] for linker in ("inverted_faces", "cross_matching")) > 0.3


def test_an_attack_is_handed_only_what_its_threat_exposes(trials):
    def spy(scheme, records, knowledge, rng):
        return set(records)

    seen = [
        invert(trials(scheme), Inverter("spy", threat, spy))
        for scheme in ("gan_rp", "biohash")
        for threat in attacks.THREATS
    ]
    record = set(take(trials("gan_rp").stolen, slice(1)))
    assert seen == [{"template"}, record, record | {"key"}, {"template"}, {"template"}, {"template", "token"}]


def test_a_forgery_of_bits_is_judged_as_a_bit_vector(trials):
    trial = trials("gan_rp")
    exact = trial.victims.enrolled.mean(1, keepdims=True)
    assert trial.distances("stolen", exact).min() > 0.01
