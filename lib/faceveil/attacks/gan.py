"""What the attacks on the two GAN schemes share."""

import numpy as np

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.gan import Gan, Tensor

STEPS = 60


def descend(scheme: Gan, records: Records, knowledge: Knowledge, start: Array) -> Array:
    """Victims x features: the valid vectors that the matcher finds nearest, by Adam with a falling rate."""
    import torch

    fields = {
        name: torch.tensor(field, dtype=torch.float64, device=knowledge.device) for name, field in records.items()
    }
    space = knowledge.space

    def loss(points: Tensor) -> Tensor:
        if space.kind == "bits":  # rounded on the way forward only, to leave a gradient
            one = space.set_bit(points.shape[1])
            points = points + ((points > one / 2) * one - points).detach()
        elif space.scaled:
            points = points / points.norm(dim=1, keepdim=True)
        return scheme.squared_distance(fields, points[:, None])[:, 0]

    def loss_and_gradient(points: Array) -> tuple[Array, Array]:
        tensor = torch.tensor(points, device=knowledge.device, requires_grad=True)
        losses = loss(tensor)
        return losses.detach().cpu().numpy(), torch.autograd.grad(losses.sum(), tensor)[0].cpu().numpy()

    rate = 0.15 * np.sqrt(knowledge.covariance.diagonal().mean())
    points, best, lowest = start.copy(), start.copy(), np.full(len(start), np.inf)
    momentum, scale = np.zeros_like(start), np.zeros_like(start)
    for step in range(1, STEPS + 1):
        losses, gradient = loss_and_gradient(points)
        best[losses < lowest] = points[losses < lowest]
        lowest = np.minimum(losses, lowest)
        momentum, scale = 0.9 * momentum + 0.1 * gradient, 0.99 * scale + 0.01 * gradient**2
        direction = momentum / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-12)
        points -= rate * (1 - step / STEPS) * direction
    return space.nearest(best)
