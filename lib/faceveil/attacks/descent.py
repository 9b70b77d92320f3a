"""Gradient descent for many victims at once."""

from collections.abc import Callable

import numpy as np

from faceveil.core.arrays import Array
from faceveil.schemes.gan import Tensor


def on_device(array: Array, device: str) -> Tensor:
    import torch

    return torch.tensor(array, dtype=torch.float64 if array.dtype == float else None, device=device)


def minimise(loss: Callable[[Tensor], Tensor], start: Tensor, *, rate: float, steps: int) -> Array:
    """Adam with a falling rate. `loss` has one value for each row, and each row keeps the best point it has seen."""
    import torch

    point = start.clone().requires_grad_()
    best, lowest = start.clone(), torch.full((len(start),), np.inf, dtype=start.dtype, device=start.device)
    # Written out, since importing torch.optim's machinery takes longer than these attacks do.
    momentum, scale = torch.zeros_like(start), torch.zeros_like(start)
    for step in range(1, steps + 1):
        losses = loss(point)
        (gradient,) = torch.autograd.grad(losses.sum(), point)
        with torch.no_grad():
            best, lowest = torch.where((losses < lowest)[:, None], point, best), torch.minimum(losses, lowest)
            momentum, scale = momentum.lerp(gradient, 0.1), scale.lerp(gradient**2, 0.01)
            direction = momentum / (1 - 0.9**step) / ((scale / (1 - 0.99**step)).sqrt() + 1e-12)
            point -= rate * (1 - step / steps) * direction
    return best.cpu().numpy()
