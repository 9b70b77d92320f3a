"""Work out the verifier's decisions for many locks at once, without hashing.

A lock opens as soon as the verifier tries the true values of any subset, and the codes tell when that would be.
"""

import numpy as np

from faceveil.core.arrays import Array, blocks
from faceveil.schemes.lock_layout import Guesses, Layout

PEOPLE_AT_ONCE = 256
# So many subsets let most owners in. They are searched first, so that an owner's other matches need not be priced.
FIRST_SUBSETS = 2048


def hashes_to_open(layout: Layout, enrolled: Array, probes: Array, enough: float = 0) -> Array:
    """Return people x probes: the least budget at which `Layout.opens` is true, or infinity if it never is.

    Args:
        layout: the layout that all the locks share.
        enrolled: people x axes, the whitened faces that are locked.
        probes: probes x axes, also whitened.
        enough: where the least budget is no more than this, the answer may be any that suffices, up to this.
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
    """Return, for each person, how many attempts it takes to reach any subset's `true_values` (codes x people)."""
    # A true value's rank among the candidates counts from 1, and is 0 if it is no candidate.
    ranks: Array = np.zeros(true_values.shape, np.uint8)
    for rank, values in enumerate(guesses.values.T, 1):
        ranks += (true_values == values[:, None]).view(np.uint8) * np.uint8(rank)
    needed = np.full(ranks.shape[1], np.inf)
    for part in (subsets[:, :FIRST_SUBSETS], subsets[:, FIRST_SUBSETS:]):
        numbers, people = _subsets_of_candidates(part, (ranks > 0) & (needed > enough))
        costs = sum(guesses.costs[codes, ranks[codes, people] - 1] for codes in part[:, numbers])
        np.minimum.at(needed, people, guesses.attempts.take(costs))
    return needed


def _subsets_of_candidates(subsets: Array, is_candidate: Array) -> tuple[Array, Array]:
    """Return the subset and the person of each pair in which every true value is a candidate.

    `is_candidate` is codes x people. It is packed into a bit for each person, so that one pass over the subsets serves
    everyone. Strangers have few such pairs.
    """
    codes, people = is_candidate.shape
    padded = np.zeros((codes, people + -people % 64), bool)  # np.pad takes too long for something done for each probe.
    padded[:, :people] = is_candidate
    bits = np.packbits(padded, axis=1, bitorder="little").view("<u8")
    complete = bits.take(subsets[0], axis=0)
    for place in subsets[1:]:
        complete &= bits.take(place, axis=0)

    # Each round takes the lowest set bit out of every word that still has one.
    hits = np.flatnonzero(complete != 0)
    remaining = complete.take(hits)
    positions = [np.empty(0, np.intp)]
    while len(hits):
        lowest_bit = remaining & -remaining
        positions.append(hits * 64 + np.bitwise_count(lowest_bit - 1))
        more = remaining != lowest_bit
        hits = hits[more]
        remaining = (remaining ^ lowest_bit)[more]
    return np.divmod(np.concatenate(positions), padded.shape[1])
