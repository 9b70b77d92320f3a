import numpy as np
import pytest
from faceveil.benchmark.scores import score

from faceveil import FaceveilError
from faceveil.benchmark.calibration import calibrate
from faceveil.workbook.params import validated
from support import feature_split, load, settled, synthetic, write_npz


def test_the_intervals_hold_for_new_people(tmp_path):
    held = []
    for seed in range(6):
        found = calibrate(*synthetic(60, noise=1, seed=seed), validated({"fmr": 0.01}), scheme="gan_rp")
        assert (found.fitted_on, found.held_out) == (20, 40)
        assert found.rates.fmr < found.fmr_bound <= 0.01
        samples = load(write_npz(tmp_path / "new.npz", people=40, noise=1, seed=100 + seed))
        new = feature_split(samples, settled(samples, protocol="paper", seed=seed), "given").evaluation
        rates = score(found.system.scheme, new).rates(found.system.threshold)
        held.append(
            [
                low <= rate <= high
                for rate, (low, high) in zip(rates, (found.fmr_interval, found.fnmr_interval), strict=True)
            ]
        )
        assert ("conflicts with an FMR" in str(found)) == (found.rates.fnmr > 0.05)
    assert (np.mean(held, axis=0) >= 0.8).all()


@pytest.mark.parametrize(
    ("people", "values", "cause"),
    [
        (30, {"features": "pca"}, "find no face"),
        (12, {}, "needs 24 people"),
        (30, {"fmr": 1e-6}, "bound the FMR only by"),
    ],
)
def test_a_useless_store_is_refused_unless_asked_for(people, values, cause):
    with pytest.raises(FaceveilError, match=f"{cause}.*--allow-weak"):
        calibrate(*synthetic(people), validated(values), scheme="gan_rp")
    assert calibrate(*synthetic(people), validated(values), scheme="gan_rp", allow_weak=True).rates.fnmr < 0.2


def test_a_store_that_would_reject_nearly_everyone_is_refused():
    with pytest.raises(FaceveilError, match="would reject"):
        calibrate(*synthetic(150, noise=9), validated({}), scheme="gan_rp")
