"""Inversion of the schemes that project the face, for an attacker who holds the token."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from faceveil.attacks.descent import minimise, on_device
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array, blocks
from faceveil.schemes import Records
from faceveil.schemes.base import TOKEN
from faceveil.schemes.biohash import BioHash
from faceveil.schemes.gan import Tensor
from faceveil.schemes.iom import IndexOfMax
from faceveil.schemes.mlp_hash import MlpHash
from faceveil.schemes.random_projection import RandomProjection
from faceveil.schemes.token import TokenScheme

SHARPNESS = 8

Mismatch = Callable[[list[Tensor], Tensor, Tensor], Tensor]  # keys, templates, directions -> a loss for each victim


def solve_linear(scheme: RandomProjection, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    matrices = (scheme.key(token)[0] for token in records[TOKEN])
    pairs = zip(matrices, records["template"], strict=True)
    return np.array([knowledge.likeliest(m @ m.T, m @ (template + scheme.centre @ m)) for m, template in pairs])


def fit_signs(scheme: BioHash, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    def mismatch(keys: list[Tensor], templates: Tensor, directions: Tensor) -> Tensor:
        return _sign_mismatch((directions @ keys[0])[:, 0], templates)

    return _fit_direction(mismatch, scheme, records, knowledge, rng)


def fit_maxima(scheme: IndexOfMax, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    def mismatch(keys: list[Tensor], templates: Tensor, directions: Tensor) -> Tensor:
        logits = (directions @ keys[0]).reshape(-1, scheme.m, scheme.q) * SHARPNESS / directions.shape[-1] ** 0.5
        return -logits.log_softmax(-1).gather(-1, templates.long()[..., None]).sum((1, 2))

    return _fit_direction(mismatch, scheme, records, knowledge, rng)


def fit_network(scheme: MlpHash, records: Records, knowledge: Knowledge, rng: Generator) -> Array:
    def mismatch(keys: list[Tensor], templates: Tensor, directions: Tensor) -> Tensor:
        margins = scheme.margins(keys, directions)[:, 0]
        return _sign_mismatch(margins / margins.std(1, keepdim=True) / 2, templates)

    return _fit_direction(mismatch, scheme, records, knowledge, rng)


def _sign_mismatch(margins: Tensor, bits: Tensor) -> Tensor:
    from torch.nn.functional import softplus

    return softplus(SHARPNESS * margins * (1 - 2 * bits.float())).sum(1)


def _fit_direction(
    mismatch: Mismatch, scheme: TokenScheme, records: Records, knowledge: Knowledge, rng: Generator
) -> Array:
    """The likeliest direction from the centre, when the template's hard decisions are taken as soft evidence."""
    spread = (knowledge.spread / np.sqrt(knowledge.covariance.diagonal().mean())).astype(np.float32)

    def fit(part: slice) -> Array:
        layers = zip(*(scheme.key(token) for token in records[TOKEN][part]), strict=True)
        keys = [on_device(np.array(layer, np.float32), knowledge.device) for layer in layers]
        templates, shaping = (on_device(array, knowledge.device) for array in (records["template"][part], spread))

        def loss(points: Tensor) -> Tensor:
            return mismatch(keys, templates, (points @ shaping)[:, None]) + (points**2).sum(1) / 2

        start = 0.1 * rng.standard_normal((len(templates), len(spread)), np.float32)
        return minimise(loss, on_device(start, knowledge.device), rate=0.2, steps=100) @ spread

    key_bytes = sum(array.nbytes for array in scheme.key(records[TOKEN][0]))
    directions = np.concatenate([fit(part) for part in blocks(len(records[TOKEN]), key_bytes)])
    return knowledge.face_towards(scheme.centre, directions)
