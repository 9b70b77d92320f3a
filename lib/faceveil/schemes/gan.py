"""One small GAN for each person, keyed by a permuted sample. All people train at once, as batched products."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from faceveil.core.arrays import Array, Arrays, blocks, concatenate, euclidean, stack, take
from faceveil.core.errors import FaceveilError, unknown

type Tensor = Any  # a NumPy array or a torch tensor: the same source runs on both
WEIGHTS = ("w1", "b1", "w2", "b2")
CACHE_BYTES = 2 * 2**20


def _tanh(x: Tensor) -> Tensor:
    return np.tanh(x) if isinstance(x, np.ndarray) else x.tanh()


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": _tanh,
    "relu": lambda x: x.clip(min=0),
    "sigmoid": lambda x: (_tanh(x / 2) + 1) / 2,
}
SLOPES: dict[str, Callable[[Tensor], Tensor]] = {  # of each activation, from its output
    "tanh": lambda y: 1 - y * y,
    "relu": lambda y: y > 0,
    "sigmoid": lambda y: y * (1 - y),
}
WORDS = {"activation": ACTIVATIONS, "output": ("of_mean", "mean_of_outputs"), "loss": ("minimax", "non_saturating")}


class Start(NamedTuple):
    """Everything random in the enrollment of some people."""

    keys: Array
    generators: Arrays
    discriminators: Arrays


class Trained(NamedTuple):
    generators: Arrays
    beliefs: Array  # people x epochs x (the key, then each fake): how likely the discriminator thinks it real


@dataclass(frozen=True)
class Gan:
    fixed_threshold: ClassVar[None] = None
    takes_gan_parameters: ClassVar[bool] = True

    hidden: int = 16
    epochs: int = 50
    learning_rate: float = 0.01
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    output: Literal["of_mean", "mean_of_outputs"] = "of_mean"
    loss: Literal["minimax", "non_saturating"] = "minimax"  # the first is the paper's Eq. (1)
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, allowed in WORDS.items():
            if getattr(self, name) not in allowed:
                raise unknown(f"GAN {name}", str(getattr(self, name)), allowed)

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
        generators, beliefs = zip(*trained, strict=True)
        return Trained(concatenate(generators), np.concatenate(beliefs))

    def train_from(self, samples: Array, start: Start) -> Trained:
        """In each epoch the discriminator, then the generator, takes one step of plain gradient descent.

        Notebook 03 has the same in torch.nn. Here the gradients are written out, since on networks this small autograd
        takes longer than the arithmetic.
        """
        import torch

        def tensor(array: Array) -> torch.Tensor:
            return torch.tensor(array, dtype=torch.float32, device=self.device)

        def forward(network: Mapping[str, Tensor], inputs: Tensor) -> tuple[Tensor, Tensor]:
            hidden = ACTIVATIONS[self.activation](network["b1"].baddbmm(inputs, network["w1"]))
            return hidden, network["b2"].baddbmm(hidden, network["w2"])

        def backward(network: Mapping[str, Tensor], hidden: Tensor, gradient: Tensor) -> Tensor:
            """From the loss's gradient at the outputs to that at the hidden sums."""
            return gradient.bmm(network["w2"].mT) * SLOPES[self.activation](hidden)

        def descend(network: Mapping[str, Tensor], inputs: Tensor, hidden: Tensor, gradient: Tensor) -> None:
            for layer, below, above in (("1", inputs, backward(network, hidden, gradient)), ("2", hidden, gradient)):
                network["w" + layer].baddbmm_(below.mT, above, alpha=-self.learning_rate)
                network["b" + layer].sub_(above.sum(1, keepdim=True), alpha=self.learning_rate)

        generator = {name: tensor(weight) for name, weight in start.generators.items()}
        discriminator = {name: tensor(weight) for name, weight in start.discriminators.items()}
        inputs, keys, count = tensor(samples), tensor(start.keys)[:, None], samples.shape[1]
        is_key = tensor(np.eye(count + 1, 1))
        shares = is_key + (1 - is_key) / count  # the key weighs as much as all the fakes together
        logits = tensor(np.zeros((len(samples), self.epochs, count + 1)))
        for epoch in range(self.epochs):
            inside, sums = forward(generator, inputs)
            fakes = sums.tanh()

            shown = torch.cat([keys, fakes], 1)
            hidden, judged = forward(discriminator, shown)
            logits[:, epoch] = judged[..., 0]
            descend(discriminator, shown, hidden, (judged.sigmoid() - is_key) * shares)

            hidden, judged = forward(discriminator, fakes)
            pull = judged.sigmoid() if self.loss == "minimax" else (-judged).sigmoid()
            at_fakes = backward(discriminator, hidden, -pull / count).bmm(discriminator["w1"].mT)
            descend(generator, inputs, inside, at_fakes * SLOPES["tanh"](fakes))

        generators = {name: weight.cpu().numpy() for name, weight in generator.items()}
        if not all(np.isfinite(weight).all() for weight in generators.values()):
            raise FaceveilError(f"GAN training diverged at gan_learning_rate {self.learning_rate}: lower it")
        return Trained(generators, expit(logits.cpu().numpy()))

    def generate(self, generators: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
        """People x inputs x features, for inputs that all people share or a batch for each."""
        hidden = ACTIVATIONS[self.activation](inputs @ generators["w1"] + generators["b1"])
        return _tanh(hidden @ generators["w2"] + generators["b2"])

    def probe_outputs(self, generators: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        """`generate` in the weights' own single precision, where tanh is several times as fast."""
        if isinstance(probes, np.ndarray):
            return self.generate(generators, probes.astype(np.float32)).astype(float)
        return self.generate(generators, probes)

    def enrolled_output(self, generators: Arrays, samples: Array) -> Array:
        inputs = samples.mean(1, keepdims=True) if self.output == "of_mean" else samples
        return self.generate(generators, inputs).mean(1)

    def squared_distance(self, records: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        raise NotImplementedError

    def distance(self, records: Arrays, probes: Array, tokens: Array | None = None) -> Array:
        """Every probe, an impostor's too, goes through the generator of the claimed identity."""
        probes = probes.astype(float)  # in single precision, the near-exact match of a forgery drowns in rounding
        parts = blocks(len(records["template"]), probes.nbytes * 4, CACHE_BYTES)
        squared = [self.squared_distance(take(records, part), probes) for part in parts]
        return np.sqrt(np.concatenate(squared).clip(min=0))

    def compare(self, stored: Array, presented: Array) -> Array:
        return euclidean(stored, presented)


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
