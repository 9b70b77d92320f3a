"""Attacks on BioConvolving. The inversion is a blind deconvolution, by descent with a prior on faces."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.random import Generator
from scipy import fft

from faceveil.attacks.base import Linker
from faceveil.attacks.directions import unit_spread
from faceveil.attacks.joint import inversions
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.signs import oriented
from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.schemes.base import TOKEN
from faceveil.schemes.bioconvolving import BioConvolving

STEPS = 100
RATE = 0.5
START_VALUES = 1024  # Short vectors get more starts, since their templates tell less, and cost less to try.
WEIGHT = 16  # For each feature, a template counts this much against the prior.


def descend(scheme: BioConvolving, systems: Sequence[Records], knowledge: Knowledge, rng: Generator) -> Array:
    """Return the likeliest face that gives a victim's template in each system, by Adam from several starts."""
    spread = unit_spread(knowledge)
    victims = len(systems[0][TOKEN])
    evidence = [_Evidence(scheme, records) for records in systems]
    starts = max(2, START_VALUES // knowledge.length)
    points = rng.standard_normal((starts, victims, knowledge.length), np.float32)
    momentum, scale = np.zeros((2, *points.shape), np.float32)
    for step in range(1, STEPS + 1):
        merits, gradient = _merits(points, spread, evidence)
        momentum += 0.1 * (gradient - momentum)
        scale += 0.01 * (gradient**2 - scale)
        points += RATE * (1 - step / STEPS) * momentum / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-12)
    directions = points[merits.argmax(0), np.arange(victims)] @ spread
    if scheme.pieces % 2 == 0:  # A face and its opposite then give the same template.
        directions = oriented(directions, knowledge.faces - scheme.centre)
    return knowledge.face_towards(scheme.centre, directions)


def best_shift(scheme: BioConvolving, first: Records, second: Records) -> Array:
    """Correlate two templates under every shift, since other cuts mostly just move the same products of features."""
    length = len(scheme.centre)
    ones = fft.rfft(first["template"], length)
    others = fft.rfft(second["template"], length)
    return 1 - np.array([fft.irfft(spectrum.conj() * others, length).max(1) for spectrum in ones])


def _merits(points: Array, spread: Array, evidence: Sequence[_Evidence]) -> tuple[Array, Array]:
    """Return how good each point is, and the gradient of that.

    `points` is starts x victims x features, in the prior's standard coordinates. A template has no scale, so the prior
    is on the direction alone.
    """
    directions = points @ spread
    energy = np.vecdot(points, points)
    size = np.vecdot(directions, directions)
    merits = np.log(size / energy) / 2
    slopes = directions / size[..., None]
    for system in evidence:
        cosines, towards = system.agreement(directions)
        merits += WEIGHT * cosines
        slopes += WEIGHT * towards
    return merits, slopes @ spread - points / energy[..., None]


class _Evidence:
    """One system's templates, laid out so that all victims can be tried at once, whatever their cuts.

    A piece is masked instead of being cut out. That only shifts the convolution, so the templates are shifted alike.
    """

    def __init__(self, scheme: BioConvolving, records: Records) -> None:
        self.length = len(scheme.centre)
        cuts = np.array([scheme.key(token)[0] for token in records[TOKEN]])
        piece = (np.arange(self.length) >= cuts[..., None]).sum(1)
        self.masks = [(piece == number).astype(np.float32) for number in range(scheme.pieces)]
        filled = np.pad(records["template"], [(0, 0), (0, scheme.pieces - 1)])
        self.templates = np.array(
            [np.roll(row, shift) for row, shift in zip(filled, cuts.sum(1), strict=True)], np.float32
        )

    def agreement(self, directions: Array) -> tuple[Array, Array]:
        """Return the cosine between each direction's template and the stored one, and its gradient."""
        spectra = [fft.rfft(directions * mask) for mask in self.masks]
        convolved = fft.irfft(prod(spectra), self.length)
        sizes = np.sqrt(np.vecdot(convolved, convolved))[..., None] + 1e-20
        cosines = np.vecdot(convolved, self.templates)[..., None] / sizes
        pull = fft.rfft((self.templates - cosines * convolved / sizes) / sizes)
        slopes = np.zeros_like(directions)
        for number, mask in enumerate(self.masks):
            others = prod(spectra[:number] + spectra[number + 1 :])
            slopes += mask * fft.irfft(pull * np.conj(others), self.length)
        return cosines[..., 0], slopes


ATTACKS = [*inversions(descend), Linker("best_shift", "template_only", best_shift)]
