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
    extractor: Extractor
    fitness: Array  # generations x individuals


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
    coordinates = eigenfaces.coordinates(inputs).astype(float)
    whitening = _within_person_whitening(coordinates, people)
    judged = _whole_people(people, rng)
    points, same = coordinates[judged] @ whitening, same_person(people[judged])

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
    """Shrinks the directions in which one person's photos differ."""
    _, index, counts = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), coordinates.shape[1]))
    np.add.at(means, index, coordinates / counts[index, None])
    residuals = coordinates - means[index]
    scatter = residuals.T @ residuals / len(residuals)
    if not scatter.any():  # nobody has two photos
        return np.eye(len(scatter))
    return matrix_power(scatter + SHRINKAGE * scatter.diagonal().mean() * np.eye(len(scatter)), -0.5)


def _whole_people(people: Array, rng: Generator) -> Array:
    """Rows to judge fitness on: up to ten photos each of random people, those with a single photo last."""
    rows = [np.flatnonzero(people == person)[:10] for person in rng.permutation(np.unique(people))]
    return np.concatenate(sorted(rows, key=lambda own: len(own) == 1))[:FITNESS_SAMPLES]


def same_person(people: Array) -> Array:
    """The flat places, in samples x samples, at which both are one person's."""
    return np.flatnonzero(people[:, None] == people)


def fitness(code: Array, points: Array, same: Array) -> float:
    """The decidability d' between the agreement of two people's codes and that of one person's.

    `code` is bits x dimensions, `points` is samples x dimensions, and `same` is from `same_person`.
    """
    signs = (points @ code.T > 0) * np.float32(2) - 1
    agreement = (signs @ signs.T).ravel().astype(float)
    own = agreement[same]
    within = own[same // len(points) < same % len(points)]
    if not len(within) or len(own) == len(agreement):
        return 0.0
    # The pairs of two people are most of all pairs, so their moments are quickest had by subtraction.
    others = len(agreement) - len(own)
    mean = (agreement.sum() - own.sum()) / others
    variance = (agreement @ agreement - own @ own) / others - mean**2
    return float((within.mean() - mean) / np.sqrt((within.var() + variance) / 2 + 1e-9))


def _crossed(parents: list[Array], rng: Generator) -> Array:
    mother, father = rng.choice(len(parents), 2, replace=False)
    return np.where(rng.random((len(parents[0]), 1)) < 0.5, parents[mother], parents[father])


def _mutated(code: Array, rng: Generator) -> Array:
    child, chosen = code.copy(), rng.random(len(code)) < MUTATION_RATE
    child[chosen] = unit(code[chosen] + MUTATION_SIZE * unit(rng.standard_normal(code[chosen].shape)))
    return child
