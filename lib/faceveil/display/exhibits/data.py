"""Exhibits of what a study rests on: its samples, its protocol, its features and the training of its generators."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from faceveil.benchmark.study import EVERY_SPLIT
from faceveil.data.account import describe_samples
from faceveil.display.exhibits import Exhibits, Figure, Table, Text
from faceveil.display.plots.charts import Line, rate_chart
from faceveil.display.plots.faces import face_rows
from faceveil.display.tables import RATE
from faceveil.display.words import counted, features_in_sentence, features_title
from faceveil.features.fit import needs_fitting
from faceveil.store.gate import known_gate

if TYPE_CHECKING:
    from faceveil.result import Result


def first_people(result: Result) -> Exhibits:
    """Yield a figure of the first people's photos, which is kept out of the report."""
    samples = result.study.samples
    if samples.are_photos:
        people = np.unique(samples.people)[:4]
        rows = {f"Person {person + 1}": samples.values[samples.people == person][:10] for person in people}
        yield Figure("samples", "These are the photos of the first people.", partial(face_rows, rows), in_report=False)


def protocol_text(result: Result) -> Exhibits:
    """Yield the sentences that say how the samples were split, and what was fitted on."""
    protocol = result.study.protocol
    split = protocol.split(0)
    chosen = "as the roles in the file say" if protocol.has_roles else "at random"
    if surplus := len(protocol.surplus_rows):
        chosen += f" (leaving out {counted(surplus, 'further enroll row')})"
    fitted_on = "everyone's enrollment samples, so the features have seen both the victims and the attacker's samples"
    if protocol.name == "disjoint":
        background = len(set(protocol.owners[split.fit_rows]))
        fitted_on = f"{counted(background, 'background person', 'background people')}, who are never evaluated"
    yield Text(
        "Protocol",
        f"The protocol is '{protocol.name}', with {counted(protocol.repeats, 'split')}. In the first split, "
        f"{len(split.evaluation):,} people enroll from {counted(protocol.enroll_samples, 'sample')} each, chosen "
        f"{chosen}, and {len(split.evaluation.probe_rows):,} other samples are probes. Everything is fitted on "
        f"{fitted_on}. Sizes and thresholds are set on samples that are held out of that fit.",
    )


def samples_text(result: Result) -> Exhibits:
    """Yield the sentences that count the samples that were used and skipped."""
    study = result.study
    text = describe_samples(study.samples, study.protocol.can_enroll, study.face_counts)
    for name, features in study.features.items():
        if gate := known_gate(study.kinds.get(name, "")):
            refused = gate.refuses(features.vectors[EVERY_SPLIT])
            text += (
                f" Photos that {study.kinds[name]} cannot recognise: {refused.sum():,} ({refused.mean():.2%}). A store "
                "refuses such photos, since they match each other whoever they show, but this study measures them with "
                "the rest."
            )
    yield Text("Samples", text)


def features_text(result: Result) -> Exhibits:
    """Yield the sentences that describe each feature type."""
    study = result.study
    params = study.params
    kinds = {
        "pca": f"principal components, whitened by {params.pca_whitening:g}",
        "binary": f"bits, evolved for {params.ga_generations} generations from {params.pca_size} components",
        "given": "values, as they came",
        "fused": "values: the traits, each centred, scaled and weighted, and any zeros that round the length up",
    }
    text = ""
    for name, length in study.lengths.items():
        if name in study.face_models:
            kind = f"values from {study.face_models[name].description}"
        else:
            kind = kinds[study.kinds.get(name, "fused")]
        text += f"The {features_in_sentence(name)} are {length} {kind}. "
    if needs_fitting(params) and (resized := study.samples.used["resized"].sum()):
        text += f"For eigenfaces, {counted(resized, 'image was', 'images were')} brought to one size. "
    text += "The vectors are scaled to about unit length." if params.scale_features else "The vectors are not scaled."
    yield Text("Features", text)


def training(result: Result) -> Exhibits:
    """Yield what the training of the paper's generators does for recognition, if notebook 03 has measured that."""
    if result.ablation is None:
        return
    panels: dict[str, list[Line]] = {}
    table = result.ablation.astype({"value": str})
    for (setting, features), rows in table.groupby(["setting", "features"], sort=False):
        eers = rows.groupby("value", sort=False).EER.agg(["mean", "min", "max"])
        line = Line(features_title(features), eers.index, eers["mean"], None, "o-", (eers["min"], eers["max"]))
        panels.setdefault(setting.replace("_", " "), []).append(line)
    caption = (
        "One training setting of the paper's scheme varies at a time, on up to 3 splits of up to 40 people. Training "
        "helps only if the EER is lower than at 0 epochs. The loss “minimax” is the paper's Eq. (1)."
    )
    draw = partial(rate_chart, panels, ylabel="EER", xmargin=0.2, ylim=(0, None))
    yield Figure("ablation", f"{caption} The dots show the mean and the range over the splits.", draw)
    yield Table("ablation", "EER by training setting", caption, table, {"EER": RATE})
