import pytest
from faceveil.display.widgets import Explorer

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import measure
from faceveil.display.tables import percent


@pytest.fixture(scope="module")
def results(pca, binary, params):
    shapes = [("pca", pca, 2, 50), ("pca", pca, 20, 5), ("binary", binary, 1, 200)]
    return [measure(Configuration(features, "gan_rp", o, p), [split], params) for features, split, o, p in shapes]


def test_every_control_shows_the_true_rates_and_redraws(results):
    explorer, pictures = Explorer(results), set()
    for result in results:
        explorer.features.value = result.configuration.features
        explorer.size.value = size = result.configuration.label.split()[1]
        for threshold in (result.scores().threshold(0.01), result.scores().threshold(0.2)):
            explorer.threshold.value = threshold
            rates = result.scores().rates(threshold)
            for text in (f"FMR <b>{percent(rates.fmr)}", f"FNMR <b>{percent(rates.fnmr)}", size):
                assert text in explorer.numbers.value
            pictures.add(explorer.picture.value)
    assert len(pictures) == 6
