"""The attack on BioHash by a thief who holds the token."""

from faceveil.attacks.directions import LossAndGradient, inversion_by_descent, sign_mismatch
from faceveil.core.arrays import Array
from faceveil.schemes.token import Key


def mismatch(key: Key, bits: Array, direction: Array) -> LossAndGradient:
    """Return how far the signs of a direction's projections are from the stored bits, and the gradient of that."""
    loss, slopes = sign_mismatch(direction @ key[0], bits)
    return loss, key[0] @ slopes


ATTACKS = [inversion_by_descent(mismatch, steps=30)]
