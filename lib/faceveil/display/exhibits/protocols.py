"""Identification, pairs and groups."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from faceveil.benchmark.identification import FALSE_ALARM_RATES, RANKS
from faceveil.benchmark.recognition import Recognition
from faceveil.core.metrics import Estimate
from faceveil.display import words
from faceveil.display.exhibits import Figure, Table
from faceveil.display.exhibits.cells import attacked, by_features, colours, estimated, naming
from faceveil.display.exhibits.recognition import panels_of
from faceveil.display.plots import charts, curves
from faceveil.display.units import target

if TYPE_CHECKING:
    from faceveil.result import Result

SECTION = "protocols"


def identification(result: Result) -> list[Figure | Table]:
    graded, palette = [recognition for recognition in result.headlines if recognition.is_graded], colours(result)
    means = {scheme.configuration: _rows(scheme, "identification").mean(numeric_only=True) for scheme in graded}
    ranks, panels, rows = np.arange(1, RANKS + 1), {}, []
    for title, own in panels_of(graded).items():
        panels[title] = [
            curves.Line(
                words.scheme_title(configuration),
                ranks,
                means[configuration][[f"rank{rank}" for rank in ranks]].to_numpy(),
                palette[configuration.label],
                "--" if configuration.is_baseline else "-",
            )
            for configuration in (recognition.configuration for recognition in own)
        ]
    for configuration, mean in means.items():
        missed = {f"missed at {target(rate)} false alarms": mean[f"fnir_at_{rate:g}"] for rate in FALSE_ALARM_RATES}
        rows.append(naming(configuration) | {"rank 1": mean.rank1, "rank 5": mean.rank5} | missed)
    search = f"Each probe is searched among {mean.gallery:,.0f} records, with any token stolen"
    return [
        Figure(SECTION, "cmc", curves.cmc(panels), f"{search}: how often its owner is within each rank (CMC curves)."),
        Table(
            SECTION,
            "identification",
            pd.DataFrame(rows).dropna(axis="columns", how="all"),
            "Identification",
            f"{search}. A false alarm is a search for a stranger that finds someone.",
        ),
    ]


def pair_accuracy(result: Result) -> Table | None:
    if result.study.pairs is None:
        return None
    rows = []
    for recognition in result.headlines:
        folds = _rows(recognition, "pairs").accuracy
        rows.append(
            naming(recognition.configuration) | {"accuracy": folds.mean(), "accuracy, standard error": folds.sem()}
        )
    caption = (
        f"The mean over {len(folds)} folds of {len(result.study.pairs.same):,} pairs in all, with any token stolen. "
        "Each fold is judged by a fit and a threshold from the others."
    )
    return Table(SECTION, "pairs", pd.DataFrame(rows), "Accuracy on pairs", caption)


def group_rates(result: Result) -> list[Figure | Table]:
    if result.groups.empty:
        return []
    rows, found, palette = [], [], colours(result)
    for recognition in result.headlines:
        for group in recognition.analyses["groups"].to_dict("records"):
            row = naming(recognition.configuration) | {"group": group["group"], "people": group["people"]}
            rows.append(row | estimated("FMR", _estimate(group, "fmr")) | estimated("FNMR", _estimate(group, "fnmr")))
    is_measured = any(not np.isnan(row["FMR"]) for row in rows)
    for rate, quantity in (("fmr", "FMR within the group"), ("fnmr", "FNMR")) if is_measured else ():
        panels: dict[str, list[charts.Bar]] = {}
        for title, own in by_features(result.headlines).items():
            for recognition in own:
                name, colour = words.scheme_title(recognition.configuration), palette[recognition.configuration.label]
                for group in recognition.analyses["groups"].to_dict("records"):
                    bar = charts.Bar(name, *_estimate(group, rate), colour)
                    panels.setdefault(f"{title}: {group['group']}", []).append(bar)
        caption = f"{quantity} for each group, at the one threshold that all share, with 95% intervals."
        found.append(Figure(SECTION, f"groups-{rate}", charts.bars(panels, quantity), caption))
    caption = "At the common threshold, with 95% intervals. Impostors count within a group, where faces are most alike."
    caption += "" if is_measured else " There were too few people to set that threshold."
    return [*found, Table(SECTION, "groups", pd.DataFrame(rows), "Error rates by group", caption)]


def group_leaks(result: Result) -> Table | None:
    rows = []
    for security in result.securities:
        configuration = security.configuration
        plain = security.find("unprotected_group_auc", "database", attack="plain_features")
        if not np.isnan(plain.value):
            row = naming(configuration) | {"AUC, unprotected": plain.value}
            for threat, title in words.THREATS.items():
                row |= attacked(f"AUC, {title.lower()}", security.find("group_auc", threat))
            rows.append(row)
    caption = (
        "The AUC is the chance that a classifier, trained on other people, ranks a member of a group above a "
        "non-member: 0.5 is a guess, and 1 is certainty. Chance is what one in a hundred reaches on shuffled labels."
    )
    return (
        Table(SECTION, "group_leaks", pd.DataFrame(rows), "Whether a record gives its group away", caption)
        if rows
        else None
    )


def _rows(recognition: Recognition, protocol: str) -> pd.DataFrame:
    table = recognition.analyses[protocol]
    return table[table.scenario == recognition.face_alone]


def _estimate(row: dict[str, float], rate: str) -> Estimate:
    return Estimate(row[rate], row[f"{rate}_low"], row[f"{rate}_high"])
