"""Enroll a cohort under any scheme, and compare its probes with its records."""

from dataclasses import replace

import numpy as np

from faceveil.core.arrays import Array, blocks, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.scores import Scores
from faceveil.schemes.base import TOKEN, Pretrainable, Records, Scheme, Simulated, Traits

NORMAL, STOLEN_TOKEN = "normal", "stolen_token"
MAX_COMPARISONS = 1_000_000


def enroll(scheme: Scheme, cohort: Cohort) -> Records:
    if cohort.pretrained and isinstance(scheme, Pretrainable):
        return scheme.enroll_pretrained(cohort.pretrained, cohort.enrolled)
    return scheme.enroll(cohort.enrolled, cohort.rngs())


def has_token(scheme: Scheme) -> bool:
    return TOKEN in scheme.exposes["full_disclosure"]


def scenarios(scheme: Scheme) -> tuple[str, ...]:
    """In the last of these, the face alone has to tell people apart."""
    return (NORMAL, STOLEN_TOKEN) if has_token(scheme) else (NORMAL,)


def record_bytes(scheme: Scheme, records: Records) -> int:
    """What the database holds for one person. A bit counts as a bit, and a real number as 32."""
    declared, bits = Traits.of(scheme).field_bits, 0.0
    for name in scheme.exposes["database"]:
        usual = {"b": 1, "f": 32}.get(records[name].dtype.kind, 8 * records[name].itemsize)
        bits += records[name][0].size * declared.get(name, usual)
    return int(np.ceil(bits / 8))


def bytes_in_memory(records: Records) -> int:
    """Of one person's record."""
    return sum(field[0].nbytes for field in records.values())


def score(
    scheme: Scheme, cohort: Cohort, scenario: str = STOLEN_TOKEN, max_comparisons: int = MAX_COMPARISONS
) -> Scores:
    """Every probe against every record. Past `max_comparisons`, only within random groups of people.

    A sample that is both enrolled and a probe is compared only with other people's records.
    """
    parts = []
    for group in _groups(cohort, max_comparisons):
        distances = _distances(scheme, group, scenario)
        claimed, rows = np.meshgrid(group.people.astype(np.int32), group.probe_rows.astype(np.int32), indexing="ij")
        owners = group.owners.astype(np.int32)[rows]
        kept = ~((claimed == owners) & np.isin(group.probe_rows, group.enroll_rows))
        parts.append(Scores(claimed[kept], rows[kept], owners[kept], distances[kept]))
    return Scores.pooled(parts)


def _groups(cohort: Cohort, max_comparisons: int) -> list[Cohort]:
    count = min(-(-len(cohort) * len(cohort.probe_rows) // max_comparisons), len(cohort) // 2)
    if count <= 1:
        return [cohort]
    rng = seeded(*cohort.seed[:2], "groups")  # the same for every feature type and scheme, to keep them paired
    strangers = rng.permutation(cohort.probe_rows[~np.isin(cohort.probe_owners, cohort.people)])
    groups = []
    for number, members in enumerate(np.array_split(rng.permutation(len(cohort)), count)):
        group = cohort.only(np.sort(members))
        groups.append(replace(group, probe_rows=np.r_[group.probe_rows, strangers[number::count]]))
    return groups


def _distances(scheme: Scheme, cohort: Cohort, scenario: str) -> Array:
    """People x probes, with only as many records in memory at a time as fit."""
    probes = cohort.probes
    if isinstance(scheme, Simulated) and not (scenario == NORMAL and has_token(scheme)):
        return scheme.simulate(cohort.enrolled, probes, seeded(*cohort.seed, "salt"))
    tokens = _own_tokens(scheme, cohort) if scenario == NORMAL and has_token(scheme) else None
    parts = blocks(len(cohort), bytes_in_memory(enroll(scheme, cohort.only(slice(1)))))
    distances = np.concatenate([scheme.distance(enroll(scheme, cohort.only(part)), probes, tokens) for part in parts])
    if distances.shape != (len(cohort), len(probes)) or not np.isfinite(distances).all():
        raise FaceveilError(f"{type(scheme).__name__}.distance must return finite values, people x probes")
    return distances.astype(float, copy=False)


def _own_tokens(scheme: Scheme, cohort: Cohort) -> Array:
    """The token of each probe's owner. Those who only serve as impostors are issued one too."""
    owners, first_probes = np.unique(cohort.probe_owners, return_index=True)
    if hasattr(scheme, "issue_tokens"):  # far quicker than enrolling
        holders = replace(cohort, enroll_rows=cohort.probe_rows[first_probes, None])
        return scheme.issue_tokens(holders.rngs())[owners.searchsorted(cohort.probe_owners)]
    rows = np.repeat(cohort.probe_rows[first_probes, None], cohort.enroll_rows.shape[1], axis=1)
    has_probes = np.isin(cohort.people, owners)
    rows[owners.searchsorted(cohort.people[has_probes])] = cohort.enroll_rows[has_probes]
    return enroll(scheme, replace(cohort, enroll_rows=rows))[TOKEN][owners.searchsorted(cohort.probe_owners)]
