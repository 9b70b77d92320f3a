"""Tarek 2023: the mean sample, projected by the output of the person's generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from faceveil.core.arrays import Array, Arrays
from faceveil.schemes.base import Exposure, Records, exposing
from faceveil.schemes.gan import WEIGHTS, Gan, Tensor


def shapes_of(length: int) -> list[int]:
    """Every o with o * p = length."""
    return [o for o in range(1, length + 1) if length % o == 0]


@dataclass(frozen=True)
class GanRp(Gan):
    exposes: ClassVar[Exposure] = exposing("template", database=WEIGHTS, secret=["key"])

    o: int = 1

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        return self.project(self.train(samples, rngs).generators, samples)

    def project(self, generators: Arrays, samples: Array) -> Records:
        """The record: the generator, and the p x p template T = R H."""
        reference = samples.mean(1).reshape(len(samples), -1, self.o)
        output = self.enrolled_output(generators, samples).reshape(len(samples), self.o, -1)
        return generators | {"template": reference @ output}

    def squared_distance(self, records: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        """|X G - T|^2 for each record and probe."""
        template = records["template"]
        people, p = template.shape[:2]
        x = probes.reshape(*probes.shape[:-1], p, self.o)
        g = self.generate(records, probes).reshape(people, -1, self.o, p)
        if p <= self.o:
            return ((x @ g - template[:, None]) ** 2).sum((-2, -1))
        # Expanded, the square needs no p x p array for any probe.
        x_t = (x.mT.reshape(*x.shape[:-3], -1, p) @ template).reshape(g.shape)
        return _inner(x.mT @ x, g @ g.mT) - 2 * _inner(x_t, g) + _inner(template, template)[:, None]


def _inner(first: Tensor, second: Tensor) -> Tensor:
    """The sum of the products of two matrices' entries, without an array of those products."""
    return (first.reshape(*first.shape[:-2], 1, -1) @ second.reshape(*second.shape[:-2], -1, 1))[..., 0, 0]
