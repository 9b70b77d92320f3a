"""The peer schemes against plain versions of their definitions."""

import sys
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError, evaluate
from faceveil.core.arrays import from_bytes, hamming, orthonormal, seeded, take, to_bytes, unit
from faceveil.core.scores import Scores
from faceveil.schemes import SCHEMES, homomorphic, scheme_class
from faceveil.schemes.base import TOKEN, Attributes
from faceveil.schemes.checking import check_behaviour
from faceveil.schemes.mlp_hash import MlpHash, rotate, rotate_back
from faceveil.schemes.reed_solomon import field_above
from faceveil.schemes.scoring import enroll, record_bytes, score
from faceveil.schemes.unprotected import Unprotected
from peers import fitted, study
from support import synthetic, test_data

NEW = ["permutation", "bioconvolving", "filters", "fuzzy_vault", "homomorphic", "bloom"]
SHAPES = [(100, False, 5), (200, True, 5), (200, True, 1), (128, False, 1), (37, False, 2), (512, False, 3)]


def one_record(name, length=100, *, bits=False, **settings):
    """A scheme, one person's samples and record, and some probes."""
    people, background = study(length, bits=bits)
    scheme = fitted(name, background, **settings)
    return scheme, people.enrolled[0], enroll(scheme, people.only(slice(1))), people.probes[:40]


@pytest.mark.parametrize(("length", "bits", "samples"), SHAPES)
@pytest.mark.parametrize("name", NEW)
def test_it_recognises_features_of_every_shape(name, length, bits, samples):
    if bits and Attributes.of(scheme_class(name)).real_features_only:
        return
    people, background = study(length, bits=bits, samples=samples, noise=0.15)
    scheme = fitted(name, background, **({"share": 0.9} if name == "fuzzy_vault" else {}))
    check_behaviour(name, scheme, background, people.owners[: len(background)], samples)
    assert score(scheme, people.only(slice(12))).eer < 0.05


@pytest.mark.parametrize("name", SCHEMES)
def test_it_describes_itself(name):
    assert scheme_class(name).title
    assert scheme_class(name).summary.endswith(".")


def test_issued_tokens_are_those_of_enrollment():
    people, background = study()
    scheme = fitted("biohash", background)
    assert np.array_equal(scheme.issue_tokens(people.rngs()), enroll(scheme, people)[TOKEN])


def test_a_remembered_key_belongs_to_its_scheme_settings_and_length():
    token = np.arange(4, dtype=np.uint32)
    for length, share in ((100, 0.5), (100, 0.25), (128, 0.25), (100, 0.5)):
        for name in ("biohash", "random_projection"):
            scheme = fitted(name, study(length)[1], share=share)
            assert np.array_equal(scheme.key(token)[0], scheme.draw(length, np.random.default_rng(token))[0])


def test_iom_gives_many_probes_the_codes_that_it_gives_each():
    scheme, _, record, probes = one_record("iom")
    key, probes = scheme.key(record[TOKEN][0]), np.vstack([probes, scheme.centre])  # at the centre, all tie
    assert np.array_equal(scheme.transform(key, probes), [scheme.transform(key, probe[None])[0] for probe in probes])


def test_bloom_filters_hold_the_permuted_words():
    scheme, samples, record, probes = one_record("bloom", 96)
    masks, order = key = scheme.key(record[TOKEN][0])
    words = (samples.mean(0) > scheme.centre)[order].reshape(6, 4, 4) @ [1, 2, 4, 8]
    assert [set(np.flatnonzero(block)) for block in record["template"][0]] == list(map(set, words ^ masks[:, None]))
    stored, presented = record["template"], scheme.transform(key, probes)
    plain = ((stored ^ presented).sum(-1) / (stored.sum(-1) + presented.sum(-1))).mean(-1)
    assert scheme.distance(record, probes)[0] == pytest.approx(plain)


@given(st.integers(1, 200), st.integers(0, 10**6))
def test_packed_bits_are_compared_as_plain_ones_are(length, seed):
    rows, columns = np.split(seeded(seed).random((5, length)) < 0.3, [2])
    assert hamming(rows, columns) == pytest.approx((rows[:, None] != columns).mean(-1))


@pytest.mark.parametrize("width", [0.5, 2, 4])
def test_mlp_hash_has_orthonormal_layers_and_recognises_as_dense_random_ones_do(width):
    class Dense(MlpHash):
        def draw(self, length, rng):
            units = round(self.width * length)
            first = orthonormal(max(length, units), max(length, units), rng)[:length, :units]
            return [first, orthonormal(units, units, rng), orthonormal(units, units, rng)]

        def sums(self, key, centred):
            return [((centred @ key[0]).clip(min=0) @ key[1]).clip(min=0) @ key[2]]

    people, background = study(64, 64, noise=0.9)
    ours, dense = (kind(width=width).fit(background) for kind in (MlpHash, Dense))
    for signs in ours.draw(64, seeded()):
        matrix = rotate(signs, np.eye(signs.shape[1]))
        assert matrix @ matrix.T == pytest.approx(np.eye(len(matrix)), abs=1e-5)
        assert rotate_back(signs, matrix) == pytest.approx(np.eye(len(matrix)), abs=1e-5)
    first, second = (Scores.pooled([score(each, people.in_system(n)) for n in range(8)]) for each in (ours, dense))
    assert first.eer == pytest.approx(second.eer, rel=0.15)
    assert first.impostor.std() == pytest.approx(second.impostor.std(), rel=0.05)


@pytest.mark.parametrize("scenario", ["normal", "stolen_token"])
@pytest.mark.parametrize("name", ["biohash", "bioconvolving", "bloom"])
def test_shared_keys_give_the_error_rates_of_a_key_for_each_person(name, scenario):
    people, background = study(64, 64, noise=0.9)
    scheme = fitted(name, background)
    shared = []
    own = []
    for system in map(people.in_system, range(8)):
        shared.append(score(scheme, system, scenario))
        # Nobody shares a key here, and each probe comes with the very token that its owner enrolled with.
        records = enroll(scheme, system)
        tokens = records[TOKEN][system.probe_owners] if scenario == "normal" else None
        own.append(replace(shared[-1], distance=scheme.distance(records, system.probes, tokens).ravel()))
    shared, own = Scores.pooled(shared), Scores.pooled(own)
    assert shared.eer == pytest.approx(own.eer, rel=0.15)
    assert shared.impostor.std() == pytest.approx(own.impostor.std(), rel=0.05)


def test_a_longer_code_starts_with_the_features_and_recognises_better():
    people, background = study(32, 32, noise=0.9)
    for name in ("bloom", "bioencoding", "hetero", "permutation"):
        short, long = (fitted(name, background, copies=copies) for copies in (1, 8))
        assert score(long, people).eer < 0.7 * score(short, people).eer
    centred = people.probes - long.centre
    assert long.code(people.probes)[:, :32] == pytest.approx(centred, abs=1e-6)
    assert long.decode(long.code(people.probes)) == pytest.approx(centred, abs=1e-6)


def test_ud_msd_has_equally_likely_levels_and_with_two_is_biohash():
    people, background = study(128, 128)
    templates = enroll(fitted("ud_msd", background), people)["template"]
    assert np.bincount(templates.ravel()) / templates.size == pytest.approx([0.25] * 4, abs=0.02)
    two, signs = (fitted("ud_msd", background, levels=2), fitted("biohash", background))
    assert score(two, people).distance == pytest.approx(score(signs, people).distance, abs=0.01)


def test_mrp_at_its_full_size_keeps_every_angle():
    scheme, samples, record, probes = one_record("mrp", share=1.0)
    wanted = np.linalg.norm(unit(probes - scheme.centre) - unit(samples.mean(0) - scheme.centre), axis=1)
    assert scheme.distance(record, probes)[0] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("length", [37, 128])
def test_every_vault_holds_a_set_of_the_same_size(length):
    people, background = study(length)
    scheme = fitted("fuzzy_vault", background)
    lopsided = people.probes + np.linspace(-1, 1, len(people.probes))[:, None]
    assert set(scheme.elements(lopsided).sum(1)) == {sum(length - cut * length // 4 for cut in (1, 2, 3))}
    assert (enroll(scheme, people)["template"][:, -1] == 1).all()


def test_a_sector_reaches_only_its_own_outputs():
    scheme, _, record, _ = one_record("random_projection", sectors=4)
    assert np.array_equal(scheme.key(record[TOKEN][0])[0] != 0, np.kron(np.eye(4), np.ones((25, 12))))


@pytest.mark.parametrize("bits", [False, True])
def test_permutation_combines_pairs_of_shifted_rows(bits):
    scheme, samples, record, _ = one_record("permutation", 96, bits=bits)
    first, second = scheme.key(record[TOKEN][0])
    rows = np.r_[first, second].reshape(8, 12)
    assert sorted(rows.ravel()) == list(range(96))
    assert all(np.array_equal(np.roll(row, -row.argmin()), row.min() + np.arange(12)) for row in rows)
    face = samples.mean(0) - scheme.centre
    wanted = (face[first] > 0) ^ (face[second] > 0) if bits else face[first] + face[second]
    assert np.array_equal(record["template"][0], wanted)


@pytest.mark.parametrize("pieces", [2, 3, 50])
def test_bioconvolving_convolves_the_pieces(pieces):
    scheme, samples, record, _ = one_record("bioconvolving", pieces=pieces)
    parts = np.split(samples.mean(0) - scheme.centre, scheme.key(record[TOKEN][0])[0])
    convolved = reduce(np.convolve, parts)
    assert record["template"][0] == pytest.approx(convolved / np.linalg.norm(convolved), abs=1e-6)


@pytest.mark.parametrize("length", [100, 37])
def test_a_filter_peaks_equally_on_its_samples_and_is_scored_by_its_sidelobes(length):
    scheme, samples, record, probes = one_record("filters", length)
    key, (stored,) = scheme.key(record[TOKEN][0]), record["template"]
    peaks = scheme.transform(key, samples) @ stored
    assert peaks == pytest.approx(np.full(5, peaks[0]))
    shifted = np.array([np.roll(stored, shift) for shift in range(length)])
    ratios = [(c[0] - c[1:].mean()) / c[1:].std() for c in scheme.transform(key, probes) @ shifted.T]
    assert 1 / np.tan(scheme.distance(record, probes)[0]) == pytest.approx(ratios)


@given(st.integers(2, 60), st.integers(0, 10**6))
def test_decoding_succeeds_exactly_up_to_half_the_checks(elements, seed):
    field, rng = field_above(elements), seeded(seed)
    secret = rng.integers(field.prime, size=rng.integers(1, elements + 1))
    wrong = rng.random(field.prime) < rng.random() / 2
    values = (field.evaluate(secret) + wrong * rng.integers(1, field.prime, field.prime)) % field.prime
    subsets = rng.random((20, field.prime)) < rng.random((20, 1)) * 1.2
    found = [np.array_equal(decoded, secret) for decoded in field.decode(values, subsets, len(secret))]
    assert found == list(subsets @ np.where(wrong, -1, 1) >= len(secret))


@pytest.mark.parametrize("share", [0.3, 0.6, 1.1])
def test_real_vaults_decide_as_the_simulation_does(share):
    people, background = study(64)
    scheme, few = fitted("fuzzy_vault", background, share=share), people.only(slice(6))
    real = scheme.distance(enroll(scheme, few), people.probes)
    assert 0 < real.mean() < 1
    assert np.array_equal(real, scheme.simulate(few.enrolled, people.probes, seeded()))


def test_a_vault_with_another_hash_stays_shut():
    scheme, samples, record, _ = one_record("fuzzy_vault")
    assert scheme.distance(record, samples.mean(0)[None]) == 0
    assert scheme.distance(record | {"hash": record["hash"] ^ 1}, samples.mean(0)[None]) == 1


@pytest.mark.parametrize("length", [100, 512])
def test_real_ciphertexts_give_exactly_the_simulated_scores(length):
    scheme, samples, record, probes = one_record("homomorphic", length)
    probes = np.vstack([probes[:8], 1000 * probes[8:12]])  # the long ones wrap round the modulus
    real = scheme.distance(from_bytes(to_bytes(record)), probes)
    assert np.array_equal(real, scheme.simulate(samples[None], probes, seeded()))
    assert real[0, :8] == pytest.approx(np.linalg.norm(probes[:8] - samples.mean(0), axis=1), abs=0.02)


def test_a_ciphertext_is_repeatable_and_needs_its_own_key():
    people, background = study()
    scheme, two = fitted("homomorphic", background), people.only(slice(2))
    records = enroll(scheme, two)
    assert np.array_equal(records["template"], enroll(scheme, two)["template"])
    assert np.mean(records["template"] == enroll(scheme, replace(two, seed=(1,)))["template"]) < 0.1
    swapped = records | {"secret_key": records["secret_key"][::-1]}
    assert not np.isclose(scheme.distance(swapped, two.probes[:3]), scheme.distance(records, two.probes[:3])).all()


def test_encryption_costs_no_accuracy_on_lfw():
    data = np.load(test_data("lfw-sface.npz"))
    vectors, owners = unit(data["embeddings"].astype(float)), np.unique(data["subjects"], return_inverse=True)[1]
    rows = [np.flatnonzero(owners == person) for person in np.flatnonzero(np.bincount(owners) > 4)]
    enrolled, probes = np.array([own[:2] for own in rows]), np.concatenate([own[2:7] for own in rows])
    people = replace(study()[0], vectors=vectors, owners=owners, enroll_rows=enrolled, probe_rows=probes)
    assert score(fitted("homomorphic", vectors), people).eer == pytest.approx(
        score(Unprotected(), people).eer, abs=5e-4
    )


def test_without_tenseal_the_message_says_why_or_how_to_get_it(monkeypatch):
    monkeypatch.setattr(homomorphic, "find_spec", lambda name: None)
    cure = "no build for Python 3.15" if sys.version_info >= (3, 15) else r"pip install .*\[homomorphic\]"
    with pytest.raises(FaceveilError, match=cure):
        enroll(homomorphic.Homomorphic(), study()[0])


def test_all_schemes_says_which_one_it_leaves_out(monkeypatch, capsys):
    monkeypatch.setattr(homomorphic, "find_spec", lambda name: None)
    monkeypatch.setattr("faceveil.benchmark.configuration.SCHEMES", ["biohash", "homomorphic"])
    evaluate(*synthetic(20), schemes="all", repeats=1, progress=False)
    assert capsys.readouterr().err.startswith("Left out: homomorphic needs TenSEAL")


@pytest.mark.parametrize(
    ("name", "size"),
    [("biohash", 16), ("iom", 150), ("hetero", 16 + 128 * 64), ("fuzzy_vault", 218 + 16 + 32), ("homomorphic", 89_000)],
)
def test_a_records_size_counts_bits_and_leaves_out_secrets(name, size):
    scheme, _, record, _ = one_record(name, 128)
    assert record_bytes(scheme, take(record, slice(1))) == size


@pytest.mark.parametrize(
    ("name", "settings", "length", "cause"),
    [
        ("permutation", {"rows": 5}, 100, "even number"),
        ("bioconvolving", {"pieces": 1}, 100, "at least 2 pieces"),
        ("bioconvolving", {"pieces": 51}, 100, "2 features for each"),
        ("random_projection", {"sectors": 101}, 100, "use fewer"),
        ("fuzzy_vault", {}, 2049, "at most 2048"),
        ("homomorphic", {}, 4096, "at most 4095"),
    ],
)
def test_impossible_sizes_are_refused(name, settings, length, cause):
    faces = seeded().standard_normal((4, length))
    with pytest.raises(FaceveilError, match=cause):
        scheme_class(name)(**settings).fit(faces).enroll(faces[None], [seeded()])
