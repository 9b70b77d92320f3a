"""Train one small GAN for each person, keyed by a permuted sample. All people train at once, in batched products."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays, blocks, concatenate, euclidean, stack, take
from faceveil.core.errors import FaceveilError, unknown
from faceveil.schemes.base import KEY, BaseScheme, exposing

type Tensor = Any  # This is a NumPy array or a torch tensor, since the same code runs on both.
type Network = Mapping[str, Tensor]  # It holds the weights w1, b1, w2 and b2, each with people as its first axis.
CACHE_BYTES = 2 * 2**20


def _tanh(x: Tensor) -> Tensor:
    return np.tanh(x) if isinstance(x, np.ndarray) else x.tanh()


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": _tanh,
    "relu": lambda x: x.clip(min=0),
    "sigmoid": lambda x: (_tanh(x / 2) + 1) / 2,
}
# These give each activation's slope from its output.
SLOPES: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": lambda y: 1 - y * y,
    "relu": lambda y: y > 0,
    "sigmoid": lambda y: y * (1 - y),
}
ALLOWED_VALUES = {
    "activation": ACTIVATIONS,
    "output": ("of_mean", "mean_of_outputs"),
    "loss": ("minimax", "non_saturating"),
}


class Networks(NamedTuple):
    """The key (people x features), the generator and the discriminator of each of some people."""

    keys: Array
    generators: Arrays
    discriminators: Arrays


@dataclass(frozen=True)
class Gan(BaseScheme):
    """The base class of the two schemes whose record holds a trained generator.

    Attributes:
        hidden: the units in the one hidden layer of each network.
        epochs: how many steps each network takes.
        learning_rate: the size of those steps.
        activation: the function in the hidden layers.
        output: whether enrollment takes the generator's output for the mean sample, or the mean of its outputs.
        loss: the generator's loss. "minimax" is the paper's Eq. (1).
        device: where torch trains the networks.
    """

    exposes = exposing("template", database=["w1", "b1", "w2", "b2"], secret=KEY)
    takes_gan_parameters = True

    hidden: int = 16
    epochs: int = 50
    learning_rate: float = 0.01
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    output: Literal["of_mean", "mean_of_outputs"] = "of_mean"
    loss: Literal["minimax", "non_saturating"] = "minimax"
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, allowed in ALLOWED_VALUES.items():
            if getattr(self, name) not in allowed:
                raise unknown(f"GAN {name}", str(getattr(self, name)), allowed)

    def start(self, samples: Array, rngs: Sequence[Generator]) -> Networks:
        """Draw all that is random in enrolling people x samples x features: the keys, and the untrained networks."""
        length = samples.shape[-1]
        keys = [rng.permutation(rng.choice(person)) for person, rng in zip(samples, rngs, strict=True)]
        generators = stack([_initial_weights(length, self.hidden, length, rng) for rng in rngs])
        discriminators = stack([_initial_weights(length, self.hidden, 1, rng) for rng in rngs])
        return Networks(np.array(keys, np.float32), generators, discriminators)

    def keys(self, samples: Array, rngs: Sequence[Generator]) -> Array:
        return self.start(samples, rngs).keys

    def train(self, samples: Array, rngs: Sequence[Generator]) -> Arrays:
        """Return the weights of a trained generator for each person in people x samples x features."""
        parts = blocks(len(samples), samples.shape[-1] * self.hidden * 4, CACHE_BYTES)
        return concatenate(
            [self.train_from(samples[part], self.start(samples[part], rngs[part])).generators for part in parts]
        )

    def train_from(self, samples: Array, start: Networks) -> Networks:
        """Return `start` with its generators trained on people x samples x features.

        In each epoch the discriminator, and then the generator, takes one step of plain gradient descent. Notebook 03
        has the same in torch.nn. Here the gradients are written out, since on networks this small autograd takes longer
        than the arithmetic.
        """
        import torch

        def tensor(array: Array) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=self.device)

        generator = {name: tensor(weight) for name, weight in start.generators.items()}
        discriminator = {name: tensor(weight) for name, weight in start.discriminators.items()}
        inputs = tensor(samples)
        keys = tensor(start.keys)[:, None]
        count = samples.shape[1]
        is_key = tensor(np.eye(count + 1, 1))
        shares = is_key + (1 - is_key) / count  # The key weighs as much as all the fakes together.
        for _ in range(self.epochs):
            generator_hidden, sums = self._forward(generator, inputs)
            fakes = sums.tanh()

            # The discriminator learns to tell the key from the fakes.
            shown = torch.cat([keys, fakes], 1)
            hidden, logits = self._forward(discriminator, shown)
            self._descend(discriminator, shown, hidden, (logits.sigmoid() - is_key) * shares)

            # The generator learns to make fakes that pass for the key.
            hidden, logits = self._forward(discriminator, fakes)
            pull = logits.sigmoid() if self.loss == "minimax" else (-logits).sigmoid()
            at_fakes = self._backward(discriminator, hidden, -pull / count).bmm(discriminator["w1"].mT)
            self._descend(generator, inputs, generator_hidden, at_fakes * SLOPES["tanh"](fakes))

        generators = {name: weight.cpu().numpy() for name, weight in generator.items()}
        if not all(np.isfinite(weight).all() for weight in generators.values()):
            raise FaceveilError(f"GAN training diverged at gan_learning_rate {self.learning_rate}: lower it")
        return start._replace(generators=generators)

    def generate(self, generators: Network, inputs: Tensor) -> Tensor:
        """Return people x inputs x features: the outputs of each person's generator.

        Args:
            generators: the weights, such as a batch of records.
            inputs: inputs x features if all people share them, and otherwise people x inputs x features.
        """
        hidden = ACTIVATIONS[self.activation](inputs @ generators["w1"] + generators["b1"])
        return _tanh(hidden @ generators["w2"] + generators["b2"])

    def probe_outputs(self, generators: Network, probes: Tensor) -> Tensor:
        """Return what `generate` does, but let NumPy work in single precision, where tanh is several times as fast."""
        if isinstance(probes, np.ndarray):
            return self.generate(generators, probes.astype(np.float32)).astype(float)
        return self.generate(generators, probes)

    def enrolled_output(self, generators: Arrays, samples: Array) -> Array:
        """Return people x features: the generator's output from which each person's template is made."""
        inputs = samples.mean(1, keepdims=True) if self.output == "of_mean" else samples
        return self.generate(generators, inputs).mean(1)

    def squared_distance(self, records: Network, probes: Tensor) -> Tensor:
        """Return people x probes. This also runs on torch tensors, so that an attack can take its gradient."""
        raise NotImplementedError

    def distance(self, records: Arrays, probes: Array, tokens: Array | None = None) -> Array:
        """Every probe, an impostor's too, goes through the generator of the claimed identity."""
        probes = probes.astype(float)  # In single precision, the near-exact match of a forgery drowns in rounding.
        parts = blocks(len(records["template"]), probes.nbytes * 4, CACHE_BYTES)
        squared = [self.squared_distance(take(records, part), probes) for part in parts]
        return np.sqrt(np.concatenate(squared).clip(min=0))

    def compare(self, stored: Array, presented: Array) -> Array:
        return euclidean(stored, presented)

    def _forward(self, network: Network, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the hidden layer's values, and the outputs before their own activation."""
        hidden = ACTIVATIONS[self.activation](network["b1"].baddbmm(inputs, network["w1"]))
        return hidden, network["b2"].baddbmm(hidden, network["w2"])

    def _backward(self, network: Network, hidden: Tensor, gradient: Tensor) -> Tensor:
        """Return the loss's gradient at the hidden layer's sums, given its gradient at the outputs."""
        return gradient.bmm(network["w2"].mT) * SLOPES[self.activation](hidden)

    def _descend(self, network: Network, inputs: Tensor, hidden: Tensor, gradient: Tensor) -> None:
        """Take one step of gradient descent in place, given the loss's gradient at the outputs."""
        at_hidden = self._backward(network, hidden, gradient)
        for layer, below, above in (("1", inputs, at_hidden), ("2", hidden, gradient)):
            network["w" + layer].baddbmm_(below.mT, above, alpha=-self.learning_rate)
            network["b" + layer].sub_(above.sum(1, keepdim=True), alpha=self.learning_rate)


def check_device(device: str) -> None:
    """Refuse a device, such as "cuda:1", that torch does not have on this machine."""
    if device != "cpu":
        import torch

        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise FaceveilError(f"device {device} is not available: install a CUDA build of torch, or use device cpu")


def _initial_weights(inputs: int, hidden: int, outputs: int, rng: Generator) -> Arrays:
    """Return one network's weights, drawn uniformly within 1 / sqrt(fan-in), as torch.nn.Linear draws them."""

    def uniform(fan_in: int, *shape: int) -> Array:
        return (rng.random(shape, np.float32) * 2 - 1) / fan_in**0.5

    return {
        "w1": uniform(inputs, inputs, hidden),
        "b1": uniform(inputs, 1, hidden),
        "w2": uniform(hidden, hidden, outputs),
        "b2": uniform(hidden, 1, outputs),
    }
