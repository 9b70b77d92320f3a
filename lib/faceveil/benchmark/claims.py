"""The paper's section 4, claim by claim: an experiment, its chance level, and a verdict."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.outcomes import CHANCE

HELD, FAILED, INCONCLUSIVE, UNTESTED = "held", "failed", "inconclusive", "untested"
WORST_FIRST = (FAILED, INCONCLUSIVE, HELD, UNTESTED)
# How far a result on a scale of 0 to 1 must lie above its chance level.
DOUBT, FAILURE = 0.02, 0.1
BLIND = 0.5  # an experiment with a higher chance level cannot clear a claim

Evidence = tuple[float, float]  # a result, where lower is safer, and its chance level


class Claim(NamedTuple):
    name: str
    statement: str
    experiment: str
    evidence: Callable[[pd.DataFrame, pd.DataFrame], Evidence]  # from the attacks and the renewals


def worst(rows: pd.DataFrame, metric: str, threat: str, target: str | None = None) -> Evidence:
    """The highest value that any attack reaches, at the first FMR asked for."""
    rows = rows[(rows.metric == metric) & (rows.threat == threat) & (rows.attack != CHANCE)]
    rows = rows[rows.target == target] if target else rows
    if rows.empty:
        return np.nan, np.nan
    rows = rows[rows.fmr.isna() | (rows.fmr == rows.fmr.iloc[0])]
    top = rows.loc[rows.value.idxmax()]
    return float(top.value), float(top.chance)


def _attacked(metric: str, threat: str, target: str, *names: str) -> Callable[[pd.DataFrame, pd.DataFrame], Evidence]:
    return lambda rows, _: worst(rows[rows.attack.isin(names)] if names else rows, metric, threat, target)


def _renewed(afresh: str) -> Callable[[pd.DataFrame, pd.DataFrame], Evidence]:
    def evidence(_: pd.DataFrame, renewals: pd.DataFrame) -> Evidence:
        if renewals.empty:
            return np.nan, np.nan
        row = renewals[renewals["drawn afresh"] == afresh].iloc[0]
        return row["own old templates accepted"], row["strangers' accepted"]

    return evidence


CLAIMS = (
    Claim(
        "recoverability",
        "A stolen template can be cancelled and replaced (4.1).",
        "Share of old templates accepted by a record with a new key and new initial weights",
        _renewed("key and initial weights"),
    ),
    Claim(
        "diversity",
        "Each of the n! keys gives a different template (4.1).",
        "Share of old templates accepted by a record with only a new key, at this run's training",
        _renewed("key"),
    ),
    Claim(
        "unlinkability",
        "One person's records cannot be linked (4.1).",
        "D-sys of the best linker",
        _attacked("linkability", "database", "renewed"),
    ),
    Claim(
        "non-invertibility",
        "A record does not give the face away (4.2).",
        "Cosine between the recovered and the enrolled features",
        _attacked("inversion_cosine", "database", "unprotected", "inversion"),
    ),
    Claim(
        "brute force",
        "Nothing is cheaper than 2^n guesses (4.3.1).",
        "Share of records opened by other people's faces, or by 2,000 hill-climbing trials",
        _attacked("attack_success", "database", "stolen", "other_faces", "hill_climbing"),
    ),
    Claim(
        "known key",
        "A key is of no use to an attacker (4.3.2).",
        "Cosine of the sample that is rebuilt from the key's values",
        _attacked("inversion_cosine", "full_disclosure", "unprotected", "known_key"),
    ),
    Claim(
        "pre-image",
        "A record cannot be turned into a forgery (4.3.3).",
        "Share of stolen records that accept their forgery",
        _attacked("attack_success", "database", "stolen", "inversion", "preimage"),
    ),
    Claim(
        "correlation",
        "Records from several systems do not give the face away (4.3.4).",
        "Cosine of the features recovered from three records",
        _attacked("inversion_cosine", "database", "unprotected", "several_records"),
    ),
    Claim(
        "revocation",
        "Replacing a record undoes its theft (abstract, 4.1).",
        "Share of renewed records that accept the old forgery",
        _attacked("attack_success", "database", "renewed", "inversion", "preimage"),
    ),
)


def verdict(result: float, chance: float) -> str:
    if np.isnan(result):
        return UNTESTED
    if result > chance + FAILURE:
        return FAILED
    return INCONCLUSIVE if result > chance + DOUBT or chance > BLIND else HELD


def judge_claims(configuration: Configuration, attacks: pd.DataFrame, renewals: list[dict[str, Any]]) -> pd.DataFrame:
    """From one configuration's rows of security.csv and its renewal experiment."""
    evidence = [claim.evidence(attacks, pd.DataFrame(renewals)) for claim in CLAIMS]
    return pd.DataFrame(
        {
            "claim": claim.name,
            "the paper says": claim.statement,
            "experiment": claim.experiment,
            "on": f"{configuration.features} {configuration.p}x{configuration.p}",
        }
        | {"result": result, "chance": chance, "verdict": verdict(result, chance)}
        for claim, (result, chance) in zip(CLAIMS, evidence, strict=True)
    )


def worst_verdicts(claims: pd.DataFrame) -> pd.DataFrame:
    """One row for each claim: that of the feature type on which it fares worst."""
    ranked = claims.assign(rank=claims.verdict.map(WORST_FIRST.index)).sort_values(
        ["rank", "result"], ascending=[True, False]
    )
    return (
        ranked.drop_duplicates("claim").set_index("claim").loc[claims.claim.unique()].reset_index().drop(columns="rank")
    )


def claims_conclusion(claims: pd.DataFrame) -> str:
    verdicts = worst_verdicts(claims)
    groups = ((name, verdicts.claim[verdicts.verdict == name].tolist()) for name in WORST_FIRST)
    parts = [f"{len(found)} {name} ({', '.join(found)})" for name, found in groups if found]
    tested = " and ".join(claims.on.unique())
    return f"Of the paper's {len(verdicts)} security claims, tested on {tested}: {'; '.join(parts)}."
