"""Polynomials over a small prime field, and Reed-Solomon decoding. Coefficients run from the constant upwards."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from math import isqrt

import numpy as np

from faceveil.core.arrays import Array


@cache
def field_above(size: int) -> Field:
    """Return the smallest prime field with more than `size` elements."""
    primes = (n for n in count(size + 1) if all(n % divisor for divisor in range(2, isqrt(n) + 1)))
    return Field(next(primes))


@dataclass(frozen=True)
class Field:
    """The integers modulo a prime."""

    prime: int

    @cached_property
    def powers(self) -> Array:
        """Every power of every element, as exponents x elements.

        They are floats, because BLAS multiplies those quickly, and at this size exactly.
        """
        powers = np.ones((self.prime, self.prime))
        for exponent in range(1, self.prime):
            powers[exponent] = powers[exponent - 1] * np.arange(self.prime) % self.prime
        return powers

    @cached_property
    def inverses(self) -> Array:
        return self.powers[self.prime - 2].astype(int)

    def evaluate(self, polynomials: Array) -> Array:
        """Return each polynomial's value at every element of the field."""
        return (polynomials @ self.powers[: polynomials.shape[-1]]).astype(int) % self.prime

    def with_roots(self, roots: Array, length: int) -> Array:
        """Return the product of (X - root) over all roots, as `length` coefficients."""
        product = np.zeros(length, int)
        product[0] = 1
        for root in roots:
            product = self._times_factor(product, root)
        return product

    def interpolate(self, points: Array, values: Array) -> Array:
        """Return the polynomial of the least degree through these points, by Newton's method."""
        polynomial = np.zeros(len(points), int)
        basis = self.with_roots(points[:0], len(points))
        for point, value, powers in zip(points, values, self.powers[: len(points), points].T.astype(int), strict=True):
            step = (value - polynomial @ powers) * self.inverses[basis @ powers % self.prime] % self.prime
            polynomial = (polynomial + step * basis) % self.prime
            basis = self._times_factor(basis, point)
        return polynomial

    def decode(self, values: Array, subsets: Array, size: int) -> list[Array | None]:
        """Return, for each subset of the field, the polynomial that most of the values on it follow, or None.

        A polynomial is found if the values that follow it outnumber the others by at least `size`.

        Args:
            values: one value for each element of the field.
            subsets: subsets x elements, which is true for the members of each subset.
            size: how many coefficients the polynomial has.
        """
        checks = subsets.sum(1) - size
        syndromes = (self._check_weights(subsets) * values) @ self.powers[: max(1, checks.max())].T
        locators, errors = self._locate_errors(syndromes.astype(int) % self.prime, checks)
        polynomials: list[Array | None] = [None] * len(subsets)
        for index in np.flatnonzero(2 * errors <= checks):
            wrong = subsets[index] & (self.evaluate(locators[index, errors[index] :: -1]) == 0)
            if wrong.sum() == errors[index]:
                points = np.flatnonzero(subsets[index] & ~wrong)[:size]
                polynomials[index] = self.interpolate(points, values[points])
        return polynomials

    def _times_factor(self, polynomial: Array, root: int) -> Array:
        """Return the polynomial times (X - root), in as many coefficients as it had."""
        product = polynomial * -int(root)
        product[1:] += polynomial[:-1]
        return product % self.prime

    @cached_property
    def _logarithms(self) -> tuple[Array, Array]:
        """The powers of a generator, and the logarithm to that base of each difference of two elements."""
        generator = np.flatnonzero((self.powers[1:-1, 1:] != 1).all(0))[0] + 1
        exponentials = self.powers[:-1, generator].astype(int)
        logarithms = np.zeros(self.prime)
        logarithms[exponentials] = np.arange(self.prime - 1)
        return exponentials, logarithms[np.arange(self.prime) - np.arange(self.prime)[:, None]]

    def _check_weights(self, subsets: Array) -> Array:
        """Return, for each member of each subset, one over the product of its differences from the other members."""
        exponentials, differences = self._logarithms
        return subsets * exponentials[-(subsets @ differences).astype(int) % (self.prime - 1)]

    def _locate_errors(self, syndromes: Array, checks: Array) -> tuple[Array, Array]:
        """Return each row's error locator and its number of errors, by the algorithm of Berlekamp and Massey.

        The locator is the shortest linear recurrence that the row's first `checks` syndromes follow.
        """
        rows, steps = syndromes.shape
        locator, earlier = np.zeros((2, rows, steps // 2 + 2), int)
        locator[:, 0] = earlier[:, 1] = 1
        lengths = np.zeros(rows, int)
        earlier_miss = np.ones(rows, int)
        for step in range(steps):
            width = min(step + 1, locator.shape[1])
            miss = np.vecdot(locator[:, :width], syndromes[:, step::-1][:, :width]) % self.prime * (step < checks)
            factor = miss * self.inverses[earlier_miss] % self.prime
            grows = (miss != 0) & (2 * lengths <= step)
            kept = np.where(grows[:, None], locator, earlier)
            locator = (locator - factor[:, None] * earlier) % self.prime
            earlier[:, 1:] = kept[:, :-1]
            lengths = np.where(grows, step + 1 - lengths, lengths)
            earlier_miss = np.where(grows, miss, earlier_miss)
        return locator, lengths
