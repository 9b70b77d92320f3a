"""Attacks on row permutation. Each entry of the template is an equation in two values of the face's code."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigh
from scipy.special import logsumexp

from faceveil.attacks.base import Linker
from faceveil.attacks.joint import inversions
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.linear import solve_systems
from faceveil.attacks.signs import face_with_signs, known_signs, oriented, sign_coupling
from faceveil.core.arrays import Array, unit
from faceveil.schemes import Records
from faceveil.schemes.base import bipolar
from faceveil.schemes.permutation import Permutation
from faceveil.schemes.token import Key


def solve_pairs(scheme: Permutation, systems: Sequence[Records], knowledge: Knowledge, rng: Generator) -> Array:
    """Return the likeliest face that has a victim's stored sums or, for bits, their stored XORs."""
    if scheme.on_bits:
        return _solve_xors(scheme, systems, knowledge)
    return solve_systems(scheme, partial(_matrix, scheme), systems, knowledge)


def _matrix(scheme: Permutation, key: Key) -> Array:
    """Return features x entries: the matrix by which this key multiplies real features."""
    return scheme.transform(key, scheme.centre + np.eye(len(scheme.centre)))


def shifted_rows(scheme: Permutation, first: Records, second: Records) -> Array:
    """Return distances between records, from how well their shifted rows correlate.

    Each row of a template shares a row of the face with two rows of the other, under shifts that can be tried.
    """
    others = _row_spectra(scheme, second["template"])
    width = 2 * first["template"].shape[1] // scheme.rows
    evidence = []
    for record in _row_spectra(scheme, first["template"]):
        correlations = np.fft.irfft(record[:, None].conj() * others[:, None], width)
        evidence.append((logsumexp(width * correlations / 2, axis=(2, 3)) - np.log(correlations[0, 0].size)).sum(1))
    return -np.array(evidence)


def _row_spectra(scheme: Permutation, templates: Array) -> Array:
    """Return records x rows x frequencies: the spectrum of each row of the templates."""
    values = 2.0 * templates - 1 if scheme.on_bits else templates
    return np.fft.rfft(unit(values.reshape(len(values), scheme.rows // 2, -1)))


def _solve_xors(scheme: Permutation, systems: Sequence[Records], knowledge: Knowledge) -> Array:
    """Each XOR says whether two bits agree. So the bits fall into groups, and only each group's sign is left open."""
    known = known_signs(scheme, knowledge)
    coupling = sign_coupling(known)
    signs = []
    for evidence in zip(*map(scheme.keyed, systems), strict=True):
        members = _groups(known.shape[1], evidence)
        # Relaxed to real numbers, the likeliest signs are the eigenvector that the coupling punishes least.
        leanings = eigh(members.T @ coupling @ members, subset_by_index=[0, 0])[1][:, 0]
        signs.append(np.sign(members) @ (bipolar(leanings) * np.abs(leanings).clip(min=0.2 * np.abs(leanings).max())))
    return face_with_signs(scheme, oriented(np.array(signs), known), knowledge)


def _groups(length: int, evidence: Sequence[tuple[Key, Array]]) -> Array:
    """Return bits x groups: the sign of each bit if its group's sign is +1, with each column at length one.

    `evidence` holds one victim's key and template in each system.
    """
    group = np.arange(length + 1)
    sign = np.ones(length + 1)
    for key, xors in evidence:
        for first, second, differ in zip(*key, xors, strict=True):
            joining = group == group[second]
            if not joining[first]:
                sign[joining] *= sign[first] * sign[second] * (-1 if differ else 1)
                group[joining] = group[first]
    return unit((np.unique(group[:length])[:, None] == group[:length]) * sign[:length]).T


ATTACKS = [*inversions(solve_pairs), Linker("shifted_rows", "template_only", shifted_rows)]
