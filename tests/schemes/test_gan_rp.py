import numpy as np
import pytest
import torch
from faceveil.benchmark.scores import score

from faceveil import FaceveilError
from faceveil.core.arrays import take
from faceveil.schemes.gan import check_device
from faceveil.schemes.gan_rp import GanRp, shapes_of
from faceveil.schemes.unprotected import Unprotected
from schemes import plain_gan


@pytest.mark.parametrize(("epochs", "rate"), [(50, 0.01), (60, 0.2)])
def test_batched_training_and_the_fast_distance_equal_the_plain_algorithm(pca, epochs, rate):
    people = pca.evaluation.only(slice(4))
    start = GanRp().start(people.enrolled, people.rngs())
    plain = [plain_gan.train(people.enrolled, start, person, epochs, rate) for person in range(4)]
    for o in shapes_of(100):
        scheme = GanRp(o=o, epochs=epochs, learning_rate=rate)
        expected = [plain_gan.distances(*pair, people.probes, o) for pair in zip(plain, people.enrolled, strict=True)]
        found = scheme.distance(scheme.enroll(people.enrolled, people.rngs()), people.probes)
        assert found == pytest.approx(np.array(expected), rel=1e-4, abs=1e-5)


def test_enrolling_alone_equals_enrolling_in_a_batch(binary):
    people, scheme = binary.evaluation, GanRp()
    together, alone = scheme.enroll(people.enrolled, people.rngs()), people.only(slice(7, 8))
    for name, field in scheme.enroll(alone.enrolled, alone.rngs()).items():
        assert field == pytest.approx(together[name][7:8], abs=1e-6)


def test_the_key_is_a_shuffled_sample_and_is_not_stored(pca):
    people = pca.evaluation.only(slice(1))
    (key,) = GanRp().keys(people.enrolled, people.rngs())
    assert sum(np.array_equal(np.sort(key), np.sort(sample)) for sample in people.enrolled[0]) == 1
    assert not any(np.array_equal(key, sample) for sample in people.enrolled[0])
    assert GanRp().enroll(people.enrolled, people.rngs()).keys() == {"w1", "b1", "w2", "b2", "template"}


def test_an_exact_match_is_at_distance_zero_in_numpy_and_torch(binary):
    people, scheme = binary.evaluation.only(slice(1)), GanRp()
    record, mean = scheme.enroll(people.enrolled, people.rngs()), people.enrolled.mean(1)
    assert 0 <= scheme.distance(take(record, slice(1)), mean)[0, 0] < 1e-6
    tensors = {name: torch.tensor(field).double() for name, field in record.items()}
    assert abs(scheme.squared_distance(tensors, torch.tensor(mean)).item()) < 1e-12


def test_protection_costs_little_at_the_papers_shapes(pca, binary):
    for split, o in ((pca, 2), (binary, 1)):
        assert score(GanRp(o=o), split.evaluation).eer < score(Unprotected(), split.evaluation).eer + 0.02 < 0.08


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(FaceveilError, match="cuda:99 is not available"):
        check_device("cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_trains_the_same_generators(pca):
    people = pca.evaluation
    cpu, gpu = (GanRp(device=device).enroll(people.enrolled, people.rngs()) for device in ("cpu", "cuda"))
    assert gpu["template"] == pytest.approx(cpu["template"], abs=1e-4)
