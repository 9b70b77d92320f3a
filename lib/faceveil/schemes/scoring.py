"""Enroll a cohort under any scheme, and compare its probes with its records."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil

import numpy as np

from faceveil.core.arrays import Array, blocks, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.scores import Scores
from faceveil.schemes.base import TOKEN, Attributes, Pretrainable, Records, Scheme, Simulated
from faceveil.schemes.token import TokenScheme

NORMAL = "normal"  # In this scenario, an impostor presents a token of their own.
STOLEN_TOKEN = "stolen_token"  # In this one, an impostor presents the token of the person whom they claim to be.
MAX_COMPARISONS = 1_000_000
DISTINCT_KEYS = 16


def enroll(scheme: Scheme, cohort: Cohort) -> Records:
    """Return a record for each person of the cohort, using what was pretrained for them if there is any."""
    if cohort.pretrained and isinstance(scheme, Pretrainable):
        return scheme.enroll_pretrained(cohort.pretrained, cohort.enrolled)
    return scheme.enroll(cohort.enrolled, cohort.rngs())


def has_token(scheme: Scheme) -> bool:
    return TOKEN in scheme.exposes["full_disclosure"]


def scenarios(scheme: Scheme) -> tuple[str, ...]:
    """Return the scenarios in which a scheme is scored. In the last one, the face alone has to tell people apart."""
    return (NORMAL, STOLEN_TOKEN) if has_token(scheme) else (NORMAL,)


def record_bytes(scheme: Scheme, records: Records) -> int:
    """Return the size of what the database holds for one person."""
    return field_bytes(scheme, records, scheme.exposes["database"])


def field_bytes(scheme: Scheme, records: Records, names: Iterable[str]) -> int:
    """Return the size of these fields of one record. A bit counts as a bit, and a real number as 32."""
    declared_bits = Attributes.of(scheme).field_bits
    bits = 0.0
    for name in names:
        field = records[name]
        usual_bits = {"b": 1, "f": 32}.get(field.dtype.kind, 8 * field.itemsize)
        bits += field[0].size * declared_bits.get(name, usual_bits)
    return ceil(bits / 8)


def bytes_in_memory(records: Records) -> int:
    """Return how much memory one person's record takes."""
    return sum(field[0].nbytes for field in records.values())


def score(
    scheme: Scheme, cohort: Cohort, scenario: str = STOLEN_TOKEN, max_comparisons: int = MAX_COMPARISONS
) -> Scores:
    """Enroll a cohort, and compare every probe with every record.

    A sample that is both enrolled and a probe is compared only with other people's records.

    Under a `TokenScheme`, people share `DISTINCT_KEYS` keys unless the cohort says otherwise. Each comparison is still
    made under a random key, so the error rates are the same, and each probe is transformed only that many times.

    Args:
        scheme: a fitted scheme.
        cohort: the people and their probes.
        scenario: `NORMAL` or `STOLEN_TOKEN`. It makes no difference to a scheme that has no token.
        max_comparisons: if there would be more, people are put into random groups, and compared only within those.

    Returns:
        The distance of each comparison, with the people whom it compares.
    """
    if isinstance(scheme, TokenScheme) and not cohort.distinct_keys:
        cohort = replace(cohort, distinct_keys=DISTINCT_KEYS)
    parts = []
    for group in _groups(cohort, max_comparisons):
        distances = _distances(scheme, group, scenario)
        claimed, rows = np.meshgrid(group.people.astype(np.int32), group.probe_rows.astype(np.int32), indexing="ij")
        owners = group.owners.astype(np.int32)[rows]
        kept = (claimed != owners) | ~np.isin(group.probe_rows, group.enroll_rows)
        parts.append(Scores(claimed[kept], rows[kept], owners[kept], distances[kept]))
    return Scores.pooled(parts)


def _groups(cohort: Cohort, max_comparisons: int) -> list[Cohort]:
    """Return the cohort cut into so many random groups that they hold about `max_comparisons` comparisons in all."""
    count = min(ceil(len(cohort) * len(cohort.probe_rows) / max_comparisons), len(cohort) // 2)
    if count <= 1:
        return [cohort]
    # The groups are the same for every feature type and scheme, so that their results stay paired.
    rng = seeded(*cohort.seed[:2], "groups")
    strangers = rng.permutation(cohort.probe_rows[~np.isin(cohort.probe_owners, cohort.people)])
    groups = []
    for number, members in enumerate(np.array_split(rng.permutation(len(cohort)), count)):
        group = cohort.only(np.sort(members))
        groups.append(replace(group, probe_rows=np.append(group.probe_rows, strangers[number::count])))
    return groups


def _distances(scheme: Scheme, cohort: Cohort, scenario: str) -> Array:
    """Return people x probes, with the tokens that the scenario gives each probe."""
    if scenario == STOLEN_TOKEN or not has_token(scheme):
        return _compare(scheme, cohort, None)
    distances = _compare(scheme, cohort, _probes_tokens(scheme, cohort))
    if not cohort.distinct_keys:
        return distances
    # An impostor must not happen to share the victim's key, so impostors bring the tokens of another system.
    of_impostors = _compare(scheme, cohort, _probes_tokens(scheme, cohort.in_system(1)))
    return np.where(cohort.people[:, None] == cohort.probe_owners, distances, of_impostors)


def _compare(scheme: Scheme, cohort: Cohort, tokens: Array | None) -> Array:
    """Return people x probes. People are enrolled in blocks, since all their records may not fit into memory."""
    probes = cohort.probes
    if isinstance(scheme, Simulated) and tokens is None:
        return scheme.simulate(cohort.enrolled, probes, seeded(*cohort.seed, "salt"))
    parts = blocks(len(cohort), bytes_in_memory(enroll(scheme, cohort.only(slice(1)))))
    distances = np.concatenate([scheme.distance(enroll(scheme, cohort.only(part)), probes, tokens) for part in parts])
    if distances.shape != (len(cohort), len(probes)) or not np.isfinite(distances).all():
        raise FaceveilError(f"{type(scheme).__name__}.distance must return finite values, people x probes")
    return distances.astype(float, copy=False)


def _probes_tokens(scheme: Scheme, cohort: Cohort) -> Array:
    """Return the token of each probe's owner. People who only serve as impostors are issued one too."""
    owners, first_probes, owner_of_probe = np.unique(cohort.probe_owners, return_index=True, return_inverse=True)
    # A token may depend on the enrolled samples. Whoever has none enrolls from copies of their first probe.
    rows = np.repeat(cohort.probe_rows[first_probes, None], cohort.enroll_rows.shape[1], axis=1)
    has_probes = np.isin(cohort.people, owners)
    rows[owners.searchsorted(cohort.people[has_probes])] = cohort.enroll_rows[has_probes]
    holders = replace(cohort, enroll_rows=rows)
    if isinstance(scheme, TokenScheme):  # This is far quicker than enrolling.
        return scheme.issue_tokens(holders.rngs())[owner_of_probe]
    return enroll(scheme, holders)[TOKEN][owner_of_probe]
