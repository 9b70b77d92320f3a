"""One tiny study, whose results are worked out by hand.

Four people lie on a line. Each enrolls from two samples, whose mean is their centre, and has three probes:

    person   centre   probes          distances from the centre   renewed centre, from the first two probes
    A        100      110  130  170   10  30  70                  120
    B        200      180  240  205   20  40   5                  210
    C        300      315  325  235   15  25  65                  320
    D        400      445  455  402   45  55   2                  450

That makes 12 genuine and 36 impostor comparisons. The nearest impostors are at 30 (170 from B), 35 (235 from B),
60 (240 from C), 70 (130 from B) and 75 (325 from D). The scheme doubles every distance, so that its thresholds cannot
be mistaken for those of the unprotected features.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import beta

import faceveil
from faceveil.core.cohort import Cohort
from faceveil.core.intervals import resampled_people
from faceveil.schemes import exposing
from faceveil.schemes.scoring import score

pytestmark = pytest.mark.xdist_group("by hand")

CENTRES = [100, 200, 300, 400]
PROBES = [[110, 130, 170], [180, 240, 205], [315, 325, 235], [445, 455, 402]]
LENGTH = 21


@dataclass(frozen=True)
class Doubled:
    """Stores the mean sample, and doubles the city-block distance from it."""

    exposes = exposing("template")
    fixed_threshold = None

    def fit(self, background):
        return self

    def enroll(self, samples, rngs):
        return {"template": samples.mean(1)}

    def distance(self, records, probes, tokens=None):
        return 2 * np.abs(records["template"][:, None] - probes).sum(-1)


def misread(scheme, records, knowledge, rng):
    """Estimate A at 100, B at 275, C at 240 and D at 370."""
    estimates = records["template"].copy()
    estimates[:, 0] = np.interp(estimates[:, 0], CENTRES, [100, 275, 240, 370])
    return estimates


def gap(scheme, first, second):
    return np.abs(first["template"][:, :1] - second["template"][:, 0])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    # Each background person lies 20 along an axis of their own, and each of their samples 1 along another. However they
    # are divided, every impostor among them is at 2 * (20 + 1 + 20 + 1) = 84.
    axes = np.eye(LENGTH)
    background = tmp_path_factory.mktemp("by-hand") / "background.npz"
    np.savez(background, embeddings=20 * np.repeat(axes[1:5], 4, 0) + axes[5:], subjects=np.repeat(list("wxyz"), 4))

    places = [[centre - 8, centre + 8, *probes] for centre, probes in zip(CENTRES, PROBES, strict=True)]
    return faceveil.evaluate(
        np.outer(places, axes[0]),
        np.repeat(list("ABCD"), 5),
        roles=["enroll", "enroll", "probe", "probe", "probe"] * 4,
        background=background,
        scale_features=False,
        schemes=[Doubled()],
        attacks=[faceveil.Attack("misread", "database", misread), faceveil.Linker("gap", "database", gap)],
        fmr=0.1,
        progress=False,
    )


def row_of(table, query):
    (row,) = table.query(query).to_dict("records")
    return row


def test_eer_csv(result):
    row = row_of(result.eer, "scheme == 'Doubled'")
    assert (row["genuines"], row["impostors"], row["sampled"]) == (12, 36, False)
    assert row["eer"] == pytest.approx(1 / 12)  # at 65, three impostors are accepted and one owner is rejected
    assert row["threshold"] == np.nextafter(84, 0)  # which is just below 42 on the line
    assert row["fmr"] == pytest.approx(2 / 36)  # 30 and 35
    assert row["fnmr"] == pytest.approx(4 / 12)  # 45, 55, 65 and 70
    assert np.isnan(row["fnmr_at_0.01"])  # 36 impostors cannot show 1%
    assert (row["target_fmr"], row["record_bytes"]) == (0.1, 4 * LENGTH)


def test_the_curve_and_its_figure(result):
    (line,) = (line for line in result.figure("det").axes[0].lines if line.get_linestyle() == "-")
    fmr, fnmr = line.get_data()
    # With one false match the threshold stays below 35, with two below 60, and with three below 70.
    for false_matches, rejected in ((1, 5), (2, 2), (3, 1)):
        within = (false_matches / 36 <= fmr) & (fmr < (false_matches + 1) / 36)
        assert within.any()
        assert fnmr[within] == pytest.approx(rejected / 12)
    assert np.isnan(fnmr[fmr < 1 / 36]).all()


def beta_quantile(mean, variance, level):
    trials = mean * (1 - mean) / variance - 1
    return beta.ppf(level, mean * trials, (1 - mean) * trials)


def test_the_intervals_and_their_table(result):
    row = row_of(result.table("main").frame, "scheme == 'Doubled'")
    assert (row["EER"], row["FMR"], row["FNMR"]) == pytest.approx((1 / 12, 2 / 36, 4 / 12))
    # How often each evaluated person is in each draw of all eight people
    a, b, c, d = resampled_people(8, seed=0)[:, :4].astype(float).T
    drawn = a + b + c + d

    # A and C are rejected once and D twice. One more person might have 0.4 of their three probes rejected.
    variance = np.var((a + c + 2 * d)[drawn > 0] / (3 * drawn[drawn > 0]))
    unseen = 0.4 * 3 / 12
    assert row["FNMR low"] == pytest.approx(beta_quantile(4 / 12, variance, 0.025))
    assert row["FNMR high"] == pytest.approx(beta_quantile(4 / 12 + unseen, variance + unseen**2, 0.975))

    # B's record accepts one probe of A's and one of C's. One more pair of look-alikes would match both ways round.
    pairs = drawn**2 - (a**2 + b**2 + c**2 + d**2)
    variance = np.var((b * (a + c))[pairs > 0] / (3 * pairs[pairs > 0]))
    unseen = 2 * 0.4 * 3 / 36
    assert row["FMR low"] == pytest.approx(beta_quantile(2 / 36, variance, 0.025))
    assert row["FMR high"] == pytest.approx(beta_quantile(2 / 36 + unseen, variance + unseen**2, 0.975))


def test_identification_csv(result):
    row = row_of(result.identification, "scheme == 'Doubled'")
    assert (row["rank1"], row["rank2"]) == pytest.approx((10 / 12, 1))  # 170 and 235 are nearest to B


@pytest.mark.parametrize(
    ("target", "accepted"),
    [
        ("stolen", 3 / 4),  # the estimates are 0, 75, 60 and 30 from the centres
        ("renewed", 2 / 4),  # and 20, 65, 80 and 80 from the renewed centres
        ("unprotected", 3 / 4),
    ],
)
def test_forgeries_in_security_csv(result, target, accepted):
    rows = result.security.query("attack == 'misread' and metric == 'attack_success'")
    assert set(rows.threat) == {"database", "full_disclosure"}
    row = row_of(rows, f"threat == 'database' and target == '{target}'")
    assert row["value"] == accepted
    assert row["standard_error"] == pytest.approx(np.sqrt(accepted * (1 - accepted) / 4))
    # An FMR of 10% allows three false matches, so a forgery must lie below 70.
    assert (row["fmr"], row["achieved_fmr"], row["fnmr"]) == pytest.approx((0.1, 3 / 36, 1 / 12))
    assert (row["victims"], row["left_out"], row["chance"]) == (4, 0, 0)  # a background face is over 100 away


def test_face_recovery_in_security_csv(result):
    # The background's mean is 5 along four axes and 1/16 along sixteen, so its squared length is 100 + 1/16.
    squared = 100 + 1 / 16
    estimates, centres = np.array([100, 275, 240, 370]), np.array(CENTRES)
    cosines = (estimates * centres + squared) / np.sqrt((estimates**2 + squared) * (centres**2 + squared))
    row = row_of(result.security, "attack == 'misread' and threat == 'database' and metric == 'inversion_cosine'")
    assert row["value"] == pytest.approx(np.median(cosines), abs=1e-9)


def test_linkability_in_security_csv(result):
    # Mated records are 20, 10, 20 and 50 apart. Two bins meet at 180, and six of the twelve other pairs lie below that.
    found = result.security.query("attack == 'gap' and threat == 'database'").set_index("metric").value
    assert found["linkability"] == pytest.approx((1 - 1 / 2) / (1 + 1 / 2))
    assert found["maximal_linkability"] == pytest.approx(np.log2(1 + 1 / 2))
    assert found["linkage_eer"] == 0


def test_an_enrolled_sample_is_never_a_genuine_probe():
    vectors = np.array([[0.0], [3], [10], [14]])
    people = Cohort(vectors, np.array([0, 0, 1, 1]), enroll_rows=np.array([[0], [2]]), probe_rows=np.arange(4))
    scores = score(Doubled(), people)
    assert scores.genuine.tolist() == [6, 8]
    assert scores.impostor.tolist() == [20, 28, 20, 14]
