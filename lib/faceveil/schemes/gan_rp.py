"""Tarek 2023: the mean sample, projected by the output of the person's generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays
from faceveil.schemes.base import Exposure, Records, exposing
from faceveil.schemes.gan import WEIGHTS, Gan, Tensor


@dataclass(frozen=True)
class GanRp(Gan):
    exposes: ClassVar[Exposure] = exposing("template", database=WEIGHTS, secret=["key"])
    title: ClassVar[str] = "GAN + projection"
    summary: ClassVar[str] = (
        "The paper's scheme: a small network is trained for each person, and its output, folded into a matrix, "
        "multiplies the face."
    )
    has_shapes: ClassVar[bool] = True

    o: int = 1

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return self.enroll_pretrained(self.pretrain(samples, rngs), samples)

    def pretrain(self, samples: Array, rngs: Sequence[Generator]) -> Arrays:
        return self.train(samples, rngs).generators

    def enroll_pretrained(self, generators: Arrays, samples: Array) -> Records:
        """The record: the generator, and the p x p template T = R H."""
        reference = samples.mean(1).reshape(len(samples), -1, self.o)
        output = self.enrolled_output(generators, samples).reshape(len(samples), self.o, -1)
        return generators | {"template": reference @ output}

    def squared_distance(self, records: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        """|X G - T|^2 for each record and probe."""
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
    """The sum of the products of two matrices' entries, without an array of those products."""
    return (first.reshape(*first.shape[:-2], 1, -1) @ second.reshape(*second.shape[:-2], -1, 1))[..., 0, 0]
