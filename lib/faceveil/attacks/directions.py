"""The likeliest direction from the average face, given a template as soft evidence."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array

SHARPNESS = 8

type Slope = tuple[float, Array]  # a loss, and its gradient


def unit_spread(knowledge: Knowledge) -> Array:
    """Turns standard normal vectors into faces whose features have a variance of one, on average."""
    return (knowledge.spread / np.sqrt(knowledge.covariance.diagonal().mean())).astype(np.float32)


def likeliest_direction(mismatch: Callable[[Array], Slope], spread: Array, start: Array, steps: int) -> Array:
    """Minimise the mismatch plus a Gaussian prior, by L-BFGS. `start` is in the prior's standard coordinates."""

    def loss(point: Array) -> Slope:
        value, gradient = mismatch(point.astype(np.float32) @ spread)
        return value + float(point @ point) / 2, spread @ gradient + point

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps, "ftol": 1e-4}).x @ spread


def sign_mismatch(margins: Array, bits: Array, sharpness: float = SHARPNESS) -> Slope:
    """The logistic loss of margins that should be positive where the bits are set."""
    against = np.where(bits, -sharpness, sharpness).astype(np.float32)
    return np.logaddexp(0, against * margins).sum(), against * expit(against * margins)
