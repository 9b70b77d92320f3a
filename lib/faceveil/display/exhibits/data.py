"""What a study rests on: its samples, its protocol, its features and the training of its generators."""

import hashlib

import numpy as np
import pandas as pd

from faceveil.benchmark.design import feature_name
from faceveil.benchmark.study import EVERY_SPLIT, Study
from faceveil.core.arrays import Array, seeded
from faceveil.core.protocols import Protocol
from faceveil.data import Samples
from faceveil.data.account import describe_samples, sample_table
from faceveil.display import tables, words
from faceveil.display.exhibits import Figure, Files, Text
from faceveil.display.plots import charts, faces
from faceveil.display.units import percent
from faceveil.features.fit import needs_fitting
from faceveil.features.models import face_model
from faceveil.store.gate import known_gate

SECTION, TRAINING = "data", "training"


def first_people(samples: Samples) -> Figure | None:
    if not samples.are_photos:
        return None
    rows = {f"Person {person + 1}": samples.values[samples.people == person][:10] for person in range(4)}
    sheet = faces.face_rows({label: photos for label, photos in rows.items() if len(photos)})
    return Figure(SECTION, "samples", sheet, "The photos of the first people.", in_report=False)


def roles(protocol: Protocol) -> Figure:
    return Figure(
        SECTION, "split", faces.roles(protocol.split(0)), "The part that each sample plays in the first split."
    )


def protocol_text(protocol: Protocol) -> Text:
    split = protocol.split(0)
    background = words.counted(
        len(np.unique(protocol.owners[split.fit_rows])), "background person", "background people"
    )
    fitted_on = {
        "paper": "everyone's enrollment samples, so the features have seen both the victims and the attacker's faces",
        "disjoint": f"{background}, who are never evaluated",
    }
    chosen = "as the roles in the file say" if protocol.has_roles else "at random"
    if surplus := len(protocol.surplus_rows):
        chosen += f" (leaving out {words.counted(surplus, 'further enroll row')})"
    return Text(
        SECTION,
        "Protocol",
        f"'{protocol.name}', over {words.counted(protocol.repeats, 'split')}. In the first, {len(split.evaluation):,} "
        f"people enroll from {words.counted(protocol.enroll_samples, 'sample')} each, chosen {chosen}, and "
        f"{len(split.evaluation.probe_rows):,} other samples are probes. Everything is fitted on "
        f"{fitted_on[protocol.name]}. Sizes and thresholds are set on samples that are held out of that fit.",
    )


def samples_text(study: Study) -> Text:
    sentences = [describe_samples(study.samples, study.protocol.can_enroll, study.face_counts)]
    for name, features in study.features.items():
        if gate := known_gate(name):
            refused = gate.refuses(features.vectors[EVERY_SPLIT])
            sentences.append(
                f"Photos that {name} cannot recognise: {refused.sum():,} ({refused.mean():.2%}). A store refuses such "
                "photos, since they match each other whoever they show, but this study measures them with the rest."
            )
    return Text(SECTION, "Samples", " ".join(sentences))


def features_text(study: Study) -> Text:
    settings = study.params
    kinds = {
        "pca": f"principal components, whitened by {settings.pca_whitening:g}",
        "binary": f"bits, evolved for {settings.ga_generations} generations from {settings.pca_size} components",
        "given": "values as they came",
    }
    sentences = []
    for name in settings.features:
        model, short = face_model(name), feature_name(name)
        kind = f"values from {model.description}" if model else kinds[name]
        sentences.append(f"{words.features_title(short)}: {study.lengths[short]} {kind}.")
    if needs_fitting(settings) and (resized := int(study.samples.used["resized"].sum())):
        sentences.append(f"For eigenfaces, {words.counted(resized, 'image was', 'images were')} brought to one size.")
    sentences.append(f"Vectors are {'scaled to about unit length' if settings.scale_features else 'not scaled'}.")
    return Text(SECTION, "Features", " ".join(sentences))


def opaque_ids(samples: Samples) -> tuple[Array, Array]:
    """A number for each person, and one for each sample, in an order that only the samples themselves give away."""
    secret = hashlib.sha256(np.sort(samples.used["digest"]).tobytes()).hexdigest()
    return seeded(secret, "people").permutation(samples.people.max() + 1), seeded(secret).permutation(
        len(samples.people)
    )


def as_ids(prefix: str, numbers: Array) -> pd.Categorical:
    """Such as s0001, which no loader takes for a number."""
    return pd.Categorical.from_codes(numbers, [f"{prefix}{number + 1:04d}" for number in range(numbers.max() + 1)])


def samples_file(study: Study) -> dict[str, bytes]:
    """The key to the ids of the score files."""
    samples, protocol = study.samples, study.protocol
    table, (people, probes) = sample_table(samples, protocol.can_enroll, protocol.surplus_rows), opaque_ids(samples)
    used = samples.listing["reason"] == ""
    table.loc[used, "subject_id"] = as_ids("s", people[samples.people]).astype(str)
    table.loc[used, "probe_key"] = as_ids("p", probes).astype(str)
    return {"samples.csv": tables.to_csv(table)}


def ablation(table: pd.DataFrame) -> list[Figure | Files]:
    sheet = charts.ablation(table.assign(features=table.features.map(words.features_title)))
    caption = (
        "The paper's scheme as one training setting varies: the mean and range over up to 3 splits of up to 40 people."
    )
    return [Figure(TRAINING, "ablation", sheet, caption), Files({"tables/ablation.csv": tables.to_csv(table)})]


def training_texts(table: pd.DataFrame, epochs: int, loss: str) -> list[Text]:
    eers = table.groupby(["features", "setting", "value"], sort=False).EER.mean()
    gains, by_epochs, by_loss = [], [], []
    for features in table.features.unique():
        own, title = eers[features].to_dict(), words.features_title(features)
        gains.append(own["epochs", 0] - own["epochs", epochs])
        by_epochs.append(
            f"{title}: {percent(own['epochs', 0])} untrained, and {percent(own['epochs', epochs])} trained."
        )
        by_loss.append(
            f"{title}: an EER of {percent(own['loss', 'minimax'])} with Eq. (1), and "
            f"{percent(own['loss', 'non_saturating'])} with the non-saturating loss."
        )
    answer = "Yes." if min(gains) > 0.005 else "No." if max(gains) <= 0.005 else "Only for some features."
    used = "the paper's Eq. (1)" if loss == "minimax" else "the non-saturating loss, not the paper's Eq. (1)"
    return [
        Text(
            TRAINING,
            "Whether training helps",
            f"{answer} A gain counts from half a point of EER. {' '.join(by_epochs)}",
        ),
        Text(
            TRAINING,
            "The loss",
            f"This run trains with {used}. {' '.join(by_loss)}",
        ),
    ]
