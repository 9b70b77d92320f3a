"""Tarek 2021, interpreted: the template is the generator's output, with no projection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from faceveil.core.arrays import Array
from faceveil.schemes.base import Choices, Exposure, Records, exposing
from faceveil.schemes.gan import WEIGHTS, Gan, Tensor


@dataclass(frozen=True)
class BioGan(Gan):
    exposes: ClassVar[Exposure] = exposing("template", database=WEIGHTS, secret=["key"])
    title: ClassVar[str] = "Bio-GAN"
    summary: ClassVar[str] = (
        "The paper's forerunner: the template is the output of a small network trained for each person."
    )
    choices: ClassVar[Choices] = [{"hidden": hidden} for hidden in (16, 32, 64, 128)]

    def enroll(self, samples: Array, rngs: Sequence[Generator]) -> Records:
        generators = self.train(samples, rngs).generators
        return generators | {"template": self.enrolled_output(generators, samples)}

    def squared_distance(self, records: Mapping[str, Tensor], probes: Tensor) -> Tensor:
        return ((self.probe_outputs(records, probes) - records["template"][:, None]) ** 2).sum(-1)
