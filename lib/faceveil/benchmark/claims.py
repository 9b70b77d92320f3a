"""The claims of the paper's section 4: for each an experiment, its control, and a verdict."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from faceveil.benchmark.pooling import Finding
from faceveil.benchmark.security import Security

HELD, FAILED, INCONCLUSIVE, UNTESTED = "held", "failed", "inconclusive", "untested"
WORST_FIRST = (FAILED, INCONCLUSIVE, HELD, UNTESTED)

# How far a result on a scale of 0 to 1 must lie above its control, where that is more than two standard errors.
DOUBT, FAILURE = 0.02, 0.1
BLIND = 0.5  # an experiment whose control lies higher has no room to break a claim


class Verdict(NamedTuple):
    claim: str
    verdict: str
    finding: Finding


def _strongest(security: Security, threat: str, attacks: tuple[str, ...]) -> Finding:
    findings = [security.find("attack_success", threat, "stolen", attack) for attack in attacks]
    return max(findings, key=lambda finding: np.nan_to_num(finding.value, nan=-1))


def _against_blind_guessing(security: Security, finding: Finding) -> Finding:
    guessing = security.find("attack_success", "scores_only", "stolen", "blind_guessing").value
    return finding._replace(chance=np.fmax(guessing, finding.chance))


def _brute_force(security: Security) -> Finding:
    return _against_blind_guessing(security, _strongest(security, "scores_only", ("hill_climbing", "other_faces")))


def _pre_image(security: Security) -> Finding:
    return _against_blind_guessing(security, security.find("attack_success", "database", "stolen"))


def _diversity(security: Security) -> Finding:
    """Rejecting an old template shows nothing unless a record with nothing new accepts it."""
    finding = security.find("old_template_accepted", "database", "renewed", "new_key")
    unchanged = security.find("old_template_accepted", "database", "renewed", "nothing_new").value
    return finding if unchanged > BLIND or finding.value > FAILURE else Finding()


# Each gives a result, where lower is safer, and in `chance` that of its control.
EXPERIMENTS: dict[str, Callable[[Security], Finding]] = {
    "recoverability": lambda security: security.find("attack_success", "database", "renewed"),
    "diversity": _diversity,
    "unlinkability": lambda security: security.find("linkability", "database"),
    "non-invertibility": lambda security: security.find("unsigned_cosine", "database"),
    "brute force": _brute_force,
    "known key": lambda security: security.find("key_correlation", "database", "stolen", "key_recovery"),
    "pre-image": _pre_image,
    "correlation": lambda security: security.find("combined_cosine", "database", attack="several_records"),
}


def verdict(finding: Finding) -> str:
    if np.isnan(finding.value):
        return UNTESTED
    excess, noise = finding.value - finding.chance, 2 * np.nan_to_num(finding.standard_error)
    if excess > max(FAILURE, noise):
        return FAILED
    return INCONCLUSIVE if excess > max(DOUBT, noise) or finding.chance > BLIND or noise > 2 * FAILURE else HELD


def judge_claims(security: Security) -> list[Verdict]:
    findings = {claim: experiment(security) for claim, experiment in EXPERIMENTS.items()}
    return [Verdict(claim, verdict(finding), finding) for claim, finding in findings.items()]
