"""Schemes side by side: the paper's Table 4 as measurements, in the worst case over attacks."""

import json
from collections.abc import Sequence
from itertools import combinations
from statistics import median, mode
from timeit import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil import attacks
from faceveil.benchmark.claims import UNTESTED, worst
from faceveil.benchmark.lock_audit import LOG2_BUDGET
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.scores import NORMAL, STOLEN_TOKEN, enroll
from faceveil.benchmark.summary import baseline_of, naming, paired_difference, with_interval
from faceveil.core.protocols import Split
from faceveil.display.tables import percent
from faceveil.schemes import THREATS
from faceveil.workbook.params import Params


class Entry(NamedTuple):
    recognition: Recognition
    security: pd.DataFrame  # its rows of security.csv
    verify_seconds: float
    generic_only: bool

    def worst_cases(self, threat: str) -> dict[str, float]:
        """NaN where no attack was run. An inversion counts up to its sign, which leaves only two candidates."""

        def highest(*metrics: str, target: str | None = None) -> float:
            return float(np.fmax.reduce([worst(self.security, metric, threat, target)[0] for metric in metrics]))

        return {
            "inversion": highest("inversion_cosine", "unsigned_cosine"),
            "attack success": highest("attack_success", target="stolen"),
            "linkability": highest("linkability", "opened_linkability"),
        }


def make_entry(recognition: Recognition, security: pd.DataFrame, split: Split, params: Params) -> Entry:
    scheme, person = recognition.scheme(split, params), split.evaluation.only(slice(1))
    record, probe = enroll(scheme, person), person.probes[:1]
    seconds = median(repeat(lambda: scheme.distance(record, probe), number=1, repeat=7))
    return Entry(recognition, security.reset_index(drop=True), seconds, not attacks.is_known(scheme))


def comparison_table(entries: Sequence[Entry]) -> pd.DataFrame:
    rows = []
    for entry in entries:
        result, two_factor = entry.recognition, STOLEN_TOKEN in entry.recognition.scenarios
        row: dict[str, Any] = naming(result) | {"factors": "face + token" if two_factor else "face"}
        row["EER"], row["stolen-token EER"] = result.mean("eer", NORMAL), result.mean("eer") if two_factor else np.nan
        row["FNMR"], row["FMR"] = result.mean("fnmr"), result.mean("fmr")
        for threat in THREATS[1:]:
            row |= {
                f"{name}, {threat.replace('_', ' ')}": _or_untested(v) for name, v in entry.worst_cases(threat).items()
            }
        row["log2 hashes to open"] = worst(entry.security, "log2_hashes_median", "database", "stolen")[0]
        row["record kB"], row["verify ms"] = result.mean("record_bytes") / 1000, entry.verify_seconds * 1000
        rows.append(row | {"attacks": "generic only" if entry.generic_only else "tailored"})
    return pd.DataFrame(rows)


def criteria_table(entries: Sequence[Entry], baselines: Sequence[Recognition]) -> pd.DataFrame:
    rows = []
    for entry in entries:
        result = entry.recognition
        rate = "eer" if pd.notna(result.mean("eer")) else "fnmr"
        loss = paired_difference(result, baseline_of(result, baselines), rate)["difference"]
        for threat in THREATS:
            inversion, success, linkability = map(_or_untested, entry.worst_cases(threat).values())
            rows.append(
                naming(result)
                | {
                    "threat": threat,
                    "irreversibility: cosine": inversion,
                    "unlinkability: D-sys": linkability,
                    "D-sys by chance": worst(entry.security, "linkability", threat)[1],
                    "renewability: old templates rejected": _or_untested(
                        worst(entry.security, "renewability", threat)[0]
                    ),
                    "accuracy loss: difference": loss,
                    "in": rate.upper(),
                    "attack success": success,
                    "success after renewal": _or_untested(
                        worst(entry.security, "attack_success", threat, "renewed")[0]
                    ),
                    "storage: kB": result.mean("record_bytes") / 1000,
                }
            )
    return pd.DataFrame(rows)


def differences_table(results: Sequence[Recognition]) -> pd.DataFrame:
    """Every pair on the same features: in EER or, where one has none, in FNMR at their own operating points."""
    rows = []
    for second, first in combinations(results, 2):
        if first.configuration.features == second.configuration.features:
            rate = "eer" if pd.notna(first.mean("eer") + second.mean("eer")) else "fnmr"
            rows.append(
                naming(first)
                | {"minus": second.configuration.label, "in": rate.upper()}
                | paired_difference(first, second, rate)
            )
    return pd.DataFrame(rows).dropna(subset="difference")


def settings_table(entries: Sequence[Entry]) -> pd.DataFrame:
    rows = []
    for result in (entry.recognition for entry in entries):
        usual = json.loads(mode(row["settings"] for row in result.rows))
        rows.append(
            naming(result)
            | {"chosen most often": ", ".join(f"{key} {value}" for key, value in usual.items()) or "as given"}
            | with_interval("FNMR", result, "fnmr")
            | with_interval("FMR", result, "fmr")
        )
    return pd.DataFrame(rows)


def comparison_conclusion(entries: Sequence[Entry]) -> str:
    sentences = []
    for threat, attacker in (("database", "the database"), ("full_disclosure", "every token and key as well")):
        success = pd.Series(
            {one.recognition.configuration: one.worst_cases(threat)["attack success"] for one in entries}
        )
        broken = dict.fromkeys(one.scheme for one, value in success.items() if value >= 0.5)
        sentences.append(f"With {attacker}, forgeries pass for most victims against: {', '.join(broken) or 'none'}.")
    for entry in entries:
        result, cost = entry.recognition, worst(entry.security, "log2_hashes_median", "database", "stolen")[0]
        name = f"{result.configuration.scheme} on {result.configuration.features} features"
        if pd.notna(cost):
            sentences.append(
                f"The {name} accepts {percent(1 - result.mean('fnmr'))} of genuine probes "
                f"(at least {percent(1 - result.interval('fnmr').high)}), and opening the median "
                f"victim's takes an estimated 2^{cost:.1f} hashes. Attack success counts the "
                f"{entry.worst_cases('database')['attack success']:.0%} that open within 2^{LOG2_BUDGET}, "
                "each of which gives up its face."
            )
        if result.mean("conflict"):
            sentences.append(
                f"For {name}, accepting 95% of genuine probes conflicts with the FMR target in "
                f"{result.mean('conflict'):.0%} of the splits; the FMR came first."
            )
    return " ".join(sentences)


def _or_untested(value: float) -> float | str:
    return UNTESTED if np.isnan(value) else value
