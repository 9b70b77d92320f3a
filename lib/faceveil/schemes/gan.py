"""One small GAN for each person, keyed by a permuted sample. All people train at once, as batched products."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from faceveil.core.arrays import Array, Arrays, blocks, concatenate, euclidean, stack, take
from faceveil.core.errors import FaceveilError

Tensor = Any  # a NumPy array or a torch tensor: the same source runs on both
WEIGHTS = ("w1", "b1", "w2", "b2")
CACHE_BYTES = 2 * 2**20


def _tanh(x: Tensor) -> Tensor:
    # Without AVX-512, NumPy's own tanh takes three times as long as this, and nearly half of all scoring.
    return 2 * expit(2 * x) - 1 if isinstance(x, np.ndarray) else x.tanh()


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": _tanh,
    "relu": lambda x: x.clip(min=0),
    "sigmoid": lambda x: (_tanh(x / 2) + 1) / 2,
}


class Start(NamedTuple):
    """Everything random in the enrollment of some people."""

    keys: Array
    generators: Arrays
    discriminators: Arrays


class Trained(NamedTuple):
    generators: Arrays
    losses: Array  # people x epochs x (discriminator, generator)


@dataclass(frozen=True)
class Gan:
    fixed_threshold: ClassVar[None] = None

    hidden: int = 16
    epochs: int = 50
    learning_rate: float = 0.01
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    output: Literal["of_mean", "mean_of_outputs"] = "of_mean"
    device: str = "cpu"

    def fit(self, background: Array) -> Self:
        return self

    def start(self, samples: Array, rngs: Sequence[Generator]) -> Start:
        length = samples.shape[-1]
        keys = [rng.permutation(rng.choice(own)) for own, rng in zip(samples, rngs, strict=True)]
        generators = stack([_initial_weights(length, self.hidden, length, rng) for rng in rngs])
        discriminators = stack([_initial_weights(length, self.hidden, 1, rng) for rng in rngs])
        return Start(np.array(keys, np.float32), generators, discriminators)

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        """What enrollment with these generators discards."""
        return self.start(samples, rngs).keys

    def train(self, samples: Array, rngs: Sequence[Generator]) -> Trained:
        parts = blocks(len(samples), samples.shape[-1] * self.hidden * 4, CACHE_BYTES)
        trained = [self.train_from(samples[part], self.start(samples[part], rngs[part])) for part in parts]
        generators, losses = zip(*trained, strict=True)
        return Trained(concatenate(generators), np.concatenate(losses))

    def train_from(self, samples: Array, start: Start) -> Trained:
        """In each epoch the discriminator, then the generator, takes one step of plain gradient descent."""
        import torch
        from torch.nn.functional import softplus

        def tensor(array: Array) -> torch.Tensor:
            return torch.tensor(array, dtype=torch.float32, device=self.device)

        def step(network: Mapping[str, torch.Tensor], loss: torch.Tensor) -> None:
            # People share no weights, so the gradient of the sum is each person's own.
            weights = list(network.values())
            gradients = torch.autograd.grad(loss.sum(), weights)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.sub_(gradient, alpha=self.learning_rate)

        generator, discriminator = (
            {name: tensor(weight).requires_grad_() for name, weight in network.items()} for network in start[1:]
        )
        inputs, keys = tensor(samples), tensor(start.keys)[:, None]
        losses = tensor(np.zeros((len(samples), self.epochs, 2)))
        for epoch in range(self.epochs):
            fakes = self.generate(generator, inputs)
            logits = self._layers(discriminator, torch.cat([keys, fakes.detach()], 1))[..., 0]
            judging = softplus(-logits[:, 0]) + softplus(logits[:, 1:]).mean(1)
            step(discriminator, judging)
            fooling = softplus(-self._layers(discriminator, fakes)).mean((1, 2))
            step(generator, fooling)
            losses[:, epoch] = torch.stack([judging, fooling], 1).detach()
        if not losses.isfinite().all():
            raise FaceveilError(f"GAN training diverged at gan_learning_rate {self.learning_rate}: lower it")
        generators = {name: weight.detach().cpu().numpy() for name, weight in generator.items()}
        return Trained(generators, losses.cpu().numpy())

    def generate(self, generators: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
        """People x inputs x features, for inputs that all people share or a batch for each."""
        return _tanh(self._layers(generators, inputs))

    def enrolled_output(self, generators: Arrays, samples: Array) -> Array:
        inputs = samples.mean(1, keepdims=True) if self.output == "of_mean" else samples
        return self.generate(generators, inputs).mean(1)

    def squared_distance(self, records: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        raise NotImplementedError

    def distance(self, records: Arrays, probes: Array, tokens: Array | None = None) -> Array:
        """Every probe, an impostor's too, goes through the generator of the claimed identity."""
        probes = probes.astype(float)  # in float32 the near-exact matches of a forgery drown in rounding
        parts = blocks(len(records["template"]), probes.nbytes * 4, CACHE_BYTES)
        squared = [self.squared_distance(take(records, part), probes) for part in parts]
        return np.sqrt(np.concatenate(squared).clip(min=0))

    def compare(self, stored: Array, presented: Array) -> Array:
        return euclidean(stored, presented)

    def _layers(self, weights: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
        hidden = ACTIVATIONS[self.activation](inputs @ weights["w1"] + weights["b1"])
        return hidden @ weights["w2"] + weights["b2"]


def check_device(device: str) -> None:
    if device != "cpu":
        import torch

        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise FaceveilError(f"device {device} is not available: install a CUDA build of torch, or use device cpu")


def _initial_weights(inputs: int, hidden: int, outputs: int, rng: Generator) -> Arrays:
    """Uniform within 1 / sqrt(fan-in), as in torch.nn.Linear."""

    def uniform(fan_in: int, *shape: int) -> Array:
        return (rng.random(shape, np.float32) * 2 - 1) / fan_in**0.5

    return {
        "w1": uniform(inputs, inputs, hidden),
        "b1": uniform(inputs, 1, hidden),
        "w2": uniform(hidden, hidden, outputs),
        "b2": uniform(hidden, 1, outputs),
    }
