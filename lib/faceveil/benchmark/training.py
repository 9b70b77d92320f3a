"""Train every person's generator once for all shapes, and ask what that training does for recognition."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from faceveil.benchmark.configuration import paper_shape
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Arrays
from faceveil.core.protocols import Split
from faceveil.core.threads import in_threads
from faceveil.schemes.scoring import score

PEOPLE = 40
SPLITS = 3
VARIATIONS = {
    "epochs": (0, 10, 50, 500),
    "hidden": (4, 16, 64),
    "learning_rate": (0.001, 0.01, 0.1),
    "loss": ("minimax", "non_saturating"),
}


def pretrain(scheme: Any, study: Study, features: str) -> Arrays:
    """For everyone who enrolls in any split or rehearsal, as `with_pretrained` takes it."""
    parts = [part for split in study.splits(features) for part in (split, *split.rehearsals)]

    def train(part: Split) -> Arrays:
        trained = scheme.pretrain(part.evaluation.enrolled, part.evaluation.rngs())
        return {f"{part.key}/{name}": weights for name, weights in trained.items()}

    return {name: weights for trained in in_threads(train, parts) for name, weights in trained.items()}


def with_pretrained(split: Split, pretrained: Arrays) -> Split:
    prefix = f"{split.key}/"
    own = {name.removeprefix(prefix): weights for name, weights in pretrained.items() if name.startswith(prefix)}
    rehearsals = tuple(with_pretrained(rehearsal, pretrained) for rehearsal in split.rehearsals)
    return replace(split, evaluation=replace(split.evaluation, pretrained=own), rehearsals=rehearsals)


def ablation(scheme: Any, study: Study) -> pd.DataFrame:
    """The EER at the paper's best shape as one setting at a time is varied, for each feature type and a few splits."""

    def vary(case: tuple[str, int]) -> Iterator[dict[str, Any]]:
        features, repeat = case
        kind = study.features[features]
        shaped = replace(scheme, o=paper_shape(kind.space.kind == "bits", kind.length))
        people, eers = study.split(features, repeat).evaluation.at_most(PEOPLE), {}
        for setting, values in VARIATIONS.items():
            for value in sorted({*values, getattr(shaped, setting)}):
                varied = replace(shaped, **{setting: value})
                if varied not in eers:
                    trained = replace(people, pretrained=varied.pretrain(people.enrolled, people.rngs()))
                    eers[varied] = score(varied, trained).eer
                yield {"features": features, "repeat": repeat, "setting": setting, "value": value, "EER": eers[varied]}

    cases = product(study.features, range(min(SPLITS, study.protocol.repeats)))
    return pd.concat(in_threads(lambda case: pd.DataFrame(vary(case)), cases), ignore_index=True)
