"""What each attack achieved."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.attacks.outcome import WORST_CASE
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.security import Security
from faceveil.core.arrays import Array
from faceveil.core.linkability import Histograms
from faceveil.display import words
from faceveil.display.exhibits import Figure, Table, Text
from faceveil.display.exhibits.cells import by_features, naming, panel_title
from faceveil.display.exhibits.recognition import swept_shapes
from faceveil.display.plots import charts, curves, faces
from faceveil.display.tables import CHANCE
from faceveil.display.units import percent

if TYPE_CHECKING:
    from faceveil.result import Result

SECTION = "attacks"
VICTIMS_SHOWN = 6
# The heading of each metric and target.
ESTIMATES = {
    ("unsigned_cosine", "unprotected"): "face recovery",
    ("attack_success", "stolen"): "forgeries accepted",
    ("attack_success", "renewed"): "forgeries accepted after renewal",
    ("attack_success", "unprotected"): "forgeries accepted by an unprotected system",
}
LINKS = {
    ("linkability", "renewed"): "linkability",
    ("opened_linkability", "renewed"): "linkability",
    ("maximal_linkability", "renewed"): "maximal linkability",
}
COSTS = {
    ("log2_hashes_median", "stolen"): "bits for the median person",
    ("log2_hashes_p10", "stolen"): "bits for the weakest tenth",
    ("log2_hashes_weakest", "stolen"): "bits for the weakest",
    ("opened_inversion_cosine", "unprotected"): "face recovery once open",
}
CHECKS = {
    ("fnmr", "stolen"): "FNMR of real records",
    ("look_alike_fmr", "stolen"): "most alike strangers accepted",
    ("equal_to_simulation", "stolen"): "share equal to the simulation",
    ("estimate_error_bits", "small_lock"): "error of the estimate, in bits",
}


def headline_attacks(result: Result) -> dict[Configuration, Security]:
    return {scheme.configuration: result.attacks_on(scheme.configuration) for scheme in result.schemes}


def recovered_pictures(result: Result, configuration: Configuration) -> dict[str, Array] | None:
    """Where features can be drawn, rows of the victims, of what their features hold, and of what was got back."""
    samples, extractor = result.study.samples, result.study.features[configuration.features].extractor
    arrays = result.attacks_on(configuration).arrays
    if not samples.are_photos or extractor.weights is None or "recovered" not in arrays:
        return None
    rows, vectors = arrays["victim_rows"][:VICTIMS_SHOWN], result.study.split(configuration.features).evaluation.vectors
    photos = samples.values[rows[:, 0]]
    contrast = float(np.std(photos - extractor.mean))
    return {
        "Enrolled: one photo of each person": photos,
        "All that their features hold": extractor.pictures(vectors[rows].mean(1), contrast),
        "Recovered from the stolen record": extractor.pictures(arrays["recovered"][:VICTIMS_SHOWN], contrast),
    }


def recovered_faces(result: Result) -> list[Figure]:
    found = {}
    for configuration in headline_attacks(result):
        if configuration.is_papers and (rows := recovered_pictures(result, configuration)):
            caption = (
                f"Faces recovered from stolen records of the paper's scheme, with "
                f"{words.features_in_sentence(configuration.features)}. Where the last row equals the "
                "middle one, the record hid nothing."
            )
            name = f"recovered-{configuration.features}"
            found[name] = Figure("claims", name, faces.face_rows(rows), caption, result.study.shows_faces)
    return list(found.values())


def scope_text(result: Result) -> Text:
    table, repeats = result.security, min(result.study.params.attack_repeats, result.study.protocol.repeats)
    forgeries, linked = (
        table[(table.metric == "attack_success") & (table.target == "stolen")],
        table[table.metric == "linkability"],
    )
    sentences = [
        f"Attacks ran on {words.counted(repeats, 'split')}, with up to {forgeries.victims.max() // repeats} of the "
        f"{len(result.study.bare_splits[0].evaluation):,} enrolled people as victims in each."
    ]
    sentences.append(forgery_threshold(result))
    if linked.empty:
        sentences.append("Nobody has enough photos for two records, so linking and renewal are untested.")
    elif left_out := linked.left_out.max():
        sentences.append(
            f"Linking and renewal leave out {left_out} of {forgeries.victims.max()} victims, for too few photos."
        )
    return Text(SECTION, "Scope", " ".join(sentences))


def forgery_threshold(result: Result) -> str:
    table, fmr = result.security, result.study.params.forgery_fmrs[0]
    achieved = table.achieved_fmr[(table.metric == "attack_success") & (table.fmr == fmr)].max()
    reason = ", since too few impostors measure a lower one" if achieved > fmr + 1e-9 else ""
    return (
        f"Where a scheme has a threshold, a forgery must pass that for an FMR of {percent(max(fmr, achieved))}{reason}."
    )


def attack_table(result: Result) -> Table:
    caption = "Each under the weakest threat that allows it."
    return Table(SECTION, "attacks", _each_attack(result, ESTIMATES, "attack"), "Every attack", caption)


def linker_table(result: Result) -> Table | None:
    table = _each_attack(result, LINKS, "linker")
    return (
        Table(SECTION, "linkers", table, "Every linker", "Each under the weakest threat that allows it.")
        if len(table)
        else None
    )


def guessing_table(result: Result) -> Table | None:
    table = _each_attack(result, COSTS, "attack").drop(columns="threat", errors="ignore")
    caption = (
        "For schemes that leave only guessing: b bits means an estimated 2^b guesses. A record that opens within "
        f"{LOG2_BUDGET} bits counts as broken in every other table. Whatever the scheme, trying faces costs one "
        "verification divided by the FMR."
    )
    return Table(SECTION, "guessing", table, "What it costs to open a record", caption) if len(table) else None


def checks_table(result: Result) -> Table | None:
    table = _each_attack(result, CHECKS, "check").drop(columns="threat", errors="ignore")
    caption = "Rates in bulk leave out the cryptography, and costs are estimated. These checks run the real thing."
    return Table(SECTION, "checks", table, "Checks on real records", caption) if len(table) else None


def unlinkability(result: Result) -> Figure | None:
    panels = {}
    for configuration, security in headline_attacks(result).items():
        if "database/mated" in security.arrays:
            best, sides = security.find("linkability", "database"), ("mated", "non_mated")
            figures = f"{words.attack_title(best.attack)}: {best.value:.2f}, chance {best.chance:.2f}"
            title = f"{panel_title(result, configuration)}\n{figures}"
            panels[title] = Histograms.of(**{side: security.arrays[f"database/{side}"] for side in sides})
    caption = (
        "Each scheme's best linker with the database, and its linkability. Where the two distributions coincide, "
        "records cannot be linked. D(s) is the linkability at each distance."
    )
    return Figure(SECTION, "unlinkability", curves.unlinkability(panels), caption) if panels else None


def shape_trade_off(result: Result) -> list[Figure | Table]:
    rows, panels = [], {}
    for title, own in by_features(swept_shapes(result)).items():
        shapes = [shape_row(result, shape.configuration) | {"EER": shape.mean("eer")} for shape in reversed(own)]
        shown = ["EER", "forgeries accepted, database", "forgeries accepted, template only"]
        panels[title] = pd.DataFrame(shapes).set_index("p")[shown]
        rows += shapes
    if not rows:
        return []
    table = pd.DataFrame(rows).drop(columns=["scheme", "scheme title"])
    return [
        Figure(
            "claims",
            "trade_off",
            charts.trade_off(panels),
            "The EER of each template size, and the forgeries that it accepts.",
        ),
        Table(
            SECTION,
            "trade_off",
            table,
            "Accuracy and attacks by template size",
            "By the attacks that every size meets.",
        ),
    ]


def shape_row(result: Result, configuration: Configuration) -> dict[str, Any]:
    """By the attacks that every shape meets, so that the one which meets all does not stand out."""
    security = result.attacks_on(configuration)
    combined = security.find("combined_cosine", "database", attack="several_records")
    return naming(configuration) | {
        "p": configuration.p,
        "forgeries accepted, database": security.find("attack_success", "database", "stolen", "preimage").value,
        "forgeries accepted, template only": security.find(
            "attack_success", "template_only", "stolen", "factorisation"
        ).value,
        "face recovery, one record": combined.chance,
        "face recovery, three records": combined.value,
    }


def lock_strength(result: Result) -> Figure | None:
    panels = {}
    for configuration, security in headline_attacks(result).items():
        rows = pd.DataFrame(security.findings).query("attack == 'strength_curve' and threat == 'database'")
        if len(rows):
            in_every_split = rows[rows.victims == rows.groupby("metric").victims.transform("max")]
            curve = in_every_split.pivot_table("value", "target", "metric").dropna()
            curve = curve.rename(columns=lambda name: name.removeprefix("log2_hashes_")).sort_values("median")
            panels[panel_title(result, configuration)] = curve.assign(chosen=curve.index == "rung +0")
    caption = "Stronger and weaker locks than the chosen one: what each costs its owner, and what it costs a thief."
    return Figure(SECTION, "lock_strength", charts.lock_strength(panels), caption) if panels else None


def _each_attack(result: Result, headings: dict[tuple[str, str], str], kind: str) -> pd.DataFrame:
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for configuration, security in headline_attacks(result).items():
        for row in (finding._asdict() for finding in security.findings):
            heading = headings.get((row["metric"], row["target"]))
            if heading and row["threat"] == row["needs"] and row["attack"] not in (WORST_CASE, "random_face"):
                names = {"threat": words.THREATS[row["threat"]], kind: words.attack_title(row["attack"])}
                cells = rows.setdefault((configuration, *names.values()), naming(configuration) | names)
                cells.setdefault(heading, row["value"])  # at the first FMR that was asked for
                cells.setdefault(heading + CHANCE, row["chance"])
    return pd.DataFrame(rows.values())
