from dataclasses import replace

import numpy as np
import pytest
from faceveil.benchmark.scores import NORMAL, STOLEN_TOKEN, enroll, score

from faceveil import FaceveilError
from faceveil.core.arrays import from_bytes, take, to_bytes
from faceveil.schemes import SCHEMES, THREATS, make_scheme

SMALL = {"lock": {"subset_size": 3, "directions": 64, "subsets": 2000, "budget": 2000}, "ironmask": {"alpha": 2}}


@pytest.fixture(params=SCHEMES)
def scheme(request, pca):
    return make_scheme(request.param, SMALL.get(request.param, {})).fit(pca.fitting_vectors)


def test_it_tells_its_owner_from_others_by_the_face_alone(scheme, pca):
    scores = score(scheme, pca.evaluation.only(slice(12)), STOLEN_TOKEN)
    assert scores.eer < (0.33 if scheme.fixed_threshold is None else 0.48)


def test_a_record_is_plain_arrays_and_independent_of_its_batch(scheme, pca):
    people = pca.evaluation.only(slice(3))
    together, alone = enroll(scheme, people), from_bytes(to_bytes(enroll(scheme, people.only(slice(2, 3)))))
    assert scheme.distance(alone, people.probes) == pytest.approx(
        scheme.distance(together, people.probes)[2:], abs=1e-5
    )


def test_fresh_randomness_gives_another_template(scheme, pca):
    person = pca.evaluation.only(slice(1))
    first, second = enroll(scheme, person), enroll(scheme, replace(person, seed=("again",)))
    assert not np.array_equal(first["template"], second["template"])


def test_each_threat_sees_more_and_the_last_sees_everything(scheme, pca):
    seen = [set(scheme.exposes[threat]) for threat in THREATS]
    record = take(enroll(scheme, pca.evaluation.only(slice(1))), slice(1))
    assert seen[0] <= seen[1] == record.keys() - {"token"} <= record.keys() <= seen[2]


@pytest.mark.parametrize("name", ["biohash", "random_projection", "iom", "mlp_hash"])
def test_a_token_of_ones_own_helps_only_against_impostors(name, pca):
    scheme, people = make_scheme(name, {}).fit(pca.fitting_vectors), pca.evaluation.only(slice(12))
    normal, stolen = (score(scheme, people, scenario) for scenario in (NORMAL, STOLEN_TOKEN))
    assert normal.genuine == pytest.approx(stolen.genuine)
    assert np.quantile(normal.impostor, 0.02) > np.quantile(stolen.impostor, 0.02)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("biohsh", {}, "did you mean 'biohash'"),
        ("iom", {"n": 3}, "unknown iom setting 'n'"),
        ("iom", {"m": -3}, "m cannot be -3"),
        ("nowhere:Mine", {}, "cannot be loaded"),
        ("pathlib:Path", {}, "must be a dataclass"),
    ],
)
def test_a_bad_name_or_setting_is_refused(name, settings, cause):
    with pytest.raises(FaceveilError, match=cause):
        make_scheme(name, settings)
