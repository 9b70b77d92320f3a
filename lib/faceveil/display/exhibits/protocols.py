"""Exhibits of identification, of pairs and of groups."""

import json
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from faceveil.benchmark.identification import FALSE_ALARM_RATES, RANKS
from faceveil.benchmark.recognition import Recognition
from faceveil.core.metrics import Estimate
from faceveil.display.exhibits import Exhibits, Figure, Table
from faceveil.display.exhibits.cells import attacked, colour, curve_panels, estimated, naming
from faceveil.display.exhibits.sizes import settings_title, size_cells, sizing_caveat
from faceveil.display.plots.charts import error_chart
from faceveil.display.plots.dots import Dot, dot_chart
from faceveil.display.tables import RATE
from faceveil.display.units import target
from faceveil.display.words import THREATS, features_title, scheme_title

if TYPE_CHECKING:
    from faceveil.result import Result


def identification(result: Result) -> Exhibits:
    """Yield the table and the figure of how often a search finds a probe's owner."""
    graded = [recognition for recognition in result.headlines if recognition.is_graded]
    columns = {"rank 1": "rank1", "rank 5": "rank5"}
    columns |= {f"missed at {target(rate)} false alarms": f"fnir_at_{rate:g}" for rate in FALSE_ALARM_RATES}
    rows = []
    for recognition in graded:
        splits = _rows(recognition, "identification")
        means = {heading: splits[column].mean() for heading, column in columns.items()}
        rows.append(naming(recognition.configuration) | size_cells(recognition) | means)
    records = round(splits.gallery.mean())
    ranks = range(1, min(RANKS, records) + 1)

    def points(recognition: Recognition) -> Any:
        return ranks, 1 - _rows(recognition, "identification")[[f"rank{rank}" for rank in ranks]].mean()

    search = f"Each probe is searched among {records:,} records, with any token stolen."
    panels = curve_panels(result, graded, points)
    draw = partial(error_chart, panels, xlabel="rank", ylabel="owner not found", xticks=[1, *ranks[1::2]])
    yield Figure(
        "cmc",
        f"{search} Each curve is one minus the CMC curve: how often the owner is not found within each rank.",
        draw,
    )
    caption = f"{search} A false alarm is a search for a stranger that finds someone.{sizing_caveat(graded)}"
    yield Table("identification", "Identification", caption, rows, dict.fromkeys(columns, RATE))


def pair_accuracy(result: Result) -> Exhibits:
    """Yield the table of the accuracy on pairs, if the study has any."""
    if result.study.pairs is None:
        return
    rows = []
    for recognition in result.headlines:
        folds = _rows(recognition, "pairs")
        cells = {"accuracy": folds.accuracy.mean(), "accuracy, standard error": folds.accuracy.sem()}
        settings = [settings_title(json.loads(chosen)) for chosen in folds.settings.unique()]
        rows.append(naming(recognition.configuration) | {"setting": " or ".join(settings) or None} | cells)
    caption = (
        f"The accuracy is the mean over {len(folds)} folds, which hold {len(result.study.pairs.same):,} pairs in all. "
        "Each fold is judged with a size, a fit and a threshold from the other folds, and any token counts as stolen."
        f"{sizing_caveat(result.schemes)}"
    )
    yield Table("pairs", "Accuracy on pairs", caption, rows, dict.fromkeys(cells, RATE))


def group_rates(result: Result) -> Exhibits:
    """Yield the table and the figures of the FMR and FNMR within each group, if the study has groups."""
    if result.groups.empty:
        return
    rows = []
    panels: dict[str, dict[str, list[Dot]]] = {"fmr": {}, "fnmr": {}}
    for recognition in result.headlines:
        configuration = recognition.configuration
        for group in recognition.analyses["groups"].to_dict("records"):
            row = naming(configuration) | {"group": group["group"], "people": group["people"]}
            title = f"{features_title(configuration.features)}: {group['group']}"
            for rate in panels:
                estimate = Estimate(group[rate], group[f"{rate}_low"], group[f"{rate}_high"])
                row |= estimated(rate.upper(), estimate)
                dot = Dot(scheme_title(configuration), estimate, colour(result, configuration))
                panels[rate].setdefault(title, []).append(dot)
            rows.append(row)

    caption = (
        "All groups share one threshold, and each rate has its 95% interval. The FMR counts impostors from the same "
        "group, where people are most alike."
    )
    if result.groups.fmr.isna().all():
        caption += " There were too few people to set that threshold."
    else:
        for rate in panels:
            yield Figure(f"groups-{rate}", caption, partial(dot_chart, panels[rate], rate.upper()))
    yield Table("groups", "Error rates by group", caption, rows, {"FMR": RATE, "FNMR": RATE})


def group_leaks(result: Result) -> Exhibits:
    """Yield the table of how well an attacker can tell a record's group."""
    rows = []
    for security in result.securities:
        unprotected = security.find("unprotected_group_auc", "database", attack="plain_features").value
        if not np.isnan(unprotected):
            row = naming(security.configuration) | {"AUC, unprotected": unprotected}
            for threat, title in THREATS.items():
                row |= attacked(f"AUC, {title.lower()}", security.find("group_auc", threat))
            rows.append(row)
    caption = (
        "A classifier that was trained on other people guesses each record's group. The AUC is how often it ranks a "
        "member of the group above a non-member: 0.5 is a blind guess, and 1 is certainty. Chance is the AUC that one "
        "classifier in a hundred reaches on shuffled labels."
    )
    if rows:
        yield Table("group_leaks", "Whether a record gives its group away", caption, rows)


def _rows(recognition: Recognition, analysis: str) -> pd.DataFrame:
    """Return the rows of an analysis for the scenario in which any token is stolen."""
    table = recognition.analyses[analysis]
    return table[table.scenario == recognition.face_alone]
