"""The pre-image attack, which both GAN schemes meet."""

import numpy as np
from numpy.random import Generator

from faceveil.attacks.base import Attack
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.core.space import Space
from faceveil.schemes import Records
from faceveil.schemes.gan import Gan, Tensor

STEPS = 60


def preimage_from(inversion: Attack) -> Attack:
    """Return the attack that starts at an inversion's estimates, and descends on the matcher's distance."""

    def preimage(scheme: Gan, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
        return _descend(scheme, records, knowledge, inversion.run(scheme, records, knowledge, rng))

    return Attack("preimage", inversion.threat, preimage)


def _descend(scheme: Gan, records: Records, knowledge: Knowledge, points: Array) -> Array:
    """Return the valid vectors of the least distance that Adam finds from `points`, which are victims x features."""
    import torch

    device = knowledge.device
    fields = {name: torch.tensor(field, dtype=torch.float64, device=device) for name, field in records.items()}
    rate = 0.15 * np.sqrt(knowledge.mean_variance)
    best = points.copy()
    lowest = np.full(len(points), np.inf)
    momentum, scale = np.zeros((2, *points.shape))
    for step in range(1, STEPS + 1):
        tensor = torch.tensor(points, device=device, requires_grad=True)
        squared = scheme.squared_distance(fields, _valid(tensor, knowledge.space)[:, None])[:, 0]
        gradient = torch.autograd.grad(squared.sum(), tensor)[0].numpy(force=True)
        losses = squared.numpy(force=True)
        best[losses < lowest] = points[losses < lowest]
        lowest = np.minimum(losses, lowest)
        momentum = 0.9 * momentum + 0.1 * gradient
        scale = 0.99 * scale + 0.01 * gradient**2
        direction = momentum / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-12)
        points = points - rate * (1 - step / STEPS) * direction
    return knowledge.space.nearest(best)


def _valid(points: Tensor, space: Space) -> Tensor:
    """Return what `space.nearest` does, for a torch tensor and with a gradient."""
    if space.kind == "bits":  # They are rounded on the way forward only, since rounding has no gradient.
        one = space.set_bit(points.shape[1])
        return points + ((points > one / 2) * one - points).detach()
    return space.at_length(points) if space.scaled else points
