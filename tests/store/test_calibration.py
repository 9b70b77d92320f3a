from dataclasses import replace

import numpy as np
import pytest

from faceveil import FaceveilError
from faceveil.benchmark.calibration import Group, Wishes, calibrate
from faceveil.core.arrays import seeded, unit
from faceveil.core.params import Params
from faceveil.core.protocols import rows_by_person
from faceveil.data import load_samples
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.lock import Lock
from faceveil.schemes.scoring import score
from faceveil.schemes.whitened import WhitenedCosine
from faceveil.store.known_models import load_whitening
from faceveil.store.preset import load_preset
from support import synthetic, test_data

GIVEN = Wishes(Params(features="given"))
LENIENT = Wishes(Params(features="given", fmr=0.01))
QUICK_LOCK = Lock(codes=96, subsets=2048, budget=4096)


def rates_of(scheme, threshold, vectors, people, rows=None, refused=None):
    rows = rows or rows_by_person(people)
    group = Group(unit(vectors.astype(float)), people, rows, 5, probes_each=10, refused=refused)
    return group.with_refusals(score(scheme, group.cohort("new people"))).rates(threshold)


def holds(measured, rates):
    return [measured.fmr.low <= rates.fmr <= measured.fmr.high, measured.fnmr.low <= rates.fnmr <= measured.fnmr.high]


@pytest.mark.parametrize("scheme", [WhitenedCosine(), pytest.param(QUICK_LOCK, marks=pytest.mark.slow), GanRp()])
def test_the_promise_holds_for_new_people(scheme):
    held = []
    for seed in range(4):
        found = calibrate(*synthetic(60, noise=1, seed=seed), scheme, LENIENT)
        assert [row.where[:2] for row in found.measured] == ["40", "20"]
        assert found.measured[0].fmr.value < found.fmr_bound < 0.02
        held += holds(
            found.measured[0], rates_of(found.scheme, found.threshold, *synthetic(40, noise=1, seed=100 + seed))
        )
    assert sum(held) >= 7


@pytest.mark.slow
def test_the_people_whom_a_lock_was_fitted_on_are_recognised_too():
    samples = load_samples(test_data("lfw-arcface.npz"))
    found = calibrate(samples.values[:1000], samples.people[:1000], Lock(), GIVEN)
    rows = rows_by_person(samples.people)
    for people in (rows[:100], rows[100:]):
        assert rates_of(found.scheme, found.threshold, samples.values, samples.people, people).fnmr < 0.06


def test_with_a_ready_whitening_nobody_is_spent_on_fitting():
    fitted = Lock().fit(synthetic(500, 1, seed=9)[0].astype(float))
    whitening = {"centre": fitted.centre, "whitening": fitted.whitening}
    found = calibrate(*synthetic(30), WhitenedCosine(), replace(GIVEN, whitening=whitening))
    assert [row.where[:2] for row in found.measured] == ["30"]
    assert found.scheme.whitening is fitted.whitening


def test_a_refused_probe_counts_as_rejected_and_a_refused_enrollment_photo_is_taken_again():
    vectors, people = synthetic(30, noise=0.05)
    cosine = WhitenedCosine(centre=np.zeros(64), whitening=np.eye(64))
    group = Group(vectors, people, rows_by_person(people), 5)
    assert group.evidence(cosine, "test", probes=1).scores.rates(0.1).fnmr == 0
    # Each person enrolls from photos 1 to 5, and of their probes 6 to 9 the last is refused.
    group = replace(group, refused=np.isin(np.arange(300) % 10, (0, 9)))
    assert group.evidence(cosine, "test", probes=1).scores.rates(0.1).fnmr == 1 / 4


def test_a_calibrations_promise_counts_refused_probes():
    vectors, people = synthetic(30, noise=0.05)
    ready = replace(LENIENT, whitening={"centre": np.zeros(64), "whitening": np.eye(64)})
    assert calibrate(vectors, people, WhitenedCosine(), ready).measured[0].fnmr.value == 0
    # The last of ten photos is one of five probes in order. After a shuffle it is a probe less often.
    found = calibrate(vectors, people, WhitenedCosine(), replace(ready, refused=np.arange(300) % 10 == 9))
    assert 1 / 10 < found.measured[0].fnmr.value < 1 / 5


@pytest.mark.parametrize(
    ("data", "wishes", "cause"),
    [
        (synthetic(30), Wishes(Params(features="pca", pca_size=40)), "find no face"),
        (synthetic(12), GIVEN, "needs 24 people"),
        (synthetic(150, noise=9), GIVEN, "would reject"),
    ],
)
def test_a_useless_store_is_refused_unless_asked_for(data, wishes, cause):
    with pytest.raises(FaceveilError, match=f"{cause}.*--allow-weak"):
        calibrate(*data, WhitenedCosine(), wishes)
    assert calibrate(*data, WhitenedCosine(), replace(wishes, allow_weak=True)).measured[0].fmr.value < 0.01


def test_people_under_two_names_are_not_calibrated_away():
    vectors, people = synthetic(15, 20, noise=0.01)
    ready = {"centre": np.zeros(64), "whitening": np.eye(64)}
    with pytest.raises(FaceveilError, match="under two names"):
        calibrate(vectors, 2 * people + np.arange(300) % 2, QUICK_LOCK, replace(GIVEN, whitening=ready))


@pytest.fixture(scope="module")
def lfw():
    samples = load_samples(test_data("lfw-sface.npz"))
    people = [rows for rows in rows_by_person(samples.people) if len(rows) > 5]
    return samples.values, samples.people, [people[index] for index in seeded("people").permutation(len(people))]


@pytest.mark.slow
def test_the_default_preset_keeps_its_promise_on_lfw_under_another_salt(lfw):
    preset = load_preset()
    for refused, highest_fnmr in ((None, 0.04), (preset.system.gate.refuses(lfw[0]), 0.05)):
        rates = rates_of(preset.system.scheme, preset.system.threshold, *lfw, refused=refused)
        assert holds(preset.measured[2], rates) == [True, True]
        assert rates.fnmr <= highest_fnmr
        assert rates.fmr <= 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("known_model", [False, True])
def test_what_100_people_of_lfw_promise_holds_for_100_others(lfw, known_model):
    vectors, owners, people = lfw
    rows = np.concatenate([own[:10] for own in people[:100]])
    found = calibrate(
        vectors[rows], owners[rows], Lock(), replace(GIVEN, whitening=load_whitening("sface") if known_model else {})
    )
    rates = rates_of(found.scheme, found.threshold, vectors, owners, people[100:200])
    assert holds(found.measured[0], rates) == [True, True]
    assert rates.fmr <= GIVEN.params.fmr
