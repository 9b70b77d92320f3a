"""The claims of the paper's section 4: for each an experiment, its control, and a verdict."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from faceveil.benchmark.pooling import DOUBT, Finding
from faceveil.benchmark.security import Security

HELD = "held"
FAILED = "failed"
INCONCLUSIVE = "inconclusive"
UNTESTED = "untested"
WORST_FIRST = (FAILED, INCONCLUSIVE, HELD, UNTESTED)

# A result on a scale of 0 to 1 fails if it lies this far, and two standard errors, above its control.
FAILURE = 0.1
BLIND = 0.5  # an experiment whose control lies higher has no room to break a claim


class Verdict(NamedTuple):
    claim: str
    verdict: str
    finding: Finding


def _against_blind_guessing(security: Security, finding: Finding) -> Finding:
    """Raise the finding's chance level to what random vectors achieve, where that is higher."""
    guessing = security.find("attack_success", "scores_only", "stolen", "blind_guessing").value
    return finding._replace(chance=np.fmax(guessing, finding.chance))


def _brute_force(security: Security) -> Finding:
    """Return the better of the two attacks that only try vectors on the matcher."""
    findings = [
        security.find("attack_success", "scores_only", "stolen", name) for name in ("hill_climbing", "other_faces")
    ]
    return _against_blind_guessing(security, max(findings, key=lambda finding: np.nan_to_num(finding.value, nan=-1)))


def _pre_image(security: Security) -> Finding:
    return _against_blind_guessing(security, security.find("attack_success", "database", "stolen"))


def _diversity(security: Security) -> Finding:
    """Return how often a record under a new key accepts the old template.

    A rejection shows nothing unless a record with nothing new accepts that template, so otherwise it is untested.
    """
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
    """Return whether a claim has held, failed, or stays open, from how far the finding lies above its chance level."""
    if np.isnan(finding.value):
        return UNTESTED
    excess = finding.value - finding.chance
    noise = 2 * np.nan_to_num(finding.standard_error)
    could_miss_a_failure = finding.chance > BLIND or noise > 2 * FAILURE
    if finding.metric in ("attack_success", "one_trait_success"):
        # A few forgeries vary much from one group of victims to the next, but luck alone would give hardly any.
        by_luck = max(finding.chance, 1 / finding.victims)
        noise = min(noise, 2 * np.sqrt(by_luck / finding.victims))
    if excess > max(FAILURE, noise):
        return FAILED
    return INCONCLUSIVE if excess > max(DOUBT, noise) or could_miss_a_failure else HELD


def judge_claims(security: Security) -> list[Verdict]:
    """Return the verdict on each of the paper's eight claims."""
    findings = {claim: experiment(security) for claim, experiment in EXPERIMENTS.items()}
    return [Verdict(claim, verdict(finding), finding) for claim, finding in findings.items()]
