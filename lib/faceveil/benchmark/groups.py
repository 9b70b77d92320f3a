"""Error rates by group at the threshold that all groups share, and whether a record gives its owner's group away."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from faceveil.attacks import threats_with_new_fields
from faceveil.attacks.outcome import CHANCE, ESTIMATES, Outcome
from faceveil.attacks.regression import EXAMPLES, examples_of, read_off
from faceveil.attacks.trial import Trial
from faceveil.benchmark.study import Study
from faceveil.core import intervals, metrics
from faceveil.core.arrays import Array, at_most, seeded, take, unit
from faceveil.core.cohort import Cohort
from faceveil.core.scores import Scores
from faceveil.schemes.base import Attributes

if TYPE_CHECKING:
    from faceveil.benchmark.recognition import Recognition

FEWEST_VICTIMS = 3  # that a group must have for an attacker to guess at it
SHUFFLES = 200
RIDGE = 0.3  # of the mean variance, which keeps a classifier that has few examples from fitting their noise


def group_rates(study: Study, recognition: Recognition) -> list[dict[str, Any]]:
    """Return the rows of groups.csv. Impostors count only within a group, where faces are most alike."""
    if not recognition.configuration.is_headline:
        return []
    samples = study.samples
    group_of_person = np.empty(samples.people.max() + 1, samples.groups.dtype)
    group_of_person[samples.people] = samples.groups
    resampled_people = intervals.resampled_people(len(group_of_person), study.params.seed)

    rows = []
    for group in np.unique(group_of_person[group_of_person != ""]).tolist():
        is_member = group_of_person == group
        splits = []
        for row in recognition.rows().dropna(subset="threshold").itertuples():
            scores = recognition.scores(row.repeat)
            within_group = Scores(**take(scores.arrays(), is_member[scores.claimed] & is_member[scores.owner]))
            if len(within_group.genuine) and len(within_group.impostor):
                splits.append((within_group, row.threshold))
        names = {"scenario": recognition.face_alone, "group": group, "people": int(is_member.sum())}
        rows.append(names | _pooled_rates(splits, resampled_people))
    return rows


def _pooled_rates(splits: Sequence[tuple[Scores, float]], resampled_people: Array) -> dict[str, float]:
    """Return the mean FMR and FNMR with their intervals, from the scores and the threshold of each split."""
    draws = [intervals.resampled_rates(scores, resampled_people, threshold) for scores, threshold in splits]
    row: dict[str, float] = {}
    for rate in ("fmr", "fnmr"):
        value = low = high = np.nan
        if splits:
            value = float(np.mean([getattr(scores.rates(threshold), rate) for scores, threshold in splits]))
            unseen = float(np.mean([intervals.unseen_errors(scores)[rate] for scores, _ in splits]))
            mean_draws = intervals.mean_of_draws(np.array([of_split[rate] for of_split in draws]))
            low, high = intervals.rate_interval(value, mean_draws, unseen)
        row |= {rate: value, f"{rate}_low": low, f"{rate}_high": high}
    row["genuines"] = sum(len(scores.genuine) for scores, _ in splits)
    row["impostors"] = sum(len(scores.impostor) for scores, _ in splits)
    return row


def victims_from_all_groups(people: Cohort, groups: Array, limit: int) -> Cohort:
    """Choose at most `limit` of the people, taking them from each group in turn. People in no group come last.

    `groups` has an entry for each sample of the study.
    """
    group_of_person = groups[people.enroll_rows[:, 0]]
    if not (group_of_person != "").any():
        return people.at_most(limit)
    order = seeded(*people.seed, "sample").permutation(len(people))
    turn = np.full(len(people), len(people))
    for group in np.unique(group_of_person[group_of_person != ""]):
        members = order[group_of_person[order] == group]
        turn[members] = np.arange(len(members))
    by_turn = order[np.argsort(turn[order], kind="stable")]
    return people.only(np.sort(by_turn[:limit]))


def group_leaks(trial: Trial, outcomes: Sequence[Outcome], groups: Array, known_rows: Array) -> Iterator[Outcome]:
    """Yield the AUC with which classifiers that learnt from other people guess the victims' groups.

    They are run on the unprotected features, on each attack's estimates, and on the records as they are. As a control,
    each classifier also learns from shuffled labels.

    Args:
        trial: the victims and their records.
        outcomes: what the attacks achieved, among which are their estimates.
        groups: the group of each sample of the study.
        known_rows: the samples that the attacker has.
    """
    truth = groups[trial.victims.enroll_rows[:, 0]]
    names = [name for name in np.unique(groups[known_rows]) if name and np.sum(truth == name) >= FEWEST_VICTIMS]
    if len(names) < 2:
        return
    rng = trial.rng("groups")
    rows = known_rows[np.isin(groups[known_rows], names)]
    rows = rows[np.unique(trial.victims.owners[rows], return_index=True)[1]]  # one sample of each person
    faces = trial.victims.vectors[rows].astype(float)

    # `labels` has a column for each group, and then those columns again for each shuffle.
    is_member = (groups[rows, None] == names).astype(float)
    labels = np.hstack([is_member, *(rng.permutation(is_member) for _ in range(SHUFFLES))])
    labels -= labels.mean(0)

    def judge(threat: str, attack: str, guesses: Array, metric: str = "group_auc") -> Iterator[Outcome]:
        """Judge guesses of the shape victims x the columns of `labels`."""
        is_labelled = np.isin(truth, names)
        aucs = []
        for column, guess in enumerate(guesses.T):
            members = truth == names[column % len(names)]
            aucs.append(metrics.auc(positive=guess[members], negative=guess[is_labelled & ~members]))
        real, *shuffled = np.reshape(aucs, (-1, len(names))).mean(1)
        # The worst case picks the best of several classifiers, so chance is what only a few shuffles reach.
        yield Outcome(threat, attack, "stolen", metric, np.array([real]), control=np.quantile(shuffled, [0.99]))
        yield Outcome(threat, attack, "stolen", f"{metric}_shuffled", np.array([np.mean(shuffled)]))

    centred = unit(faces - trial.knowledge.mean)
    scatter = centred.T @ centred
    weights = np.linalg.solve(scatter + RIDGE * np.eye(len(scatter)) * scatter.diagonal().mean(), centred.T @ labels)

    def classify(vectors: Array) -> Array:
        return unit(vectors - trial.knowledge.mean) @ weights

    yield from judge(
        "template_only", "plain_features", classify(trial.victims.enrolled.mean(1)), "unprotected_group_auc"
    )
    for outcome in outcomes:
        if outcome.metric == ESTIMATES and outcome.attack != CHANCE:
            yield from judge(outcome.threat, outcome.attack, classify(outcome.values))
    if not Attributes.of(trial.scheme).stores_only_hashes:
        chosen = at_most(EXAMPLES, len(faces), rng)
        examples = examples_of(trial.scheme, faces[chosen], rng)
        answers = labels[chosen] - labels[chosen].mean(0)
        for threat in threats_with_new_fields(trial.scheme):
            yield from judge(threat, "record_classifier", read_off(trial.exposed(threat), examples, answers))
