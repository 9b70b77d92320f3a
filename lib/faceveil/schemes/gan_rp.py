"""The scheme of Tarek 2023. The template is the mean sample, projected by the output of the person's generator."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays
from faceveil.schemes.base import Records
from faceveil.schemes.gan import Gan, Network, Tensor


@dataclass(frozen=True)
class GanRp(Gan):
    title = "GAN + projection"
    summary = (
        "The paper's scheme: a small network is trained for each person, and its output, folded into a matrix, "
        "multiplies the features."
    )
    sources = ("tarek2023",)
    built_in_attacks = "faceveil.attacks.gan_rp:ATTACKS"
    has_shapes = True

    o: int = 1  # The n features are folded into a p x o matrix R, and the generator's output into an o x p matrix H.

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return self.enroll_pretrained(self.pretrain(samples, rngs), samples)

    def pretrain(self, samples: Array, rngs: Sequence[Generator]) -> Arrays:
        return self.train(samples, rngs)

    def enroll_pretrained(self, generators: Arrays, samples: Array) -> Records:
        """Return the records, each of which holds the generator and the p x p template T = R H."""
        reference = samples.mean(1).reshape(len(samples), -1, self.o)
        output = self.enrolled_output(generators, samples).reshape(len(samples), self.o, -1)
        return generators | {"template": reference @ output}

    def squared_distance(self, records: Network, probes: Tensor) -> Tensor:
        """Return people x probes: |X G - T|^2, where X is the folded probe and G the generator's output for it."""
        template = records["template"]
        people, p = template.shape[:2]
        x = probes.reshape(*probes.shape[:-1], p, self.o)
        g = self.probe_outputs(records, probes).reshape(people, -1, self.o, p)
        if p <= self.o:
            return ((x @ g - template[:, None]) ** 2).sum((-2, -1))
        # Expanded, the square needs no p x p array for any probe.
        x_t = (x.mT.reshape(*x.shape[:-3], -1, p) @ template).reshape(g.shape)
        return _inner(x.mT @ x, g @ g.mT) - 2 * _inner(x_t, g) + _inner(template, template)[:, None]


def _inner(first: Tensor, second: Tensor) -> Tensor:
    """Return the sum of the products of two matrices' entries, without making an array of those products."""
    return (first.reshape(*first.shape[:-2], 1, -1) @ second.reshape(*second.shape[:-2], -1, 1))[..., 0, 0]
