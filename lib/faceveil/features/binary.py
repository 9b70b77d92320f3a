"""Binary codes found by a genetic algorithm: an interpretation of Hamouda et al. 2016.

Each bit tells on which side of a hyperplane a face lies. An individual is a whole code, since bits that are
rewarded one by one all converge on the same few hyperplanes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from faceveil.core.arrays import Array, matrix_power, orthonormal, unit
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.features.pca import Eigenfaces

SHRINKAGE = 0.2
POPULATION = 16
PARENTS = 4
MUTATION_RATE = 0.05
MUTATION_SIZE = 0.5
FITNESS_SAMPLES = 400


@dataclass(frozen=True)
class Evolution:
    """The outcome of the genetic algorithm."""

    extractor: Extractor  # It gives the bits of the fittest code.
    fitness: Array  # One row for each generation, and one column for each individual.


def evolve_code(
    eigenfaces: Eigenfaces,
    inputs: Array,
    people: Array,
    *,
    bits: int,
    generations: int,
    rng: Generator,
    scaled: bool = True,
) -> Evolution:
    """Evolve the hyperplanes whose bits best tell these people apart.

    Args:
        eigenfaces: the components in whose space the hyperplanes lie.
        inputs: N pictures or vectors to fit on.
        people: a number for the person in each of them.
        bits: the length of the code.
        generations: how many generations to breed. With 0, the code is the random one that evolution starts from.
        rng: the source of all randomness.
        scaled: whether a code is scaled to about unit length.
    """
    coordinates = eigenfaces.coordinates(inputs).astype(float)
    whitening = _within_person_whitening(coordinates, people)
    judged = _whole_people(people, rng)
    points = coordinates[judged] @ whitening
    same = same_person(people[judged])

    start = orthonormal(len(whitening), bits, rng, float).T
    population = [start] + [_mutated(start, rng) for _ in range(POPULATION - 1)]
    history = [[fitness(code, points, same) for code in population]]
    for _ in range(generations):
        parents = [population[index] for index in np.argsort(history[-1])[-PARENTS:]]
        children = [_mutated(_crossed(parents, rng), rng) for _ in range(POPULATION - PARENTS)]
        population = parents + children
        history.append(sorted(history[-1])[-PARENTS:] + [fitness(code, points, same) for code in children])
    best = population[np.argmax(history[-1])] if generations else start
    weights = eigenfaces.directions @ (whitening @ best.T)
    return Evolution(Extractor(eigenfaces.mean, weights, Space("bits", scaled)), np.array(history))


def _within_person_whitening(coordinates: Array, people: Array) -> Array:
    """Return the matrix that shrinks the directions in which one person's photos differ."""
    _, index, counts = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), coordinates.shape[1]))
    np.add.at(means, index, coordinates / counts[index, None])
    residuals = coordinates - means[index]
    scatter = residuals.T @ residuals / len(residuals)
    if not scatter.any():  # Nobody has two photos.
        return np.eye(len(scatter))
    return matrix_power(scatter + SHRINKAGE * scatter.diagonal().mean() * np.eye(len(scatter)), -0.5)


def _whole_people(people: Array, rng: Generator) -> Array:
    """Return the rows to judge fitness on: up to ten each of random people, and those with a single photo last."""
    rows = [np.flatnonzero(people == person)[:10] for person in rng.permutation(np.unique(people))]
    return np.concatenate(sorted(rows, key=lambda persons_rows: len(persons_rows) == 1))[:FITNESS_SAMPLES]


def same_person(people: Array) -> Array:
    """Return the flat indices, in a table of samples x samples, at which both samples are one person's."""
    return np.flatnonzero(people[:, None] == people)


def fitness(code: Array, points: Array, same: Array) -> float:
    """Return the decidability d' between how well two people's codes agree and how well one person's do.

    Args:
        code: bits x dimensions, with one hyperplane in each row.
        points: samples x dimensions.
        same: what `same_person` gives for these samples.
    """
    signs = (points @ code.T > 0) * np.float32(2) - 1
    agreement = (signs @ signs.T).ravel().astype(float)
    genuine = agreement[same]
    within = genuine[same // len(points) < same % len(points)]  # Each pair counts once, and no sample with itself.
    if not len(within) or len(genuine) == len(agreement):
        return 0.0
    # The pairs of two people are most of all pairs, so their moments are quickest had by subtraction.
    impostor_count = len(agreement) - len(genuine)
    mean = (agreement.sum() - genuine.sum()) / impostor_count
    variance = (agreement @ agreement - genuine @ genuine) / impostor_count - mean**2
    return float((within.mean() - mean) / np.sqrt((within.var() + variance) / 2 + 1e-9))


def _crossed(parents: list[Array], rng: Generator) -> Array:
    """Return a child that takes each of its hyperplanes from one of two random parents."""
    mother, father = rng.choice(len(parents), 2, replace=False)
    return np.where(rng.random((len(parents[0]), 1)) < 0.5, parents[mother], parents[father])


def _mutated(code: Array, rng: Generator) -> Array:
    """Return a copy of a code in which a few hyperplanes are turned a little."""
    child = code.copy()
    chosen = rng.random(len(code)) < MUTATION_RATE
    child[chosen] = unit(code[chosen] + MUTATION_SIZE * unit(rng.standard_normal(code[chosen].shape)))
    return child
