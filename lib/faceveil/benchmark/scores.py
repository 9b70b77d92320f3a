"""Compare a cohort's probes with its records."""

from dataclasses import replace

import numpy as np

from faceveil.core.arrays import Array, blocks, seeded
from faceveil.core.errors import FaceveilError
from faceveil.core.protocols import Cohort
from faceveil.core.scores import Scores
from faceveil.schemes import Records, Scheme
from faceveil.schemes.base import TOKEN
from faceveil.schemes.gan_rp import GanRp

NORMAL, STOLEN_TOKEN = "normal", "stolen_token"
MAX_COMPARISONS = 1_000_000


def enroll(scheme: Scheme, cohort: Cohort) -> Records:
    if isinstance(scheme, GanRp) and cohort.generators:
        return scheme.project(cohort.generators, cohort.enrolled)
    return scheme.enroll(cohort.enrolled, cohort.rngs())


def record_bytes(records: Records) -> int:
    """What the database holds for one person."""
    return sum(field[0].nbytes for name, field in records.items() if name != TOKEN)


def score(
    scheme: Scheme, cohort: Cohort, scenario: str = STOLEN_TOKEN, max_comparisons: int = MAX_COMPARISONS
) -> Scores:
    """Every probe against every record. Past `max_comparisons`, only within random groups of people."""
    parts = []
    for group in _groups(cohort, max_comparisons):
        distances = _distances(scheme, group, scenario)
        claimed, row = np.meshgrid(group.people.astype(np.int32), group.probe_rows.astype(np.int32), indexing="ij")
        parts.append(
            Scores(claimed.ravel(), row.ravel(), group.owners[row.ravel()].astype(np.int32), distances.ravel())
        )
    return Scores.pooled(parts)


def _groups(cohort: Cohort, max_comparisons: int) -> list[Cohort]:
    count = min(-(-len(cohort) * len(cohort.probe_rows) // max_comparisons), len(cohort) // 2)
    if count <= 1:
        return [cohort]
    rng = seeded(*cohort.seed[:2], "groups")  # the same for every feature type and scheme, to keep them paired
    strangers = rng.permutation(cohort.probe_rows[~np.isin(cohort.probe_owners, cohort.people)])
    groups = [cohort.only(np.sort(index)) for index in np.array_split(rng.permutation(len(cohort)), count)]
    return [replace(group, probe_rows=np.r_[group.probe_rows, strangers[i::count]]) for i, group in enumerate(groups)]


def _distances(scheme: Scheme, cohort: Cohort, scenario: str) -> Array:
    probes = cohort.probes
    if hasattr(scheme, "simulate"):
        return scheme.simulate(cohort.enrolled, probes, seeded(*cohort.seed, "salt"))
    example = enroll(scheme, cohort.only(slice(1)))
    tokens = _own_tokens(scheme, cohort) if scenario == NORMAL and TOKEN in example else None
    parts = blocks(len(cohort), record_bytes(example))
    distances = np.concatenate([scheme.distance(enroll(scheme, cohort.only(part)), probes, tokens) for part in parts])
    if distances.shape != (len(cohort), len(probes)) or not np.isfinite(distances).all():
        raise FaceveilError(f"{type(scheme).__name__}.distance must return finite values, people x probes")
    return distances


def _own_tokens(scheme: Scheme, cohort: Cohort) -> Array:
    """The token of each probe's owner. Those who only serve as impostors are issued one too."""
    owners, first = np.unique(cohort.probe_owners, return_index=True)
    rows = np.repeat(cohort.probe_rows[first, None], cohort.enroll_rows.shape[1], axis=1)
    rows[owners.searchsorted(cohort.people)] = cohort.enroll_rows
    return enroll(scheme, replace(cohort, enroll_rows=rows))[TOKEN][owners.searchsorted(cohort.probe_owners)]
