"""The tables and conclusions about attacks."""

from collections.abc import Sequence

import pandas as pd

from faceveil.benchmark.claims import worst
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition
from faceveil.display.tables import percent
from faceveil.workbook.params import Params


def rows_of(security: pd.DataFrame, configuration: Configuration) -> pd.DataFrame:
    same = (security.features == configuration.features) & (security.scheme == configuration.scheme)
    return security[same & (security.o.fillna(0) == (configuration.o or 0))]


def attack_table(security: pd.DataFrame, chosen: Sequence[Configuration]) -> pd.DataFrame:
    """Each attack under the weakest threat that allows it, at the first FMR asked for."""
    rows = _own_threat(security, chosen, ["inversion_cosine", "attack_success"])
    columns = rows.target.radd("success, ").where(rows.metric == "attack_success", "cosine")
    table = rows.assign(column=columns).pivot_table(
        "value", ["features", "scheme", "threat", "attack"], "column", sort=False
    )
    order = ["cosine", "success, stolen", "success, renewed", "success, unprotected"]
    return table.reindex(columns=order).reset_index()


def linker_table(security: pd.DataFrame, chosen: Sequence[Configuration]) -> pd.DataFrame:
    names = {"linkability": "D-sys", "linkability_shuffled": "D-sys, shuffled labels", "linkage_eer": "linkage EER"}
    rows = _own_threat(security, chosen, list(names)).rename(columns={"attack": "linker"})
    table = rows.pivot_table("value", ["features", "scheme", "threat", "linker"], "metric", sort=False)
    return table.reindex(columns=list(names)).rename(columns=names).reset_index()


def shape_trade_off(security: pd.DataFrame, results: Sequence[Recognition]) -> pd.DataFrame:
    rows = []
    for result in (one for one in results if one.configuration.o):
        own = rows_of(security, result.configuration)
        own = own[own.attack.isin(["factorisation", "inversion", "preimage"])]  # those that every shape meets
        rows.append(
            {"features": result.configuration.features, "o": result.configuration.o, "p": result.configuration.p}
            | {
                "EER": result.mean("eer"),
                "attack success, database": worst(own, "attack_success", "database", "stolen")[0],
                "attack success, template only": worst(own, "attack_success", "template_only", "stolen")[0],
                "inversion cosine, database": worst(own, "inversion_cosine", "database")[0],
            }
        )
    return pd.DataFrame(rows)


def lock_table(security: pd.DataFrame) -> pd.DataFrame:
    rows = security[(security.scheme == "lock") & (security.threat == "database")]
    rows = rows[rows.metric.str.match("log2|seconds|estimate|opened|fn?mr") | (rows.attack == "other_faces")]
    return rows[["features", "attack", "target", "metric", "value", "victims", "basis"]].rename(
        columns={"victims": "trials"}
    )


def describe_attacks(security: pd.DataFrame, people: int, params: Params) -> str:
    repeats = min(params.attack_repeats, params.repeats)
    successes = security[(security.metric == "attack_success") & (security.target == "stolen")]
    victims, linked = int(successes.victims.max()) // repeats, security[security.metric == "linkability"]
    victims_in_all = successes.victims.max()
    sentences = [
        f"Attacks ran on {repeats} split{'s' * (repeats > 1)}, with up to {victims} of the {people} enrolled people "
        f"as victims{' (a random sample)' * (victims == params.max_victims < people)}."
    ]
    if successes.fmr.notna().any():
        fmr = successes.fmr.dropna().iloc[0]
        achieved = successes.achieved_fmr[successes.fmr == fmr].max()
        reason = ", since too few impostors measure a lower one" if achieved > fmr + 1e-9 else ""
        sentences.append(f"A forgery must pass the threshold for an FMR of {percent(max(fmr, achieved))}{reason}.")
    if linked.empty:
        sentences.append("Nobody has enough photos for two records, so linking and renewal are untested.")
    elif left_out := linked.left_out.max():
        sentences.append(f"Linking and renewal leave out {left_out} of {victims_in_all} trials, for too few photos.")
    return " ".join(sentences)


def _own_threat(security: pd.DataFrame, chosen: Sequence[Configuration], metrics: list[str]) -> pd.DataFrame:
    rows = pd.concat(rows_of(security, one).assign(scheme=one.label) for one in chosen)
    rows = rows[rows.metric.isin(metrics) & (rows.threat == rows.needs)]
    return rows.drop_duplicates(["features", "scheme", "threat", "attack", "target", "metric"])
