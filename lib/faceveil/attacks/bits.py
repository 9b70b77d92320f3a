"""Inversion of the schemes that work on the signs of a face."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, flat
from faceveil.schemes import Records
from faceveil.schemes.base import TOKEN, Centred
from faceveil.schemes.bioencoding import BioEncoding
from faceveil.schemes.bloom import Bloom
from faceveil.schemes.hetero import Hetero, bipolar

ROUNDS = 8


def word_signs(width: int) -> Array:
    """Each word, as its bits in +1 and -1."""
    return 2.0 * (np.arange(2**width)[:, None] >> np.arange(width) & 1) - 1


def allowed_words(records: Records) -> Array:
    """For BioEncoding, records x places x words: whether that word would give the stored bit."""
    return records["string"][:, None] == records["template"][..., None]


def choose_words(scheme: BioEncoding, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """Each stored bit rules out half of the words. Of the others, take those that fit together as faces do."""
    likelihoods = _word_likelihoods(scheme, allowed_words(records), scheme.word_bits, knowledge)
    return _face(scheme, likelihoods.argmax(-1), likelihoods, scheme.word_bits, knowledge)


def arrange_words(scheme: Bloom, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """A filter and its key give away a block's words. Only their order is left to guess, and any order is accepted."""
    keys = np.array([scheme.key(token)[0] for token in records[TOKEN]])
    present = np.take_along_axis(records["template"], np.arange(2**scheme.word_bits) ^ keys[..., None], -1)
    block = np.arange(-(-len(scheme.centre) // scheme.word_bits)) // scheme.block_words
    likelihoods = _word_likelihoods(scheme, present[:, block], scheme.word_bits, knowledge)
    words = likelihoods.argmax(-1)
    for victim, number in np.ndindex(keys.shape):
        places, needed = np.flatnonzero(block == number), np.flatnonzero(present[victim, number])
        rows, columns = linear_sum_assignment(likelihoods[victim][np.ix_(places, needed)], maximize=True)
        words[victim, places[rows]] = needed[columns]
    return _face(scheme, words, likelihoods, scheme.word_bits, knowledge)


def memory_sums(records: Records) -> Array:
    """Hetero's memory is (sum of the samples) x key, so any column is that sum, up to one sign."""
    return records["memory"][:, :, 0].astype(float)


def factorise_memory(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    """A face and its opposite are both accepted. Of the two, take the one that lies nearer to a known face."""
    sums = memory_sums(records)
    lean = ((sums @ bipolar(knowledge.faces - scheme.centre).T) ** 3).sum(1, keepdims=True)
    return _from_signs(scheme, sums * bipolar(lean), knowledge)


def recall_with_key(scheme: Hetero, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    return _from_signs(scheme, memory_sums(records) * records["key"][:, :1], knowledge)


def _word_likelihoods(scheme: Centred, allowed: Array, width: int, knowledge: Knowledge) -> Array:
    """Mean-field inference: each place's belief is updated from what the other places say about its bits."""
    signs, places = word_signs(width), allowed.shape[1]
    known = flat(signs[scheme.words(knowledge.faces, width)])
    mean = known.mean(0)
    coupling = np.linalg.inv(np.cov(known.T) + np.eye(len(mean)))
    coupling *= 1 - np.kron(np.eye(places), np.ones((width, width)))
    bias, expected = np.arctanh(0.9 * mean), np.tile(mean, (len(allowed), 1))
    for _ in range(ROUNDS):
        pull = (bias - 2 * (expected - mean) @ coupling).reshape(-1, places, width)
        likelihoods = softmax(pull @ signs.T - 1e3 * ~allowed, axis=-1)
        expected = (expected + flat(likelihoods @ signs)) / 2
    return likelihoods


def _face(scheme: Centred, words: Array, likelihoods: Array, width: int, knowledge: Knowledge) -> Array:
    """The chosen words' signs, each as large as the belief in it."""
    signs = word_signs(width)
    chosen, expected = (flat(values)[:, : len(scheme.centre)] for values in (signs[words], likelihoods @ signs))
    return _from_signs(scheme, chosen * (chosen * expected).clip(min=0.1), knowledge)


def _from_signs(scheme: Centred, signs: Array, knowledge: Knowledge) -> Array:
    """A face that keeps these signs when it is made a valid feature vector."""
    sizes = signs / np.abs(signs).max(1, keepdims=True).clip(min=1e-12)
    if knowledge.space.kind == "bits":
        return knowledge.space.set_bit(signs.shape[1]) * (1 + sizes) / 2
    return knowledge.face_towards(scheme.centre, sizes * np.sqrt(knowledge.covariance.diagonal()))
