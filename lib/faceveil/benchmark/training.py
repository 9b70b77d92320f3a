"""What training the GAN, and its key, do for the paper's scheme."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceveil.benchmark.scores import score
from faceveil.core.arrays import Array, unit
from faceveil.core.protocols import Cohort
from faceveil.display.tables import percent
from faceveil.schemes.gan_rp import GanRp

PEOPLE = 40
VARIATIONS = {"epochs": (0, 10, 50, 500), "hidden": (4, 16, 64), "learning_rate": (0.001, 0.01, 0.1)}
LONG_TRAINING: dict[str, Any] = {"epochs": 1000, "learning_rate": 0.1}
RENEWALS = {
    "nothing": (),
    "key": ("keys",),
    "initial weights": ("generators", "discriminators"),
    "key and initial weights": ("keys", "generators", "discriminators"),
}


def ablate(scheme: GanRp, cohort: Cohort) -> list[dict[str, Any]]:
    """The EER as one setting at a time is varied."""
    people, eers = cohort.at_most(PEOPLE), {}
    rows = []
    for setting, values in VARIATIONS.items():
        for value in sorted({*values, getattr(scheme, setting)}):
            varied = replace(scheme, **{setting: value})
            if varied not in eers:
                generators = varied.train(people.enrolled, people.rngs()).generators
                eers[varied] = score(varied, replace(people, generators=generators)).eer
            rows.append({"setting": setting, "value": value, "EER": eers[varied]})
    return rows


def does_training_help(ablation: pd.DataFrame, epochs: int) -> str:
    by_epochs = ablation[ablation.setting == "epochs"].groupby(["features", "value"], sort=False).EER.mean().unstack()
    gains = by_epochs[0] - by_epochs[epochs]
    answer = "Yes." if gains.min() > 0.005 else "No." if gains.max() <= 0.005 else "Only for some features."
    figures = (
        f"{features}: {percent(row[0])} untrained, {percent(row[epochs])} after {epochs} epochs"
        for features, row in by_epochs.iterrows()
    )
    return f"{answer} A gain counts from half a point of EER. {'; '.join(figures)}."


class Renewal(NamedTuple):
    rows: list[dict[str, Any]]
    distances: dict[str, Array]  # of probes, and between one person's old and new templates


def renew(scheme: GanRp, cohort: Cohort, fmr: float) -> Renewal:
    """Enroll again from different photos, with only some of the randomness drawn afresh."""
    new = cohort.renewed().at_most(PEOPLE)
    if len(new) < 2:
        return Renewal([], {})
    old = cohort.only(np.flatnonzero(np.isin(cohort.people, new.people)))
    first, second = scheme.start(old.enrolled, old.rngs()), scheme.start(new.enrolled, new.rngs())
    generators = scheme.train_from(old.enrolled, first).generators
    templates = scheme.project(generators, old.enrolled)["template"]
    scores = score(scheme, replace(old, generators=generators))
    outputs = scheme.generate(generators, cohort.samples.mean(0, keepdims=True))[:, 0]
    leak = np.median(np.vecdot(*(unit(side - side.mean(1, keepdims=True)) for side in (outputs, first.keys))))

    rows, distances = [], {"genuine": scores.genuine, "impostor": scores.impostor}
    for name, fresh in RENEWALS.items():
        start = first._replace(**{part: getattr(second, part) for part in fresh})
        renewed = scheme.project(scheme.train_from(new.enrolled, start).generators, new.enrolled)
        between = scheme.compare(renewed["template"], templates)
        accepted = between <= scores.threshold(fmr)
        if name in ("key", "initial weights"):
            distances[f"new {name} alone"] = between.diagonal()
        rows.append(
            {
                "epochs": scheme.epochs,
                "drawn afresh": name,
                "own old templates accepted": accepted.diagonal().mean(),
                "strangers' accepted": accepted[~np.eye(len(new), dtype=bool)].mean(),
                "EER": scores.eer,
                "output's correlation with the key": float(leak),
            }
        )
    return Renewal(rows, distances)
