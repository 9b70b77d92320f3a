"""Open a lock by trying (subset, values) pairs in order of likelihood, across all subsets.

The attacker models faces as Gaussian. A code takes a value when the face's entry in that direction is the largest,
which is much like observing that entry at a known height. So the likelihood of a subset's values is a Gaussian
density, and it is highest where their directions are strongly correlated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, blocks
from faceveil.schemes.lock import Layout, Lock

FEWEST_SUBSETS, MOST_SUBSETS = 12, 48
RESOLVED = 30  # likelier values that must have been seen for every victim before sampling stops
PARTICLES = 400
LEVELS = 16


@dataclass(frozen=True)
class Enumeration:
    lock: Lock
    knowledge: Knowledge

    def run(self, hashes: Array, salt: bytes) -> int | None:
        """Attack a small lock to the end: the hashes spent until a subset opened."""
        layout, size = Layout(self.lock, salt), self.lock.subset_size
        values = np.indices([2 * self.lock.directions] * size).reshape(size, -1)
        likelihoods = []
        for codes in layout.subsets:
            directions = np.vstack([self._all_directions(layout, code) for code in codes])
            rows = values + 2 * self.lock.directions * np.arange(size)[:, None]
            likelihoods.append(self._log_likelihoods(directions, rows))
        order = np.argsort(-np.concatenate(likelihoods))
        for part in blocks(len(order), 1, 4096):
            numbers, tried = np.divmod(order[part], values.shape[1])
            hits = np.flatnonzero(layout.hashes(numbers, values.T[tried]) == hashes[numbers])
            if len(hits):
                return part.start + int(hits[0]) + 1
        return None

    def estimate(self, layout: Layout, true_codes: Array, rng: Generator) -> Array:
        """For each row of true codes, log2 of the hashes that `run` would spend. This is no attack: it knows them."""
        likelihoods = (self._log_likelihoods(self._shaped(layout, codes), layout.subsets.T) for codes in true_codes)
        stops = np.array([of_subsets.max() for of_subsets in likelihoods])
        likelier, sampled = np.zeros(len(stops)), 0
        for codes in rng.permutation(layout.subsets)[:MOST_SUBSETS]:
            likelier += self._count_likelier(layout, codes, stops, rng)
            sampled += 1
            if sampled >= FEWEST_SUBSETS and likelier.min() >= RESOLVED:
                break
        # That the sampled subsets hold nothing likelier does not show that the others hold nothing.
        return np.log2(1 + likelier + likelier.clip(min=0.5) * (self.lock.subsets / sampled - 1))

    def _log_likelihoods(self, directions: Array, rows: Array) -> Array:
        """For each column of `rows`, of seeing all those directions at the winning height. By Gaussian elimination."""
        (height, noise), (means, directions) = self._observation, _apart(directions)
        covariance = (directions @ directions.T + noise * np.eye(len(directions), dtype=np.float32))[
            rows[:, None], rows
        ]
        gaps, total = height - means[rows], np.zeros(rows.shape[1], np.float32)
        for _ in rows:
            variance, slopes = covariance[0, 0], covariance[1:, 0] / covariance[0, 0]
            total -= (gaps[0] ** 2 / variance + np.log(variance)) / 2
            gaps, covariance = gaps[1:] - slopes * gaps[0], covariance[1:, 1:] - slopes[:, None] * covariance[0, 1:]
        return total

    def _count_likelier(self, layout: Layout, codes: Array, stops: Array, rng: Generator) -> Array:
        """How many of one subset's values are likelier than each stop, by importance sampling place by place."""
        height, noise = self._observation
        axes = np.empty((0, 1, len(self._spread)), np.float32)  # each particle's directions, made independent
        surprises = np.empty((0, 1, 1), np.float32)
        totals, weights = np.zeros(1, np.float32), np.ones(1)
        for code in codes:
            means, directions = _apart(self._all_directions(layout, code))
            overlaps = axes @ directions.T
            deviations = np.sqrt(np.vecdot(directions, directions) + noise - (overlaps**2).sum(0))
            gaps = (height - means - (overlaps * surprises).sum(0)) / deviations
            grown = totals[:, None] - gaps**2 / 2 - np.log(deviations)
            if code == codes[-1]:
                break
            parents, chosen, weights = _thin(grown, weights, rng)
            axis = directions[chosen] - (overlaps[:, parents, chosen, None] * axes[:, parents]).sum(0)
            axes = np.concatenate([axes[:, parents], [axis / deviations[parents, chosen, None]]])
            surprises = np.concatenate([surprises[:, parents], [gaps[parents, chosen, None]]])
            totals = grown[parents, chosen]
        rows, columns = np.nonzero(grown > stops.min())
        order = np.argsort(-grown[rows, columns])
        return np.r_[0, weights[rows[order]].cumsum()][np.searchsorted(-grown[rows, columns][order], -stops)]

    def _shaped(self, layout: Layout, codes: Array) -> Array:
        return layout.directions(np.arange(len(codes)), codes) @ self._spread

    def _all_directions(self, layout: Layout, code: int) -> Array:
        """One row for each value of the code."""
        values = np.arange(0, 2 * self.lock.directions, 2)
        positive = layout.directions(np.full_like(values, code), values) @ self._spread
        return np.stack([positive, -positive], 1).reshape(-1, positive.shape[1])

    @cached_property
    def _spread(self) -> Array:
        """Takes a direction to its entry's mean, and a row whose product with another is their entries' covariance."""
        spread = self.lock.whitening @ np.column_stack([self.knowledge.mean - self.lock.centre, self.knowledge.spread])
        return (spread / np.linalg.norm(spread)).astype(np.float32)

    @cached_property
    def _observation(self) -> tuple[float, float]:
        """The height and noise that give a standard normal entry the mean and variance of a winning one."""
        maxima = ndtri((1 + np.linspace(0, 1, 1001)[1:-1] ** (1 / self.lock.directions)) / 2)
        noise = float(maxima.var() / (1 - maxima.var()))
        return float(maxima.mean()) * (1 + noise), noise


def _apart(shaped: Array) -> tuple[Array, Array]:
    return shaped[:, 0], np.ascontiguousarray(shaped[:, 1:])


def _thin(likelihoods: Array, weights: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """Keep about as many extensions at each level of likelihood, however rare, weighted to stand for the rest."""
    low, high = likelihoods.mean(), likelihoods.max()
    levels = ((likelihoods - low) / (high - low + 1e-6) * LEVELS).clip(0, LEVELS - 1).astype(np.intp)
    masses = np.bincount(levels.ravel(), np.repeat(weights, likelihoods.shape[1]))
    chances = (weights[:, None] / masses[levels] * PARTICLES / LEVELS).clip(max=1)
    parents, chosen = np.nonzero(rng.random(chances.shape) < chances)
    return parents, chosen, weights[parents] / chances[parents, chosen]
