"""Try a scheme on a few faces before it is measured, since a slip in it would read as a secure result."""

from collections.abc import Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np

from faceveil.core.arrays import Array, seeded
from faceveil.core.errors import FaceveilError
from faceveil.core.optional import call_offering
from faceveil.schemes import default_settings
from faceveil.schemes.base import THREATS, TOKEN, Attributes, Records, record_fields

MEMBERS = ("exposes", "fixed_threshold", "fit", "enroll", "distance")
PEOPLE = 4


def check_interface(name: str, scheme: Any) -> None:
    """Refuse a scheme whose attributes are missing or ill-formed, without running it. The message calls it `name`."""
    if missing := [member for member in MEMBERS if not hasattr(scheme, member)]:
        raise FaceveilError(f"scheme {name} lacks {', '.join(missing)}: see docs/own-scheme.md")
    if not hasattr(scheme, "__dataclass_fields__"):
        raise FaceveilError(f"scheme {name} must be a dataclass of its settings: add @dataclass(frozen=True)")
    exposes = scheme.exposes
    is_well_formed = isinstance(exposes, Mapping) and set(exposes) == set(THREATS)
    if not is_well_formed or not all(isinstance(exposes[threat], Set | list | tuple) for threat in THREATS):
        raise FaceveilError(f"{name}.exposes is {exposes!r}: build it with exposing('template', secret=[...])")
    for weaker, stronger in pairwise(THREATS):
        if not set() < set(exposes[weaker]) <= set(exposes[stronger]):
            raise FaceveilError(f"{name}.exposes must give {weaker} a field, and {stronger} all that {weaker} sees")
    if scheme.fixed_threshold is not None and not isinstance(scheme.fixed_threshold, int | float):
        raise FaceveilError(f"{name}.fixed_threshold is {scheme.fixed_threshold!r}: use None, or a number such as 0.5")
    if (unheld := sorted(_secrets(scheme) - {TOKEN})) and not Attributes.of(scheme).key_holder:
        raise FaceveilError(
            f"{name} does not say who holds its secret {unheld[0]!r}: name that field 'token' if each person carries "
            "it, or set key_holder = True if a party apart from the database does"
        )
    for choice in Attributes.of(scheme).choices:
        if not isinstance(choice, Mapping) or not choice.keys() <= default_settings(scheme).keys():
            raise FaceveilError(f"{name}.choices holds {choice!r}: each must be a dict of the dataclass's fields")


def check_behaviour(
    name: str, scheme: Any, faces: Array, subjects: Array, enroll_samples: int, traits: Any = ()
) -> None:
    """Enroll and verify a few faces, and refuse a scheme that does not keep to the interface.

    Args:
        name: what the message calls the scheme.
        scheme: the scheme, which is not fitted yet.
        faces: samples x features, to fit it on and to try it with.
        subjects: the number of the person in each of those samples.
        enroll_samples: from how many samples each person enrolls.
        traits: where each trait lies in the vectors, if they fuse several.
    """
    fitted = call_offering(scheme.fit, faces, subjects=subjects, traits=traits)
    if not isinstance(fitted, type(scheme)):
        raise FaceveilError(f"{name}.fit returned {type(fitted).__name__}: it must return the scheme, such as self")
    probes = faces[np.linspace(0, len(faces) - 1, PEOPLE + 1).astype(int)]
    samples = np.repeat(probes[:PEOPLE, None], enroll_samples, axis=1)
    records, again = (fitted.enroll(samples.copy(), seeded("check").spawn(PEOPLE)) for _ in range(2))
    _check_records(name, fitted, records)

    # There is one more probe than there are people, so that a transposed result shows.
    distances = np.asarray(fitted.distance(records, probes.copy()))
    _check_distances(name, distances)
    if not np.allclose(distances, fitted.distance(again, probes.copy()), atol=1e-4):
        raise FaceveilError(f"{name}.enroll gives other records for the same rngs: draw all randomness from them")
    is_genuine = np.eye(PEOPLE, PEOPLE + 1, dtype=bool)
    if distances[is_genuine].min() > distances[~is_genuine].max():
        raise FaceveilError(f"{name}.distance is highest for the enrolled face: negate it, so that less is more alike")
    of_other_faces = fitted.enroll(samples[::-1].copy(), seeded("check").spawn(PEOPLE))
    for secret in sorted(_secrets(fitted)):
        if not np.array_equal(records[secret], of_other_faces[secret]):
            raise FaceveilError(
                f"{name}'s secret {secret!r} depends on the face, so it is part of the template: see that the two are "
                "not swapped, or list it under database="
            )
    if TOKEN in records:
        _check_distances(name, np.asarray(fitted.distance(records, probes, records[TOKEN][[*range(PEOPLE), 0]])))


def _secrets(scheme: Any) -> set[str]:
    """Return the fields of a record that a thief of the database does not see."""
    return set(record_fields(scheme)) - set(scheme.exposes["database"])


def _check_records(name: str, scheme: Any, records: Records) -> None:
    """Refuse records that are no dict of arrays, or whose fields are not those that `exposes` names."""
    if not isinstance(records, Mapping):
        raise FaceveilError(f"{name}.enroll returned {type(records).__name__}: it must return a dict of arrays")
    for field, values in records.items():
        if not isinstance(values, np.ndarray) or values.shape[:1] != (PEOPLE,) or values.dtype.kind not in "biuf":
            raise FaceveilError(
                f"{name}.enroll gave {field!r} of shape {np.shape(values)} for {PEOPLE} people: each field must be "
                "a NumPy array of numbers whose first axis is people"
            )
    if absent := sorted(record_fields(scheme) - records.keys()):
        raise FaceveilError(f"{name}.exposes names {absent[0]!r}, but its records hold {sorted(records)}: mend one")
    if hidden := sorted(records.keys() - scheme.exposes["full_disclosure"]):
        raise FaceveilError(
            f"{name}.exposes leaves out the field {hidden[0]!r}, so that no attacker would see it: list it under "
            "database= or secret="
        )


def _check_distances(name: str, distances: Array) -> None:
    if distances.shape != (PEOPLE, PEOPLE + 1) or not np.isfinite(distances).all():
        raise FaceveilError(
            f"{name}.distance gave the shape {distances.shape} for {PEOPLE} records and {PEOPLE + 1} probes: it "
            "must return finite values, people x probes"
        )
