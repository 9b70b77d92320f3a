"""Train the paper's generators once for all shapes, and ask what that training does for recognition."""

from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from faceveil.benchmark.configuration import Configuration, paper_shape
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Arrays
from faceveil.core.files import digest
from faceveil.core.protocols import Split
from faceveil.core.threads import in_threads
from faceveil.schemes.scoring import score

ABLATION_PEOPLE = 40
ABLATION_SPLITS = 3
VARIATIONS = {
    "epochs": (0, 10, 50, 500),
    "hidden": (4, 16, 64),
    "learning_rate": (0.001, 0.01, 0.1),
    "loss": ("minimax", "non_saturating"),
}


def generators(study: Study, scheme: Any, features: str) -> dict[str, Arrays]:
    """Return the generators of everyone who enrolls, by the key of their split or rehearsal.

    The shape plays no part in training. So the study keeps the generators, and all shapes of `scheme` share them.
    """

    def train(split: Split) -> Arrays:
        return scheme.pretrain(split.evaluation.enrolled, split.evaluation.rngs())

    key = digest(repr((features, replace(scheme, o=1))).encode())
    if key not in study.generators:
        splits = [study.split(features, repeat) for repeat in range(study.protocol.repeats)]
        by_key = {part.key: part for split in splits for part in (split, *split.rehearsals)}
        study.generators[key] = dict(zip(by_key, in_threads(train, by_key.values()), strict=True))
    return study.generators[key]


def split_for(study: Study, configuration: Configuration, repeat: int) -> Split:
    """Return a split with the configuration's feature vectors and, for the paper's scheme, its trained generators."""
    split = study.split(configuration.features, repeat)
    if not configuration.is_papers:
        return split
    return _with_generators(split, generators(study, configuration.scheme, configuration.features))


def _with_generators(split: Split, trained: dict[str, Arrays]) -> Split:
    people = replace(split.evaluation, pretrained=trained[split.key])
    rehearsals = tuple(_with_generators(rehearsal, trained) for rehearsal in split.rehearsals)
    return replace(split, evaluation=people, rehearsals=rehearsals)


def ablation(study: Study, scheme: Any) -> pd.DataFrame:
    """Vary one training setting of `scheme` at a time, and measure the EER at the paper's best shape.

    Returns:
        A table with the columns `features`, `repeat`, `setting`, `value` and `EER`, for the first few splits.
    """

    def vary(case: tuple[str, int]) -> pd.DataFrame:
        """Return the EER of each varied setting, for one feature type and split."""
        features, repeat = case
        shaped = replace(scheme, o=paper_shape(study.has_bits(features), study.lengths[features]))
        people = study.split(features, repeat).evaluation.at_most(ABLATION_PEOPLE)
        eers = {}  # the unvaried scheme turns up once for each setting
        rows = []
        for setting, values in VARIATIONS.items():
            for value in sorted({*values, getattr(shaped, setting)}):
                varied = replace(shaped, **{setting: value})
                if varied not in eers:
                    trained = replace(people, pretrained=varied.pretrain(people.enrolled, people.rngs()))
                    eers[varied] = score(varied, trained).eer
                rows.append((features, repeat, setting, value, eers[varied]))
        return pd.DataFrame(rows, columns=["features", "repeat", "setting", "value", "EER"])

    cases = product(study.features, range(min(ABLATION_SPLITS, study.protocol.repeats)))
    return pd.concat(in_threads(vary, cases), ignore_index=True)
