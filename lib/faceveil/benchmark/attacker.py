"""The faces of the parameter `attacker_data`, which only the attacker knows."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from faceveil.benchmark.study import Study, embed, fit_split
from faceveil.core.arrays import Array, Arrays, blocks, flat, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.params import Params
from faceveil.core.protocols import MIN_PEOPLE, rows_by_person
from faceveil.data import Samples
from faceveil.data.images import fitted
from faceveil.data.listing import ALSO_EVALUATED
from faceveil.data.loading import Background, samples_of
from faceveil.data.names import name_key
from faceveil.features.fit import FITTED
from faceveil.features.models import face_model

SAME_SAMPLE = 0.99  # A copy keeps this cosine with its original, even if it has been scaled, rounded or resized.


def read_attacker_data(samples: Samples, params: Params, source: Background) -> Samples:
    """Return the samples of `source` without the people of the data, since an attacker never sees a victim.

    Someone is one of those if they have the same name there, or if any sample of theirs is a copy of one there.
    """
    if samples.traits:
        raise FaceveilError("attacker_data cannot be used with named traits: leave it out")
    if samples.are_photos and not isinstance(source, str | Path) and any(face_model(name) for name in params.features):
        raise FaceveilError(f"features {params.features} need the photos at full size: give attacker_data as a path")
    try:
        known = _like(samples, samples_of(source, params.subject_pattern))
    except FaceveilError as error:
        raise FaceveilError(f"attacker_data cannot be used: {error}") from None

    in_data = ~samples.used["background"]
    names = set(map(name_key, samples.subjects[in_data].tolist()))
    is_namesake = np.array([name_key(subject) in names for subject in known.subjects.tolist()])
    is_alias = np.isin(known.people, known.people[_are_copies(known.values, samples.values[in_data])])
    known = known.without(is_namesake | is_alias, ALSO_EVALUATED)
    if len(np.unique(known.subjects)) < MIN_PEOPLE:
        raise FaceveilError(
            f"attacker_data needs at least {MIN_PEOPLE} people who share neither a name nor a sample with the data: "
            "use other people or, if they are others, other names"
        )
    return known


def describe_attacker_data(known: Samples) -> str:
    """Return the line that tells the user how much of `attacker_data` is used."""
    left_out = np.sum(known.listing["reason"] == ALSO_EVALUATED)
    return (
        f"The attacker knows {len(known.subjects):,} samples of attacker_data. Another {left_out:,} are left out, "
        "because their people share a name or a sample with the data."
    )


def _like(samples: Samples, known: Samples) -> Samples:
    """Return the attacker's samples in the form that the study's have, or refuse them."""
    if known.are_photos and samples.are_photos:
        height, width = samples.values.shape[1:]
        pictures = [fitted(Image.fromarray(grey), (width, height)) for grey in known.values]
        return replace(known, values=np.array(pictures))
    if known.values.shape[1:] != samples.values.shape[1:] or known.are_bits != samples.are_bits:
        raise FaceveilError("like the data, it must hold photos, or bits, or real embeddings of the same length")
    return known


def _are_copies(values: Array, originals: Array) -> Array:
    """Return whether each of the samples is a copy of one of the originals."""
    originals = unit(flat(originals).astype(np.float32))
    mean = originals.mean(0)
    originals = unit(originals - mean)
    cosines = []
    for part in blocks(len(values), 4 * max(originals.shape)):
        centred = unit(unit(flat(values[part]).astype(np.float32)) - mean)
        cosines.append((centred @ originals.T).max(1))
    return np.concatenate(cosines) > SAME_SAMPLE


@dataclass(frozen=True)
class Attacker:
    """An attacker's own samples. They go through the study's feature extractors, which nothing here changes."""

    study: Study
    samples: Samples
    embeddings: Arrays  # for each face model, samples x values
    _people: dict[tuple[str, int], list[Array]] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, source: Background) -> Attacker:
        """Read the attacker's samples, and embed them with the study's face models."""
        samples = read_attacker_data(study.samples, study.params, source)
        samples, embeddings, _ = embed(samples, study.params.model_copy(update={"data": source, "background": None}))
        return cls(study, samples, embeddings)

    def people(self, features: str, repeat: int) -> list[Array]:
        """Return samples x features for each of the attacker's people, as one split's extractor gives them."""
        if (features, repeat) not in self._people:
            extractor = self.study.features[features].extractor
            if features in FITTED:
                extractor = fit_split(self.study, self.study.bare_splits[repeat])[features]
            vectors = extractor(self.embeddings.get(features, self.samples.values)).astype(float)
            self._people[features, repeat] = [vectors[rows] for rows in rows_by_person(self.samples.people)]
        return self._people[features, repeat]
