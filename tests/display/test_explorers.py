import numpy as np
import pytest

import faceveil
from faceveil.display.explorers.size import SizeExplorer
from faceveil.display.explorers.threshold import ThresholdExplorer, View
from faceveil.display.units import percent

pytestmark = pytest.mark.xdist_group("explorers")


@pytest.fixture(scope="module")
def result(orl):
    options = {"shapes": [2, 4, 20], "repeats": 2, "attack_repeats": 1, "ga_generations": 1, "max_victims": 6}
    return faceveil.evaluate(orl, schemes=["gan_rp", "random_projection"], **options)


def test_every_operating_point_of_eer_csv_can_be_reached(result):
    explorer = ThresholdExplorer(result)
    for row in result.eer.to_dict("records"):
        explorer.features.value, explorer.split.value = row["features"], row["repeat"]
        explorer.scheme.value = row["scheme"], row["scenario"]
        explorer.size.value = explorer.sides.index(row["p"] or 0)
        explorer.go_to.value = "the threshold set beforehand"
        explorer.threshold.value -= 1
        explorer.threshold.value += 1
        assert explorer.go_to.value != "where the slider is"
        shown = (
            f"FMR <b>{percent(row['fmr'])}</b>, FNMR <b>{percent(row['fnmr'])}</b> in split {row['repeat'] + 1} of 2"
        )
        assert shown in explorer.numbers.value
        explorer.go_to.value = "FMR 1%"
        assert f"FNMR <b>{percent(row['fnmr_at_0.01'])}" in explorer.numbers.value


def test_the_threshold_starts_exactly_at_the_eer_and_redraws(result):
    explorer, scores = ThresholdExplorer(result), result.schemes[0].scores()
    threshold = View(result.schemes[0], "normal", 0).stops[explorer.threshold.value]
    assert np.mean(scores.rates(threshold)) == pytest.approx(scores.eer, abs=1e-12)
    before = explorer.picture.value
    explorer.threshold.value += 9
    assert explorer.picture.value != before
    assert explorer.go_to.value == "where the slider is"


@pytest.mark.parametrize("kind", [ThresholdExplorer, SizeExplorer])
def test_the_size_stays_when_the_features_change(result, kind):
    explorer = kind(result)
    explorer.features.value = "binary"
    assert explorer.size.description == "size 50×50"
    explorer.size.value = explorer.sides.index(10)
    explorer.features.value = "pca"
    assert explorer.size.description == "size 5×5"  # the nearest that these have


def test_faces_eer_and_forgeries_move_together_with_the_size(result):
    explorer, faces = SizeExplorer(result), set()
    for o, rows in result.eer.query("features == 'pca' and scheme == 'gan_rp'").groupby("o"):
        explorer.size.value = explorer.sides.index(100 // o)
        assert f"EER <b>{percent(rows.eer.mean())}" in explorer.numbers.value
        assert "forgeries accepted <b>100%" in explorer.numbers.value
        faces.add(explorer.picture.value.partition("image/png")[2])
    assert len(faces) >= 2


@pytest.mark.parametrize("kind", [ThresholdExplorer, SizeExplorer])
def test_a_failed_check_is_shown_in_place_of_the_numbers_and_the_picture(result, kind):
    def check():
        raise faceveil.FaceveilError("04 has <changed>")

    explorer = kind(result)
    explorer.check = check
    explorer.size.value = 0
    assert (explorer.numbers.value, explorer.picture.value) == ("<b>04 has &lt;changed&gt;</b>", "")
    explorer.check = lambda: None
    explorer.size.value = 1
    assert "25×25" in explorer.numbers.value
    assert explorer.picture.value
