"""What attacks achieve on single splits, and the table that pools them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.core import metrics
from faceveil.core.arrays import Array, seeded
from faceveil.schemes import THREATS

CHANCE = "random_face"
SHUFFLES = 100
COLUMNS = (
    *("features", "scheme", "o", "p", "threat", "attack", "target", "metric", "value"),
    *("chance", "fmr", "achieved_fmr", "fnmr", "victims", "left_out", "basis", "needs"),
)


class Operating(NamedTuple):
    """A threshold, the FMR that it was set for, and the rates that it gives."""

    threshold: float = np.nan
    fmr: float = np.nan
    achieved_fmr: float = np.nan
    fnmr: float = np.nan


class Outcome(NamedTuple):
    """`values` has one entry for each victim or, for `linkability`, victims x victims with mated pairs diagonal."""

    threat: str
    attack: str
    target: str
    metric: str
    values: Array
    at: Operating = Operating()
    left_out: int = 0
    basis: str = "executed"


def tabulate(configuration: Configuration, outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """The rows of security.csv. What a weaker attacker achieves is listed under the stronger ones too."""
    groups: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        groups[*outcome[:4], str(outcome.at.fmr)].append(outcome)
    rows = {key: _pooled(group) for key, group in groups.items()}
    for (_, attack, *question), pooled in rows.items():
        if baseline := rows.get((THREATS[0], CHANCE, *question)):
            pooled[0]["chance"] = baseline[0]["value"] if attack != CHANCE else np.nan
    table = pd.DataFrame([configuration.columns | row for pooled in rows.values() for row in pooled], columns=COLUMNS)
    rank = table.threat.map({threat: rank for rank, threat in enumerate(THREATS)})
    inherited = (
        table[rank == level - steps].assign(threat=threat) for steps in (1, 2) for level, threat in enumerate(THREATS)
    )
    table = pd.concat([table, *inherited])
    table = table.sort_values(
        "threat", key=lambda threats: threats.map(THREATS.index), kind="stable", ignore_index=True
    )
    return table.astype({"o": "Int64", "p": "Int64", "chance": float})


def _pooled(group: list[Outcome]) -> list[dict[str, Any]]:
    first, parts = group[0], [outcome.values for outcome in group]
    shared = first._asdict() | {
        "needs": first.threat,
        "fmr": first.at.fmr,
        "achieved_fmr": np.mean([outcome.at.achieved_fmr for outcome in group]),
        "fnmr": np.mean([outcome.at.fnmr for outcome in group]),
        "victims": sum(map(len, parts)),
        "left_out": sum(outcome.left_out for outcome in group),
    }
    if first.metric == "linkability":
        return [shared | row for row in _linkage(parts)]
    if first.metric == "opened_linkability":
        return [shared | _linkage(parts)[0]]
    values = np.concatenate(parts)
    if first.metric in ("log2_hashes", "seconds"):
        levels = {"median": 0.5, "p10": 0.1, "weakest": 0}
        return [
            shared | {"metric": f"{first.metric}_{name}", "value": np.quantile(values, q)} for name, q in levels.items()
        ]
    return [shared | {"value": np.median(values) if first.metric.endswith("cosine") else values.mean()}]


def mated_and_non_mated(matrices: list[Array]) -> dict[str, Array]:
    return {
        "mated": np.concatenate([matrix.diagonal() for matrix in matrices]),
        "non_mated": np.concatenate([matrix[~np.eye(len(matrix), dtype=bool)] for matrix in matrices]),
    }


def _linkage(matrices: list[Array]) -> list[dict[str, Any]]:
    """Few mated pairs inflate D-sys, so its chance level is the 95th percentile under shuffled labels."""
    pairs, rng = mated_and_non_mated(matrices), seeded("shuffled labels")
    shuffled = [
        metrics.linkability(**mated_and_non_mated([rng.permutation(matrix) for matrix in matrices]))
        for _ in range(SHUFFLES)
    ]
    return [
        {"value": metrics.linkability(**pairs), "chance": np.quantile(shuffled, 0.95)},
        {"metric": "linkability_shuffled", "value": np.mean(shuffled)},
        {
            "metric": "linkage_eer",
            "value": metrics.eer(genuine=pairs["mated"], impostor=pairs["non_mated"]),
            "chance": 0.5,
        },
    ]
