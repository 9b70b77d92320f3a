"""What the attacks on the signs of a face share."""

import numpy as np
from scipy.special import softmax

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, flat
from faceveil.schemes.base import Centred
from faceveil.schemes.hetero import bipolar

ROUNDS = 8


def word_signs(width: int) -> Array:
    """Words x bits: each word, as its bits in +1 and -1."""
    return 2.0 * (np.arange(2**width)[:, None] >> np.arange(width) & 1) - 1


def in_words(orders: Array, width: int) -> Array:
    """Cut records x features into records x places x bits. The index past the last feature fills up the last word."""
    length = orders.shape[1]
    return np.pad(orders, [(0, 0), (0, -length % width)], constant_values=length).reshape(len(orders), -1, width)


def word_beliefs(scheme: Centred, layout: Array, allowed: Array, knowledge: Knowledge) -> Array:
    """Mean-field inference: each place's belief is updated from what the other places say about its bits.

    `layout` is records x places x bits, and names each bit's feature. `allowed` and the result are records x places x
    words.
    """
    signs, records = word_signs(layout.shape[-1]), np.arange(len(layout))[:, None, None]
    known = known_signs(scheme, knowledge)
    mean = np.append(known.mean(0), -1)
    coupling = np.pad(sign_coupling(known), (0, 1))
    within_word = coupling[layout[..., None], layout[..., None, :]]
    bias, shifts = np.arctanh(0.9 * mean), np.zeros((len(layout), len(mean)))
    for _ in range(ROUNDS):
        own = shifts[records, layout]
        pull = (bias - 2 * shifts @ coupling)[records, layout] + 2 * np.matvec(within_word, own)
        beliefs = softmax(pull @ signs.T - 1e3 * ~allowed, axis=-1)
        shifts[records, layout] = (own + beliefs @ signs - mean[layout]) / 2
    return beliefs


def believed_signs(layout: Array, words: Array, beliefs: Array, length: int) -> Array:
    """Records x features: the signs of the chosen words, each as large as the belief in it."""
    signs = word_signs(layout.shape[-1])
    chosen, found = signs[words], np.zeros((len(layout), length + 1))
    np.put_along_axis(found, flat(layout), flat(chosen * (chosen * (beliefs @ signs)).clip(min=0.1)), 1)
    return found[:, :length]


def oriented(directions: Array, known: Array) -> Array:
    """Of each direction and its opposite, the one that lies nearer to a known face's direction."""
    return directions * bipolar(((directions @ known.T) ** 3).sum(1, keepdims=True))


def known_signs(scheme: Centred, knowledge: Knowledge) -> Array:
    return bipolar(knowledge.faces - scheme.centre)


def sign_coupling(known: Array) -> Array:
    """Features x features: a damped inverse of the covariance of known signs."""
    return np.linalg.inv(np.cov(known.T) + np.eye(known.shape[1]))


def face_with_signs(scheme: Centred, signs: Array, knowledge: Knowledge) -> Array:
    """A face that keeps these signs when it is made a valid feature vector."""
    sizes = signs / np.abs(signs).max(1, keepdims=True).clip(min=1e-12)
    if knowledge.space.kind == "bits":
        return knowledge.space.set_bit(signs.shape[1]) * (1 + sizes) / 2
    return knowledge.face_towards(scheme.centre, sizes * np.sqrt(knowledge.covariance.diagonal()))
