"""Pool what the attacks achieved in each split into the rows of security.csv, and find each threat's worst case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from faceveil.attacks.outcome import CHANCE, ESTIMATES, OPENED, PSEUDO_IMPOSTORS, WORST_CASE, Outcome
from faceveil.attacks.trial import matcher_threat
from faceveil.core import metrics
from faceveil.core.arrays import Array, Arrays, at_most, seeded
from faceveil.core.linkability import Histograms
from faceveil.core.packing import flattened
from faceveil.schemes.base import SCORES_ONLY, THREATS, Scheme

ALL_THREATS = (*THREATS, SCORES_ONLY)
# The worst case of these metrics takes the best attack for each victim.
BY_VICTIM = ("attack_success", "unsigned_cosine")
# The worst case of these is one attack for all victims. Each is listed with the metrics that compete for it.
BY_ATTACK = {"linkability": ("linkability", "opened_linkability"), "group_auc": ("group_auc",)}
COST_QUANTILES = {"median": 0.5, "p10": 0.1, "weakest": 0}
SHUFFLES = 100
SHOWN_VICTIMS = 10
DRAWN_PAIRS = 30_000
DOUBT = 0.02  # a result on a scale of 0 to 1 raises no doubt if it lies no further above its chance level


class Finding(NamedTuple):
    """One row of security.csv, whose columns docs/outputs.md explains.

    The value is NaN where no attack could be run, which does not mean that the scheme is secure.
    """

    threat: str = ""
    attack: str = ""
    target: str = ""
    metric: str = ""
    value: float = np.nan
    chance: float = np.nan
    standard_error: float = np.nan
    fmr: float = np.nan
    achieved_fmr: float = np.nan
    fnmr: float = np.nan
    victims: int = 0
    left_out: int = 0
    basis: str = ""
    needs: str = ""
    strongest: str = ""

    @property
    def question(self) -> tuple[str, ...]:
        """What was asked, whichever attack answered. The FMR is text, since NaN would not equal itself."""
        return self.target, self.metric, str(self.fmr)


def pool(scheme: Scheme, splits: Sequence[Sequence[Outcome]]) -> tuple[list[Finding], Arrays]:
    """Pool the outcomes of each attacked split.

    Returns:
        The findings, threat by threat. What an attacker achieves is listed under the stronger threats too. Then, for
        figures, the arrays that `Security` describes.
    """
    repeated: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)  # the same measurement in each split
    for outcomes in splits:
        measured = [outcome for outcome in outcomes if outcome.metric not in (ESTIMATES, OPENED, PSEUDO_IMPOSTORS)]
        for outcome in (*measured, *_worst_for_each_victim(scheme, measured)):
            repeated[outcome.threat, outcome.attack, *_question(outcome)].append(outcome)
    pooled = _with_chance([finding for same in repeated.values() for finding in _pooled(same)])

    findings = []
    arrays = _recovered(splits[0]) | _kept_as_measured(splits)
    for threat in ALL_THREATS:
        threats = within_reach(scheme, threat)
        attacks = [
            finding._replace(threat=threat)
            for finding in pooled
            if finding.needs in threats and finding.attack != WORST_CASE
        ]
        findings += attacks
        for finding in pooled:
            if (finding.threat, finding.attack) == (threat, WORST_CASE):
                rivals = [rival for rival in attacks if rival.question == finding.question]
                strongest = _highest(rivals)
                findings.append(finding._replace(strongest=strongest.attack, basis=strongest.basis))
        for metric, competing in BY_ATTACK.items():
            rivals = [rival for rival in attacks if rival.metric in competing]
            if not rivals:
                continue
            best = _highest(rivals)
            chance = max(rival.chance for rival in rivals)  # the best of several attacks is luckier than one
            findings.append(
                best._replace(attack=WORST_CASE, metric=metric, needs=threat, strongest=best.attack, chance=chance)
            )
            if metric == "linkability":
                # Where nothing links, the best linker is only the luckiest. Figures then show the matcher's distance.
                usual = [rival for rival in rivals if rival.attack == "matcher_distance"]
                drawn = usual[0] if usual and best.value <= chance + DOUBT else best
                arrays[f"{threat}/drawn_linker"] = np.array(drawn.attack)
                of_best, of_drawn = (repeated[each.needs, each.attack, *each.question] for each in (best, drawn))
                arrays |= flattened({threat: _judged_distances(of_best) | _drawn_distances(of_drawn)})
    return findings, arrays


def _question(outcome: Outcome) -> tuple[str, ...]:
    return outcome.target, outcome.metric, str(outcome.at.fmr)


def within_reach(scheme: Scheme, threat: str) -> Sequence[str]:
    """Return the threats whose attacks this threat can run, itself included."""
    if threat == SCORES_ONLY:
        return [threat]
    weaker = THREATS[: ALL_THREATS.index(threat) + 1]
    return [*weaker, SCORES_ONLY] if matcher_threat(scheme) in weaker else weaker


def _worst_for_each_victim(scheme: Scheme, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    """For each threat, yield what its attacks achieve together if each victim meets the one that does best."""
    for threat in ALL_THREATS:
        threats = within_reach(scheme, threat)
        by_question = defaultdict(list)
        for outcome in outcomes:
            if outcome.metric in BY_VICTIM and outcome.threat in threats and outcome.attack != CHANCE:
                by_question[_question(outcome)].append(outcome)
        for rivals in by_question.values():
            best = max(rivals, key=lambda rival: rival.values.mean())
            # An experiment may have tried only some of the victims, and then it stands alone.
            rivals = [rival for rival in rivals if len(rival.values) == len(best.values)]
            values = np.max([rival.values for rival in rivals], 0)
            controls = [rival.control for rival in rivals if rival.control is not None]
            control = np.max(controls, 0) if controls else None
            yield best._replace(threat=threat, attack=WORST_CASE, values=values, control=control)


def _pooled(outcomes: Sequence[Outcome]) -> list[Finding]:
    """Pool one measurement over the splits, in the way that `Outcome` describes for its metric."""
    first = outcomes[0]
    of_splits = [outcome.values for outcome in outcomes]
    finding = Finding(
        threat=first.threat,
        attack=first.attack,
        target=first.target,
        metric=first.metric,
        fmr=first.at.fmr,
        achieved_fmr=np.array([outcome.at.achieved_fmr for outcome in outcomes]).mean(),
        fnmr=np.array([outcome.at.fnmr for outcome in outcomes]).mean(),
        victims=sum(map(len, of_splits)),
        left_out=sum(outcome.left_out for outcome in outcomes),
        basis=first.basis,
        needs=first.threat,
    )
    if first.metric.endswith("linkability"):
        d_sys, *further_measures = _linkage(finding, _under_first_keys(of_splits))
        return [d_sys, *further_measures] if first.metric == "linkability" else [d_sys]

    values = np.concatenate(of_splits).astype(float)
    if first.metric in ("log2_hashes", "seconds"):
        return [
            finding._replace(metric=f"{first.metric}_{name}", value=np.quantile(values, level))
            for name, level in COST_QUANTILES.items()
        ]

    middle: Any = np.median if first.metric.endswith("cosine") else np.mean
    varying = values
    if first.control is not None:
        controls = np.concatenate([outcome.control for outcome in outcomes if outcome.control is not None])
        finding = finding._replace(chance=middle(controls))
        if len(controls) == len(values):  # each victim has a control, so it is their differences that vary
            varying = values - controls
    return [finding._replace(value=middle(values), standard_error=varying.std() / np.sqrt(len(varying)))]


def _linkage(finding: Finding, matrices: Sequence[Array]) -> list[Finding]:
    """Return D-sys and three further measures of a linker, from its victims x victims distances in each split.

    Few mated pairs inflate the measures, so their chance level is the 95th percentile under shuffled labels.
    """
    sides = _mated_and_non_mated(matrices)
    histograms = Histograms.of(**sides)
    mated_count = len(sides["mated"])
    other_count = len(sides["non_mated"])
    in_each_bin = (histograms.mated * mated_count + histograms.non_mated * other_count).round()

    rng = seeded("shuffled labels")
    shuffled_d_sys = []
    shuffled_maximal = []
    for _ in range(SHUFFLES):
        wrongly_mated = [matrix[rng.permutation(len(matrix)), np.arange(len(matrix))] for matrix in matrices]
        counts = np.histogram(np.concatenate(wrongly_mated), histograms.edges)[0]
        shuffled = Histograms(histograms.edges, counts / mated_count, (in_each_bin - counts) / other_count)
        shuffled_d_sys.append(shuffled.d_sys)
        shuffled_maximal.append(shuffled.maximal)

    linkage_eer = metrics.eer(genuine=sides["mated"], impostor=sides["non_mated"])
    return [
        finding._replace(value=histograms.d_sys, chance=np.quantile(shuffled_d_sys, 0.95)),
        finding._replace(metric="linkability_shuffled", value=float(np.mean(shuffled_d_sys))),
        finding._replace(
            metric="maximal_linkability", value=histograms.maximal, chance=np.quantile(shuffled_maximal, 0.95)
        ),
        finding._replace(metric="linkage_eer", value=linkage_eer, chance=0.5),
    ]


def _under_first_keys(matrices: Sequence[Array]) -> list[Array]:
    """Return each split's victims x victims distances under one pair of keys, which is all that is judged.

    The measures count on each mated pair being another person's.
    """
    return [np.atleast_3d(matrix)[:, :, 0] for matrix in matrices]


def _judged_distances(outcomes: Sequence[Outcome]) -> Arrays:
    """Return the `mated` and `non_mated` distances from which a linker's measures were taken."""
    return _mated_and_non_mated(_under_first_keys([outcome.values for outcome in outcomes]))


def _drawn_distances(outcomes: Sequence[Outcome]) -> Arrays:
    """Return a linker's distances under all pairs of keys, for `one_person` and for a sample of `two_people`."""
    under_all_keys = [layer for outcome in outcomes for layer in np.atleast_3d(outcome.values).transpose(2, 0, 1)]
    one_person, two_people = _mated_and_non_mated(under_all_keys).values()
    some = at_most(DRAWN_PAIRS, len(two_people), seeded("drawn pairs"))
    return {"one_person": one_person, "two_people": two_people[some]}


def _mated_and_non_mated(matrices: Sequence[Array]) -> Arrays:
    """Divide a linker's distances into those of one person's records, on the diagonals, and all the others."""
    return {
        "mated": np.concatenate([matrix.diagonal() for matrix in matrices]),
        "non_mated": np.concatenate([matrix[~np.eye(len(matrix), dtype=bool)] for matrix in matrices]),
    }


def _with_chance(findings: list[Finding]) -> list[Finding]:
    """Give each finding that has no control of its own, as its chance level, what a random face achieved."""
    luck = {finding.question: finding.value for finding in findings if finding.attack == CHANCE}
    completed = []
    for finding in findings:
        if np.isnan(finding.chance) and finding.attack != CHANCE:
            finding = finding._replace(chance=luck.get(finding.question, np.nan))
        completed.append(finding)
    return completed


def _highest(rivals: list[Finding]) -> Finding:
    """Return the best attack. Of equals it is the first, since those written for a scheme come before generic ones."""
    return max((rival for rival in rivals if rival.attack != CHANCE), key=lambda rival: round(rival.value, 3))


def _kept_as_measured(splits: Sequence[Sequence[Outcome]]) -> Arrays:
    """Return the estimates of every attack that really ran, and the pseudo-impostors' distances, split by split."""
    arrays = {}
    for repeat, outcomes in enumerate(splits):
        for outcome in outcomes:
            if (outcome.metric, outcome.basis) == (ESTIMATES, "executed"):
                arrays[f"{ESTIMATES}/{repeat}/{outcome.threat}/{outcome.attack}"] = outcome.values.astype(np.float32)
            elif outcome.metric == PSEUDO_IMPOSTORS:
                arrays[f"{PSEUDO_IMPOSTORS}/{repeat}"] = outcome.values
    return arrays


def _recovered(outcomes: Sequence[Outcome]) -> Arrays:
    """Return the first few estimates of the first attack on the database."""
    for outcome in outcomes:
        if (outcome.metric, outcome.threat) == (ESTIMATES, "database"):
            return {"recovered": outcome.values[:SHOWN_VICTIMS]}
    return {}
