import numpy as np
import pytest
import torch

from faceveil import FaceveilError
from faceveil.core.arrays import take
from faceveil.schemes.gan import check_device
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected
from support import plain_code


@pytest.mark.parametrize(("epochs", "rate"), [(50, 0.01), (60, 0.2)])
def test_batched_training_equals_the_notebooks_loop(pca, epochs, rate):
    people, plain, scheme = pca.evaluation.only(slice(3)), plain_code("03"), GanRp(epochs=epochs, learning_rate=rate)
    start = scheme.start(people.enrolled, people.rngs())
    outputs = scheme.generate(scheme.pretrain(people.enrolled, people.rngs()), people.probes)
    for person in range(3):
        generator = plain.network(take(start.generators, [person]), torch.nn.Tanh())
        discriminator = plain.network(take(start.discriminators, [person]), torch.nn.Sigmoid())
        plain.train(generator, discriminator, people.enrolled[person], start.keys[person], epochs, rate)
        assert generator(torch.tensor(people.probes).float()).detach() == pytest.approx(outputs[person], abs=1e-5)


@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])
def test_the_written_out_gradients_of_the_other_loss_are_autograds(pca, activation):
    person, plain = pca.evaluation.only(slice(1)), plain_code("03")
    scheme = GanRp(epochs=20, learning_rate=0.3, activation=activation, loss="non_saturating")
    start, samples = scheme.start(person.enrolled, person.rngs()), torch.tensor(person.enrolled[0]).float()
    generator = plain.network(start.generators, torch.nn.Tanh())
    judge = plain.network(start.discriminators, torch.nn.Sigmoid())
    generator[1] = judge[1] = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU, "sigmoid": torch.nn.Sigmoid}[activation]()
    for _ in range(20):
        plain.step(
            judge, -judge(torch.tensor(start.keys)).log().mean() - (1 - judge(generator(samples))).log().mean(), 0.3
        )
        plain.step(generator, -judge(generator(samples)).log().mean(), 0.3)
    outputs = scheme.generate(scheme.pretrain(person.enrolled, person.rngs()), person.enrolled[0])[0]
    assert generator(samples).detach() == pytest.approx(outputs, abs=1e-5)


@pytest.mark.parametrize("o", [1, 2, 4, 5, 10, 20, 25, 50, 100])
def test_the_fast_distance_equals_the_notebooks_templates(pca, o):
    person, probes = pca.evaluation.only(slice(1)), pca.evaluation.probes[:20]
    record = GanRp(o=o).enroll(person.enrolled, person.rngs())
    plain = plain_code("04", weights=record)
    expected = [
        np.linalg.norm(plain.template(probe, o) - plain.template(person.enrolled[0].mean(0), o)) for probe in probes
    ]
    assert GanRp(o=o).distance(record, probes)[0] == pytest.approx(expected, rel=1e-4, abs=1e-5)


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
