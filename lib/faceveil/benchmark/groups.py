"""Error rates by group at the one common threshold, and whether a record gives its owner's group away."""

from collections.abc import Iterator, Sequence

import numpy as np

from faceveil.attacks import threats_with_new_fields
from faceveil.attacks.outcome import CHANCE, ESTIMATES, Outcome
from faceveil.attacks.regression import EXAMPLES, examples_of, read_off
from faceveil.attacks.trial import Trial
from faceveil.benchmark.recognition import Recognition, Rows, mean_of_draws
from faceveil.benchmark.settings import Settings
from faceveil.benchmark.study import Study
from faceveil.core import intervals, metrics
from faceveil.core.arrays import Array, at_most, seeded, take, unit
from faceveil.core.cohort import Cohort
from faceveil.core.scores import Scores
from faceveil.schemes.base import Traits

FEWEST_VICTIMS = 3  # of a group, for it to be guessed at
SHUFFLES = 200


def group_rates(study: Study, recognition: Recognition, settings: Settings) -> Rows:
    """The rows of groups.csv. Impostors count within a group, where faces are most alike."""
    groups = np.empty(study.samples.people.max() + 1, study.samples.groups.dtype)
    groups[study.samples.people] = study.samples.groups
    counts, rows = intervals.resampled_people(len(groups), settings.seed), []
    for group in np.unique(groups[groups != ""]).tolist() if recognition.configuration.is_headline else []:
        splits, is_member = [], groups == group
        for row in recognition.rows_of():
            scores = recognition.scores(row["repeat"])
            within = Scores(**take(scores.arrays(), is_member[scores.claimed] & is_member[scores.owner]))
            if len(within.genuine) and len(within.impostor) and not np.isnan(row["threshold"]):
                splits.append((within, row["threshold"]))
        found = {"scenario": recognition.face_alone, "group": group, "people": int(is_member.sum())}
        rows.append(found | _pooled_rates(splits, counts))
    return rows


def victims_from_all_groups(people: Cohort, groups: Array, limit: int) -> Cohort:
    """As evenly as `groups`, one for each sample, allows. People of no group fill up what is left."""
    own = groups[people.enroll_rows[:, 0]]
    if not (own != "").any():
        return people.at_most(limit)
    turn = np.full(len(people), len(people))
    order = seeded(*people.seed, "sample").permutation(len(people))
    for group in np.unique(own[own != ""]):
        members = order[own[order] == group]
        turn[members] = np.arange(len(members))
    return people.only(np.sort(order[np.argsort(turn[order], kind="stable")][:limit]))


def group_leaks(trial: Trial, outcomes: Sequence[Outcome], groups: Array, known_rows: Array) -> Iterator[Outcome]:
    """The AUC of classifiers that learnt from other people: on each attack's estimates, and on the records as they are.

    `groups` has one entry for each sample, and `known_rows` are the attacker's. The control learns shuffled labels.
    """
    truth = groups[trial.victims.enroll_rows[:, 0]]
    names = [name for name in np.unique(groups[known_rows]) if name and np.sum(truth == name) >= FEWEST_VICTIMS]
    if len(names) < 2:
        return
    rng, rows = trial.rng("groups"), known_rows[np.isin(groups[known_rows], names)]
    rows = rows[np.unique(trial.victims.owners[rows], return_index=True)[1]]  # one sample of each person
    faces = trial.victims.vectors[rows].astype(float)
    is_member = (groups[rows, None] == names).astype(float)
    answers = np.hstack([is_member, *(rng.permutation(is_member) for _ in range(SHUFFLES))])
    answers -= answers.mean(0)

    def judged(threat: str, attack: str, guesses: Array, metric: str = "group_auc") -> Iterator[Outcome]:
        """`guesses` is victims x the columns of `answers`."""
        labelled, aucs = np.isin(truth, names), []
        for column, guess in enumerate(guesses.T):
            members = truth == names[column % len(names)]
            aucs.append(metrics.auc(positive=guess[members], negative=guess[labelled & ~members]))
        real, *shuffled = np.reshape(aucs, (-1, len(names))).mean(1)
        # The worst case picks the best of several classifiers, so chance is what few shuffles reach.
        yield Outcome(threat, attack, "stolen", metric, np.array([real]), control=np.quantile(shuffled, [0.99]))
        yield Outcome(threat, attack, "stolen", f"{metric}_shuffled", np.array([np.mean(shuffled)]))

    centred = unit(faces - trial.knowledge.mean)
    scatter = centred.T @ centred
    weights = np.linalg.solve(scatter + 0.3 * np.eye(len(scatter)) * scatter.diagonal().mean(), centred.T @ answers)

    def classified(vectors: Array) -> Array:
        return unit(vectors - trial.knowledge.mean) @ weights

    yield from judged(
        "template_only", "plain_features", classified(trial.victims.enrolled.mean(1)), "unprotected_group_auc"
    )
    for outcome in outcomes:
        if outcome.metric == ESTIMATES and outcome.attack != CHANCE:
            yield from judged(outcome.threat, outcome.attack, classified(outcome.values))
    if not Traits.of(trial.scheme).stores_only_hashes:
        teachers = at_most(EXAMPLES, len(faces), rng)
        examples, lessons = (
            examples_of(trial.scheme, faces[teachers], rng),
            answers[teachers] - answers[teachers].mean(0),
        )
        for threat in threats_with_new_fields(trial.scheme):
            yield from judged(threat, "record_classifier", read_off(trial.exposed(threat), examples, lessons))


def _pooled_rates(splits: Sequence[tuple[Scores, float]], counts: Array) -> dict[str, float]:
    found = dict.fromkeys(("fmr", "fmr_low", "fmr_high", "fnmr", "fnmr_low", "fnmr_high"), np.nan)
    draws = [intervals.resampled_rates(scores, counts, threshold) for scores, threshold in splits]
    for rate in ("fmr", "fnmr") if splits else ():
        value = float(np.mean([getattr(scores.rates(threshold), rate) for scores, threshold in splits]))
        unseen = float(np.mean([intervals.unseen_errors(scores)[rate] for scores, _ in splits]))
        low, high = intervals.rate_interval(value, mean_of_draws(np.array([own[rate] for own in draws])), unseen)
        found |= {rate: value, f"{rate}_low": low, f"{rate}_high": high}
    return found | {
        "genuines": sum(len(scores.genuine) for scores, _ in splits),
        "impostors": sum(len(scores.impostor) for scores, _ in splits),
    }
