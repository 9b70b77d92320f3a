"""The verifier's decision without its hashes, for many locks at once: when it would try a subset's true values."""

import numpy as np

from faceveil.core.arrays import Array, blocks
from faceveil.schemes.lock_layout import Guesses, Layout

PEOPLE_AT_ONCE = 256
FIRST_SUBSETS = 2048  # which let most owners in, so that their thousands of other matches need not be priced


def hashes_to_open(layout: Layout, enrolled: Array, probes: Array, enough: float = 0) -> Array:
    """People x probes, from their whitened faces: the least budget at which `Layout.opens` is true, or infinity.

    Where that is no more than `enough`, the answer may be any budget up to `enough` at which it is true.
    """
    groups = list(blocks(len(enrolled), 1, PEOPLE_AT_ONCE))
    true_values = [np.column_stack([layout.codes(face) for face in enrolled[group]]) for group in groups]
    needed = np.empty((len(enrolled), len(probes)))
    for probe, face in enumerate(probes):
        guesses = layout.guesses(face)
        for group, values in zip(groups, true_values, strict=True):
            needed[group, probe] = _attempts_until_true(layout.subsets, values, guesses, enough)
    return needed


def _attempts_until_true(subsets: Array, true_values: Array, guesses: Guesses, enough: float) -> Array:
    """For each person, the attempts that it takes to reach the true values (codes x people) of any subset."""
    ranks: Array = np.zeros(true_values.shape, np.uint8)  # of each true value among the candidates, from 1; else 0
    for rank, values in enumerate(guesses.values.T, 1):
        ranks += (true_values == values[:, None]).view(np.uint8) * np.uint8(rank)
    needed = np.full(ranks.shape[1], np.inf)
    for part in (subsets[:, :FIRST_SUBSETS], subsets[:, FIRST_SUBSETS:]):
        numbers, people = _subsets_of_candidates(part, (ranks > 0) & (needed > enough))
        costs = sum(guesses.costs[codes, ranks[codes, people] - 1] for codes in part[:, numbers])
        np.minimum.at(needed, people, guesses.attempts.take(costs))
    return needed


def _subsets_of_candidates(subsets: Array, is_candidate: Array) -> tuple[Array, Array]:
    """The pairs of a subset and a person in which every true value is a candidate. For strangers there are few.

    With a bit for each person, one pass over the subsets serves everyone.
    """
    words = -(-is_candidate.shape[1] // 64)
    packed = np.zeros((len(is_candidate), words * 8), np.uint8)
    packed[:, : -(-is_candidate.shape[1] // 8)] = np.packbits(is_candidate, axis=1, bitorder="little")
    bits = packed.view("<u8")
    complete = bits.take(subsets[0], axis=0)
    for place in subsets[1:]:
        complete &= bits.take(place, axis=0)

    hits = np.flatnonzero(complete != 0)
    remaining, positions = complete.take(hits), [np.empty(0, np.intp)]
    while len(hits):
        lowest_bit = remaining & -remaining
        positions.append(hits * 64 + np.bitwise_count(lowest_bit - 1))
        more = remaining != lowest_bit
        hits, remaining = hits[more], (remaining ^ lowest_bit)[more]
    numbers, people = np.divmod(np.concatenate(positions), words * 64)
    return numbers, people
