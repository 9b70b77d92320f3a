"""A lock that needs every trait, because each trait has places of its own in every subset."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from faceveil.core.arrays import Array, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.space import Trait
from faceveil.schemes.lock import Lock
from faceveil.schemes.lock_blocks import BlockLayout
from faceveil.schemes.lock_layout import Layout
from faceveil.schemes.whitened import Whitened

# These are the sizes from the strongest to the weakest, as (places, directions).
LADDER = ((6, 256), (5, 256), (5, 128), (4, 256), (4, 160), (4, 96), (4, 64), (3, 256), (3, 128), (3, 64), (3, 32))


@dataclass(frozen=True)
class TraitLock(Lock):
    """Each trait is whitened on its own, and keeps as many axes as the shortest trait has.

    Attributes:
        places: how many codes each trait has in a subset.
        names: the traits that the lock needs. A trait without weight is not in the vectors, and so not among them.
    """

    title = "Lock on every trait"
    summary = "A lock whose every hash covers codes of each trait, so that no trait opens it alone."
    built_in_attacks = "faceveil.attacks.trait_lock:ATTACKS"
    needs_every_trait = True
    choices = tuple({"places": places, "directions": count} for places, count in LADDER)

    places: int = 4
    subset_size: int = field(default=1, repr=False)
    names: tuple[str, ...] = field(default=(), repr=False, kw_only=True)

    def fit(self, background: Array, traits: tuple[Trait, ...] = ()) -> Self:
        held = [trait for trait in traits if trait.weight > 0] or [Trait("whole", slice(None), 1)]
        whitenings = [Whitened().fit(background[:, trait.columns]).whitening for trait in held]
        axes = min(whitening.shape[1] for whitening in whitenings)
        axes = max(axes - axes % self.places, self.places)
        joined = np.zeros((background.shape[1], len(held), axes))
        for number, (trait, whitening) in enumerate(zip(held, whitenings, strict=True)):
            if whitening.shape[1] < axes:
                raise FaceveilError(f"the trait {trait.name} varies in too few directions for {self.places} places")
            joined[trait.columns, number] = whitening[:, :axes]
        return replace(
            self,
            subset_size=self.places * len(held),
            names=tuple(trait.name for trait in held),
            centre=background.mean(0),
            whitening=joined.reshape(len(joined), -1),
        )

    def whiten(self, vectors: Array) -> Array:
        """Return the whitened vectors at unit length, of which every trait has an equal share."""
        by_trait = super().whiten(vectors).reshape(*vectors.shape[:-1], len(self.names), -1)
        return unit(unit(by_trait).reshape(*vectors.shape[:-1], -1))

    def layout(self, salt: bytes) -> Layout:
        return TraitLayout(self, salt)

    def remainders(self) -> dict[str, Self]:
        """Return, for each trait, the lock of the other traits' places. That is all that stops a thief who has it."""
        if len(self.names) < 2:
            return {}
        by_trait = np.split(self.whitening, len(self.names), axis=1)
        subset_size = self.subset_size - self.places
        remainders = {}
        for name in self.names:
            others = [number for number, other in enumerate(self.names) if other != name]
            remainders[name] = replace(
                self,
                subset_size=subset_size,
                codes=self.codes // self.subset_size * subset_size,
                names=tuple(self.names[number] for number in others),
                whitening=np.hstack([by_trait[number] for number in others]),
            )
        return remainders


@dataclass(frozen=True)
class TraitLayout(BlockLayout):
    """Each trait is rotated on its own, so that every block, and with it every place, sees one trait only."""

    lock: TraitLock

    @cached_property
    def rotation(self) -> Array:
        size = self.lock.places * self.width
        rotations = [self._orthonormal(f"rotation of {name}".encode(), size, size) for name in self.lock.names]
        return block_diag(*rotations).astype(np.float32)
