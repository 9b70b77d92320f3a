import numpy as np
import pytest
from sklearn.decomposition import PCA

from faceveil import FaceveilError
from faceveil.benchmark.design import settle
from faceveil.core.arrays import flat, from_bytes, seeded, to_bytes, unit
from faceveil.core.params import validated
from faceveil.data import samples_from_arrays
from faceveil.features.binary import evolve_code, fitness, same_person
from faceveil.features.extractor import Extractor
from faceveil.features.pca import fit_eigenfaces
from support import plain_code, synthetic


def test_the_plain_arrays_do_what_scikit_learn_does_also_after_saving(orl):
    seen, new = orl.values[:100], orl.values[100:110]
    extractor = fit_eigenfaces(seen, 10).extractor(whitening=0)
    expected = unit(PCA(10, svd_solver="full").fit(flat(seen)).transform(flat(new)))
    assert Extractor.from_arrays(from_bytes(to_bytes(extractor.arrays())))(new) == pytest.approx(expected, abs=1e-3)


def test_evolution_raises_fitness_and_keeps_the_bits_diverse(orl):
    inputs, people = orl.values[::2], orl.people[::2]
    evolution = evolve_code(fit_eigenfaces(inputs, 60), inputs, people, bits=64, generations=8, rng=seeded(0))
    best, bits = evolution.fitness.max(1), evolution.extractor(orl.values)
    assert (np.diff(best) >= 0).all()
    assert best[-1] > best[0]
    assert len(np.unique(bits)) == 2
    assert np.abs(np.corrcoef(bits.T) - np.eye(64)).max() < 0.9


def test_fitness_is_the_notebooks():
    (points, people), code = synthetic(6, 4, 16), seeded(0).standard_normal((32, 16))
    assert fitness(code, points, same_person(people)) == pytest.approx(plain_code("02").fitness(code, points, people))


def test_components_that_few_samples_cannot_give_are_zero(orl):
    vectors = fit_eigenfaces(orl.values[:8], 20).extractor(whitening=0.25)(orl.values[8:12])
    assert vectors.shape == (4, 20)
    assert vectors[:, :7].all() and not vectors[:, 7:].any()


def test_the_pca_size_adapts_unless_it_is_given():
    samples, params = samples_from_arrays(*synthetic(8, 6)), validated({"features": "pca"})
    assert settle(samples, params).pca_size == 20
    with pytest.raises(FaceveilError, match="use 23 or fewer"):
        settle(samples, params.updated(pca_size=100))


def test_a_misspelt_feature_type_is_refused(orl):
    with pytest.raises(FaceveilError, match="did you mean 'sface'"):
        settle(orl, validated({"features": "sfaec"}))
