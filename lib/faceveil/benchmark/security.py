"""What the attacks on one configuration achieved, pooled over splits: its rows of security.csv."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from faceveil.attacks.outcome import CHANCE, ESTIMATES, WORST_CASE, Outcome
from faceveil.attacks.trial import matcher_threat
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Rows
from faceveil.core import metrics
from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.linkability import Histograms
from faceveil.schemes.base import SCORES_ONLY, THREATS

ALL_THREATS = (*THREATS, SCORES_ONLY)
COLUMNS = (
    *("features", "scheme", "o", "p", "threat", "attack", "target", "metric", "value", "chance", "standard_error"),
    *("fmr", "achieved_fmr", "fnmr", "victims", "left_out", "basis", "needs", "strongest"),
)
BY_VICTIM = ("attack_success", "unsigned_cosine")  # whose worst case is taken for each victim
BY_ATTACK = {"linkability": ("linkability", "opened_linkability"), "group_auc": ("group_auc",)}
QUANTILES = {"median": 0.5, "p10": 0.1, "weakest": 0}
SHUFFLES = 100
SHOWN_VICTIMS = 10


class Finding(NamedTuple):
    """One row's figure. All is NaN where no attack could be run, which does not mean secure."""

    value: float = np.nan
    chance: float = np.nan
    standard_error: float = np.nan
    attack: str = ""
    basis: str = ""


@dataclass(frozen=True)
class Security:
    rows: Rows
    arrays: Arrays  # each threat's best linker's distances, some recovered faces, and the time of a verification

    def find(self, metric: str, threat: str, target: str | None = None, attack: str = WORST_CASE) -> Finding:
        """At the first FMR that was asked for. An attack that also ran under a weaker threat counts at its best."""
        rows = [row for row in self.rows if (row["metric"], row["threat"], row["attack"]) == (metric, threat, attack)]
        rows = [row for row in rows if target in (None, row["target"])]
        if not rows:
            return Finding()
        row = max((row for row in rows if _question(row) == _question(rows[0])), key=lambda row: row["value"])
        return Finding(row["value"], row["chance"], row["standard_error"], row["strongest"] or attack, row["basis"])

    def packed(self) -> Arrays:
        return self.arrays | {"json": np.array(json.dumps(self.rows, default=np.generic.item))}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> Self:
        return cls(json.loads(str(arrays["json"])), arrays)


def pool(configuration: Configuration, splits: Sequence[Sequence[Outcome]]) -> Security:
    """From each attacked split's outcomes. What an attacker achieves is listed under the stronger threats too."""
    groups: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)
    for outcomes in splits:
        measured = [outcome for outcome in outcomes if outcome.metric != ESTIMATES]
        for outcome in (*measured, *_worst_for_each_victim(configuration, measured)):
            groups[_key(outcome)].append(outcome)
    pooled = _with_chance([row for group in groups.values() for row in _pooled(group)])

    rows, arrays = [], _recovered(splits[0])
    for threat in ALL_THREATS:
        rows += _under_threat(configuration, threat, pooled)
    for row in rows:
        if (row["attack"], row["metric"]) == (WORST_CASE, "linkability"):
            sides = mated_and_non_mated([outcome.values for outcome in groups[row["outcomes"]]])
            arrays |= {f"{row['threat']}/{side}": distances for side, distances in sides.items()}
    return Security([{name: (configuration.columns | row)[name] for name in COLUMNS} for row in rows], arrays)


def _key(outcome: Outcome) -> tuple[str, ...]:
    """What the same measurement has in every split."""
    return outcome.threat, outcome.attack, outcome.target, outcome.metric, str(outcome.at.fmr)


def _with_chance(rows: Rows) -> Rows:
    """A row with no control of its own gets what a random face achieved."""
    luck = {_question(row): row["value"] for row in rows if row["attack"] == CHANCE}
    for row in rows:
        if np.isnan(row["chance"]) and row["attack"] != CHANCE:
            row["chance"] = luck.get(_question(row), np.nan)
    return rows


def _under_threat(configuration: Configuration, threat: str, pooled: Rows) -> Rows:
    """Every attack that this threat can run, and then its worst cases, each of which names its strongest attack."""
    within = _within_reach(configuration, threat)
    attacks = [row | {"threat": threat} for row in pooled if row["needs"] in within and row["attack"] != WORST_CASE]
    worst_cases = []
    for row in pooled:
        if (row["threat"], row["attack"]) == (threat, WORST_CASE):
            rivals = [attack for attack in attacks if _question(attack) == _question(row)]
            worst_cases.append(row | {"strongest": _highest(rivals)["attack"]})
    for metric, kinds in BY_ATTACK.items():
        if rivals := [attack for attack in attacks if attack["metric"] in kinds]:
            best, chance = _highest(rivals), max(rival["chance"] for rival in rivals)  # the best of several is luckier
            names = {"attack": WORST_CASE, "metric": metric, "needs": threat, "strongest": best["attack"]}
            worst_cases.append(best | names | {"chance": chance})
    return [*attacks, *worst_cases]


def mated_and_non_mated(matrices: Sequence[Array]) -> Arrays:
    return {
        "mated": np.concatenate([matrix.diagonal() for matrix in matrices]),
        "non_mated": np.concatenate([matrix[~np.eye(len(matrix), dtype=bool)] for matrix in matrices]),
    }


def _within_reach(configuration: Configuration, threat: str) -> Sequence[str]:
    """The threats whose attacks this one can run too."""
    if threat == SCORES_ONLY:
        return [threat]
    weaker = THREATS[: ALL_THREATS.index(threat) + 1]
    return [*weaker, SCORES_ONLY] if matcher_threat(configuration.scheme) in weaker else weaker


def _worst_for_each_victim(configuration: Configuration, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    for threat in ALL_THREATS:
        within, rivals = _within_reach(configuration, threat), defaultdict(list)
        for outcome in outcomes:
            if outcome.metric in BY_VICTIM and outcome.threat in within and outcome.attack != CHANCE:
                rivals[outcome.target, outcome.metric, str(outcome.at.fmr)].append(outcome)
        for group in rivals.values():
            best = max(group, key=lambda outcome: outcome.values.mean())
            # An experiment may have tried only some of the victims, and then stands alone.
            group = [outcome for outcome in group if len(outcome.values) == len(best.values)]
            controls = [outcome.control for outcome in group if outcome.control is not None]
            values, control = np.max([rival.values for rival in group], 0), np.max(controls, 0) if controls else None
            yield best._replace(threat=threat, attack=WORST_CASE, values=values, control=control)


def _pooled(group: Sequence[Outcome]) -> Rows:
    first, parts = group[0], [outcome.values for outcome in group]
    row: dict[str, Any] = {name: getattr(first, name) for name in ("threat", "attack", "target", "metric", "basis")}
    row |= {"needs": first.threat, "strongest": "", "chance": np.nan, "standard_error": np.nan, "fmr": first.at.fmr}
    row |= {
        "achieved_fmr": np.mean([outcome.at.achieved_fmr for outcome in group]),
        "fnmr": np.mean([outcome.at.fnmr for outcome in group]),
        "outcomes": _key(first),
        "victims": sum(map(len, parts)),
        "left_out": sum(outcome.left_out for outcome in group),
    }
    if first.metric.endswith("linkability"):
        found = _linkage(parts)
        return [row | figures for figures in (found if first.metric == "linkability" else found[:1])]
    values = np.concatenate(parts).astype(float)
    if first.metric in ("log2_hashes", "seconds"):
        return [
            row | {"metric": f"{first.metric}_{name}", "value": np.quantile(values, q)} for name, q in QUANTILES.items()
        ]
    middle: Any = np.median if first.metric.endswith("cosine") else np.mean
    spread = values
    if first.control is not None:
        controls = np.concatenate([outcome.control for outcome in group if outcome.control is not None])
        row["chance"], spread = middle(controls), values - controls if len(controls) == len(values) else values
    return [row | {"value": middle(values), "standard_error": spread.std() / np.sqrt(len(spread))}]


def _linkage(matrices: Sequence[Array]) -> Rows:
    """Few mated pairs inflate both measures, so their chance level is the 95th percentile under shuffled labels."""
    pairs, rng = mated_and_non_mated(matrices), seeded("shuffled labels")
    found, mated, others = Histograms.of(**pairs), len(pairs["mated"]), len(pairs["non_mated"])
    totals, shuffled = (found.mated * mated + found.non_mated * others).round(), []
    for _ in range(SHUFFLES):
        wrongly_mated = [matrix[rng.permutation(len(matrix)), np.arange(len(matrix))] for matrix in matrices]
        counts = np.histogram(np.concatenate(wrongly_mated), found.edges)[0]
        shuffled.append(Histograms(found.edges, counts / mated, (totals - counts) / others))
    d_sys, maximal = [shuffle.d_sys for shuffle in shuffled], [shuffle.maximal for shuffle in shuffled]
    linkage_eer = metrics.eer(genuine=pairs["mated"], impostor=pairs["non_mated"])
    return [
        {"value": found.d_sys, "chance": np.quantile(d_sys, 0.95)},
        {"metric": "linkability_shuffled", "value": np.mean(d_sys)},
        {"metric": "maximal_linkability", "value": found.maximal, "chance": np.quantile(maximal, 0.95)},
        {"metric": "linkage_eer", "value": linkage_eer, "chance": 0.5},
    ]


def _question(row: dict[str, Any]) -> tuple[str, ...]:
    return row["target"], row["metric"], str(row["fmr"])


def _highest(rows: Rows) -> dict[str, Any]:
    """Of equals, the first: the attacks that were written for a scheme come before the generic ones."""
    return max((row for row in rows if row["attack"] != CHANCE), key=lambda row: round(row["value"], 3))


def _recovered(outcomes: Sequence[Outcome]) -> Arrays:
    """The first few estimates of the first attack on the database."""
    for outcome in outcomes:
        if (outcome.metric, outcome.threat) == (ESTIMATES, "database"):
            return {"recovered": outcome.values[:SHOWN_VICTIMS]}
    return {}
