"""Open a lock by trying (subset, values) pairs in order of likelihood.

The attacker models faces as Gaussian. A code takes a value when the face's projection in that direction is the largest,
which is much like observing that projection at a known height. So the likelihood of a subset's values is a Gaussian
density. It is high where the attacker's faces show a lean, a spread or a correlation between blocks that the lock's
whitening has missed, and where a direction has few near rivals in the fan.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, ndtr, ndtri

from faceveil.core.arrays import Array, blocks
from faceveil.schemes.lock import Lock
from faceveil.schemes.lock_blocks import BlockLayout

ROUNDS = 6
PARTICLES = 256
LEVELS = 16


class Prior(NamedTuple):
    """What the attacker expects of an enrolled face, after the lock's centring and whitening."""

    mean: Array
    covariance: Array


@dataclass(frozen=True)
class Enumeration:
    """The attack on the locks that have this salt. An *option* is one value of one code, numbered code by code."""

    lock: Lock
    salt: bytes
    prior: Prior

    @cached_property
    def layout(self) -> BlockLayout:
        return cast(BlockLayout, self.lock.layout(self.salt))

    @property
    def values(self) -> int:
        """How many values a code can take."""
        return 2 * self.lock.directions

    def run(self, hashes: Array) -> int | None:
        """Attack a small lock to the end, and return how many hashes it took to open, or None if it never did.

        `hashes` is the lock's template, or the first part of it.
        """
        size = self.lock.subset_size
        subsets = self.layout.subsets.T[: len(hashes)]
        values = np.indices([self.values] * size).reshape(size, -1)
        rows = values + self.values * np.arange(size)[:, None]
        likelihoods = [self._log_likelihoods(self._options_of(codes), rows) for codes in subsets]
        order = np.argsort(-np.concatenate(likelihoods))
        for part in blocks(len(order), 1, 4096):
            numbers, tried = np.divmod(order[part], values.shape[1])
            hits = np.flatnonzero(self.layout.hashes(numbers, values.T[tried]) == hashes[numbers])
            if len(hits):
                return part.start + int(hits[0]) + 1
        return None

    def estimate(self, faces: Array, rng: Generator) -> Array:
        """Return 2 x faces: log2 of the hashes that `run` would spend on one subset, and on all of them together.

        Searching all subsets opens predictable faces soonest. But a face that is unlikely in one subset tends to be so
        in all, and for most people it is quicker to exhaust one. This is no attack: it knows the enrolled faces.
        """
        stops = np.empty((2, len(faces)))
        for victim, face in enumerate(self.lock.whiten(faces)):
            true_options = np.arange(self.lock.codes) * self.values + self.layout.codes(face)
            likelihoods = self._log_likelihoods(true_options, self.layout.subsets)
            stops[:, victim] = likelihoods[0], likelihoods.max()
        likelier = np.mean([self._count_likelier(stops, rng) for _ in range(ROUNDS)], axis=0)
        return np.log2(1 + likelier * [[1], [self.lock.subsets]])

    def _log_likelihoods(self, options: Array, rows: Array) -> Array:
        """Return the log-likelihood of each column of `rows` (places x tuples), whose entries index `options`."""
        height, noise = self._observation
        means, directions = self._projections(options)
        covariance = directions @ directions.T
        gaps = list((height - means).take(rows))
        total = self._corrections.take(options).take(rows).sum(0)
        # This is Gaussian elimination, on the lower triangle of every tuple's covariance at once.
        starts = rows * len(options)
        lower = [list(covariance.take(start + rows[: place + 1])) for place, start in enumerate(starts)]
        for place in range(len(rows)):
            variance = lower[place][place] + noise
            total -= (gaps[place] ** 2 / variance + np.log(variance)) / 2
            for later in range(place + 1, len(rows)):
                slope = lower[later][place] / variance
                gaps[later] -= slope * gaps[place]
                for column in range(place + 1, later + 1):
                    lower[later][column] -= slope * lower[column][place]
        return total

    def _count_likelier(self, stops: Array, rng: Generator) -> Array:
        """Return how many tuples of values of an average subset have a log-likelihood above each of `stops`.

        The count is estimated by importance sampling, with particles that grow by one place at a time.
        """
        height, noise = self._observation
        # `axes` holds each particle's directions so far, made independent, and `surprises` its gap along each.
        axes: Array = np.empty((0, 1, self.lock.subset_size * self.layout.width), np.float32)
        surprises: Array = np.empty((0, 1, 1), np.float32)
        totals = np.zeros(1, np.float32)
        weights: Array = np.ones(1)
        for place in range(self.lock.subset_size):
            options, option_weights = self._sample_options(place, rng)
            means, directions = self._projections(options)
            overlaps = axes @ directions.T
            deviations = np.sqrt(np.vecdot(directions, directions) + noise - (overlaps**2).sum(0))
            gaps = (height - means - (overlaps * surprises).sum(0)) / deviations
            grown = totals[:, None] + self._corrections.take(options) - gaps**2 / 2 - np.log(deviations)
            weights = np.outer(weights, option_weights)
            if place == self.lock.subset_size - 1:
                break
            kept, weights = _thin(grown.ravel(), weights.ravel(), rng)
            parents, chosen = np.divmod(kept, len(options))
            axis = directions[chosen] - (overlaps[:, parents, chosen, None] * axes[:, parents]).sum(0)
            axes = np.concatenate([axes[:, parents], [axis / deviations[parents, chosen, None]]])
            surprises = np.concatenate([surprises[:, parents], [gaps[parents, chosen, None]]])
            totals = grown[parents, chosen]
        order = np.argsort(-grown, axis=None)
        counts = weights.take(order).cumsum()
        # A stop above every sample does not show that nothing is likelier: it gets half of the best sample's weight.
        return np.r_[counts[0] / 2, counts][np.searchsorted(-grown.take(order), -stops)]

    def _sample_options(self, place: int, rng: Generator) -> tuple[Array, Array]:
        """Return some options of the codes in a place, with weights that make them stand for those of one code."""
        size = self.lock.subset_size
        codes = np.arange(self.lock.codes // size) * size + place
        options = self._options_of(codes)
        likelihoods = (self._densities[codes] + self._corrections[codes]).ravel()
        kept, weights = _thin(likelihoods, np.full(len(options), 1 / len(codes)), rng)
        return options[kept], weights

    def _options_of(self, codes: Array) -> Array:
        return (codes[:, None] * self.values + np.arange(self.values)).ravel()

    def _projections(self, options: Array) -> tuple[Array, Array]:
        """Return the mean of each option's projection, and a row for each whose products are the covariances."""
        codes, values = np.divmod(options, self.values)
        directions = self.layout.directions(codes, values)
        places = self.layout.places[codes]
        mean, spreads = self._model
        rows = np.empty((len(options), spreads.shape[-1]), np.float32)
        for place, spread in enumerate(spreads):
            rows[places == place] = directions[places == place] @ spread
        return np.vecdot(directions, mean[places]), rows

    @cached_property
    def _model(self) -> tuple[Array, Array]:
        """The mean of the rotated face (places x width), and a square root of its covariance (places x width x n)."""
        rotation = self.layout.rotation
        mean = self.prior.mean @ rotation
        variances, axes = np.linalg.eigh(rotation.T @ self.prior.covariance @ rotation)
        model = np.column_stack([mean, axes * np.sqrt(variances.clip(min=0))])
        model *= np.sqrt(len(mean)) / np.linalg.norm(model)
        model = model.reshape(self.lock.subset_size, self.layout.width, -1).astype(np.float32)
        return model[..., 0], model[..., 1:]

    @cached_property
    def _densities(self) -> Array:
        """The log-density of each option's projection at the winning height, as codes x values."""
        height, noise = self._observation
        mean, spreads = self._model
        layout = self.layout
        means = (mean[layout.places] * layout.flips) @ layout.fan.T
        covariances = spreads @ spreads.mT
        variances = np.empty_like(means)
        for code, place in enumerate(layout.places):
            directions = layout.fan * layout.flips[code]
            variances[code] = np.vecdot(directions @ covariances[place], directions) + noise
        both_signs = [-((height - sign * means) ** 2 / variances + np.log(variances)) / 2 for sign in (1, -1)]
        return np.stack(both_signs, axis=-1).reshape(len(means), -1)

    @cached_property
    def _corrections(self) -> Array:
        """What must be added to `_densities` to make them the log-probabilities of each code's values."""
        fan = self.layout.fan
        height, noise = self._observation
        height /= 1 + noise
        beaten = np.empty(len(fan), np.float32)  # So many rivals are expected to beat each direction at that height.
        for part in blocks(len(fan), 4 * len(fan)):
            cosines = np.abs(fan[part] @ fan.T).clip(max=1)
            slope = np.sqrt((1 - cosines) / (1 + cosines))
            beaten[part] = (ndtr(-height * slope) + ndtr(-height / slope.clip(min=1e-6))).sum(1)
        room = -np.repeat(beaten, 2)
        return (room - logsumexp(self._densities + room, axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def _observation(self) -> tuple[float, float]:
        """The height and noise that give a standard normal projection the mean and variance of a winning one."""
        maxima = ndtri((1 + np.linspace(0, 1, 1001)[1:-1] ** (1 / self.lock.directions)) / 2)
        noise = float(maxima.var() / (1 - maxima.var()))
        return float(maxima.mean()) * (1 + noise), noise


def _thin(likelihoods: Array, weights: Array, rng: Generator) -> tuple[Array, Array]:
    """Return the indices of about `PARTICLES` items, and weights with which they stand for all the items.

    Half are drawn by their weight, and half evenly over levels of likelihood. So the rare likely items are seen, and no
    ordinary one, which later places may yet make likely, weighs too much.
    """
    low = np.average(likelihoods, weights=weights)
    levels = ((likelihoods - low) / (likelihoods.max() - low + 1e-6) * LEVELS).clip(0, LEVELS - 1).astype(np.intp)
    masses = np.bincount(levels, weights)
    shares = (1 / masses.sum() + 1 / (masses.clip(min=1e-30) * LEVELS)) / 2
    chances = (weights * (PARTICLES * shares)[levels]).clip(max=1)
    kept = np.flatnonzero(rng.random(len(chances)) < chances)
    # Each level keeps its exact mass, which takes away the luck of how many were drawn.
    weights = weights[kept] / chances[kept]
    return kept, weights * masses[levels[kept]] / np.bincount(levels[kept], weights)[levels[kept]]
