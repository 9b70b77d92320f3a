"""The tables and conclusions about recognition."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from faceveil.benchmark.configuration import headlines
from faceveil.benchmark.recognition import REPORTED_FMRS, Recognition
from faceveil.core.intervals import difference_interval
from faceveil.display.tables import HIGH, LOW, percent
from faceveil.schemes import UNPROTECTED

# The only EERs in the paper's text, all on ORL.
PUBLISHED = {
    ("pca", UNPROTECTED): 0.0625,
    ("pca", "gan_rp 50x50"): 0.0701,
    ("binary", UNPROTECTED): 0.0315,
    ("binary", "gan_rp 200x200"): 0.0325,
}


def with_interval(column: str, result: Recognition, rate: str, scenario: str | None = None) -> dict[str, float]:
    low, high = result.interval(rate, scenario)
    return {column: result.mean(rate, scenario), column + LOW: low, column + HIGH: high}


def naming(result: Recognition) -> dict[str, Any]:
    return {"features": result.configuration.features, "scheme": result.configuration.label}


def baseline_of(result: Recognition, results: Sequence[Recognition]) -> Recognition:
    wanted = (result.configuration.features, UNPROTECTED)
    return next(one for one in results if (one.configuration.features, one.configuration.scheme) == wanted)


def headline_results(results: Sequence[Recognition]) -> list[Recognition]:
    chosen = headlines([result.configuration for result in results])
    return [result for result in results if result.configuration in chosen]


def main_table(results: Sequence[Recognition]) -> pd.DataFrame:
    return pd.DataFrame(
        naming(one)
        | with_interval("EER", one, "eer")
        | with_interval("FNMR", one, "fnmr")
        | with_interval("FMR", one, "fmr")
        for one in results
    )


def shape_table(results: Sequence[Recognition], features: str) -> pd.DataFrame:
    """The counterpart of the paper's Tables 2 and 3."""
    return pd.DataFrame(
        {"o": one.configuration.o, "p": one.configuration.p, "template": one.configuration.label.split()[1]}
        | with_interval("EER", one, "eer")
        | {"EER, best split": one.table.eer.min(), "EER, worst split": one.table.eer.max()}
        for one in results
        if one.configuration.features == features and one.configuration.o
    )


def published_table(results: Sequence[Recognition]) -> pd.DataFrame:
    return pd.DataFrame(
        naming(one) | {"paper's EER": PUBLISHED[key]} | with_interval("our EER", one, "eer")
        for one in results
        if (key := (one.configuration.features, one.configuration.label)) in PUBLISHED
    )


def fixed_fmr_table(results: Sequence[Recognition]) -> pd.DataFrame:
    def fnmr(result: Recognition, fmr: float) -> float | str:
        return "not measurable" if pd.isna(value := result.mean(f"fnmr_at_{fmr:g}")) else value

    graded = (one for one in results if pd.notna(one.mean("eer")))
    return pd.DataFrame(
        naming(one) | {f"FNMR at FMR {100 * fmr:g}%": fnmr(one, fmr) for fmr in REPORTED_FMRS} for one in graded
    )


def paired_difference(first: Recognition, second: Recognition, rate: str) -> dict[str, float]:
    low, high = difference_interval(first.draws(rate), second.draws(rate))
    return {"difference": first.mean(rate) - second.mean(rate), "difference" + LOW: low, "difference" + HIGH: high}


def accuracy_conclusion(results: Sequence[Recognition]) -> str:
    sentences = []
    for one in headline_results(results):
        if one.configuration.scheme == UNPROTECTED:
            sentences.append(f"With {one.configuration.features} features the unprotected EER is {_eer(one)}.")
        elif one.configuration.scheme == "gan_rp":
            cost, low, high = (
                100 * value for value in paired_difference(one, baseline_of(one, results), "eer").values()
            )
            sentences.append(
                f"Protected by {one.configuration.label} it is {percent(one.mean('eer'))}, a change of {cost:+.2f} "
                f"points ({low:+.2f} to {high:+.2f})."
            )
    if sampled := next((one for one in results if one.mean("sampled")), None):
        sentences.append(f"Impostor pairs were sampled: {sampled.mean('impostors'):,.0f} in each split.")
    measurable = results[0].table.threshold.notna()
    if not measurable.all():
        sentences.append(
            f"In {sum(~measurable)} of {len(measurable)} splits the background is too small to set a threshold, "
            "so they give no FNMR or FMR: add people, name a background set, or raise fmr."
        )
    return " ".join(sentences)


def _eer(result: Recognition) -> str:
    low, high = map(percent, result.interval("eer"))
    return f"{percent(result.mean('eer'))} ({low[:-1]} to {high[:-1]})"


def reproduction_conclusion(published: pd.DataFrame) -> str:
    missed = published[published["our EER"] > published["paper's EER"]]
    misses = ", ".join(f"{row.features} {row.scheme}" for row in missed.itertuples())
    reached = f"{len(published) - len(missed)} of the {len(published)} published EERs that this run covers are reached"
    return f"{reached}; missed: {misses}." if misses else f"{reached}."
