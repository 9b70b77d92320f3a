"""Exhibits of what each attack achieved."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.attacks.outcome import WORST_CASE
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.security import Security
from faceveil.core.arrays import Arrays
from faceveil.display.exhibits import Exhibits, Figure, Table, Text
from faceveil.display.exhibits.cells import Row, naming, panel_title
from faceveil.display.exhibits.recognition import SIZE_AXIS, swept_shapes
from faceveil.display.plots.charts import Line, error_chart, rate_chart
from faceveil.display.plots.faces import face_rows
from faceveil.display.tables import CHANCE, NUMBER, RATE, SHARE
from faceveil.display.units import percent
from faceveil.display.words import THREATS, attack_title, counted, features_in_sentence, noun

if TYPE_CHECKING:
    from faceveil.result import Result

VICTIMS_SHOWN = 6
BITS = ".1f"
# Four tables list single attacks. For each metric and target of security.csv, these give the heading and the unit.
# Braces stand for the study's `noun`.
FORGING = {
    ("unsigned_cosine", "unprotected"): ("{} recovery", NUMBER),
    ("attack_success", "stolen"): ("forgeries accepted", SHARE),
    ("attack_success", "renewed"): ("forgeries accepted after renewal", SHARE),
    ("attack_success", "unprotected"): ("forgeries accepted by an unprotected system", SHARE),
}
LINKING = {
    ("linkability", "renewed"): ("linkability", NUMBER),
    ("opened_linkability", "renewed"): ("linkability", NUMBER),
    ("maximal_linkability", "renewed"): ("maximal linkability", NUMBER),
}
GUESSING = {
    ("log2_hashes_median", "stolen"): ("bits for the median person", BITS),
    ("log2_hashes_p10", "stolen"): ("bits for the weakest tenth", BITS),
    ("log2_hashes_weakest", "stolen"): ("bits for the weakest", BITS),
    ("opened_inversion_cosine", "unprotected"): ("{} recovery once open", NUMBER),
}
CHECKS = {
    ("fnmr", "stolen"): ("FNMR of real records", RATE),
    ("look_alike_fmr", "stolen"): ("most alike strangers accepted", SHARE),
    ("equal_to_simulation", "stolen"): ("share equal to the simulation", NUMBER),
    ("estimate_error_bits", "small_lock"): ("error of the estimate, in bits", NUMBER),
}
SHAPE_UNITS = {"EER": RATE, "forgeries accepted, database": SHARE, "forgeries accepted, template only": SHARE}


def headline_attacks(result: Result) -> list[Security]:
    """Return the attacks on each scheme, in the one shape that stands for it."""
    return [security for security in result.securities if security.configuration.is_headline]


def scope_text(result: Result) -> Exhibits:
    """Yield the sentences that say who was attacked, at which threshold, and who was left out."""
    text = f"{who_was_attacked(result)} {forgery_threshold(result)}"
    left_out = result.security.query("metric == 'linkability'").left_out
    if left_out.empty:
        text += " Nobody has enough samples for two records, so linking and renewal are untested."
    elif left_out.any():
        text += f" Over those splits, linking and renewal leave out {left_out.max()} victims who have too few samples."
    yield Text("Scope", text)


def who_was_attacked(result: Result) -> str:
    """Return the sentence that says how many splits and victims the attacks met."""
    if not result.was_attacked:
        return "No attack was run."
    repeats = min(result.study.params.attack_repeats, result.study.params.repeats)
    counts = sorted({len(security.arrays["victim_rows/0"]) for security in result.securities})
    # A scheme with very large records has fewer victims than the others.
    victims = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    text = f"The attacks ran on {counted(repeats, 'split')}, with {victims} of the enrolled people as victims."
    if outside_faces := result.securities[0].arrays["outside_faces"]:
        text += f" The attacker knew {outside_faces:,} samples of people from outside the study."
    return text


def forgery_threshold(result: Result) -> str:
    """Return the sentence that says how strict a threshold the forgeries had to pass."""
    fmr = result.study.params.forgery_fmrs[0]
    achieved = result.security.query("metric == 'attack_success' and fmr == @fmr").achieved_fmr.max()
    text = f"If a scheme has a threshold, forgeries must pass it at an FMR of {percent(fmr)}."
    if achieved > fmr + 1e-9:
        text += f" Where too few impostors or tied distances allow none so low, it is up to {percent(achieved)}."
    return text


def recovered_pictures(result: Result, configuration: Configuration) -> Arrays:
    """Return labelled rows of the first victims, of their features, and of what their records gave back.

    There are no rows unless the features can be drawn as pictures.
    """
    study = result.study
    extractor = study.features[configuration.features].extractor
    arrays = result.attacks_on(configuration).arrays
    samples = study.samples.behind(configuration.features)
    if not samples.are_photos or extractor.weights is None or "recovered" not in arrays:
        return {}
    enrolled_rows = arrays["victim_rows/0"][:VICTIMS_SHOWN]
    photos = samples.values[enrolled_rows[:, 0]]
    vectors = study.split(configuration.features).evaluation.vectors[enrolled_rows]
    contrast = float(np.std(photos - extractor.mean))
    return {
        "Enrolled: one photo of each person": photos,
        "All that their features hold": extractor.pictures(vectors.mean(1), contrast),
        "Recovered from the stolen record": extractor.pictures(arrays["recovered"][:VICTIMS_SHOWN], contrast),
    }


def recovered_faces(result: Result) -> Exhibits:
    """Yield a figure of the faces that the paper's records give back, for each feature type that can be drawn."""
    # If the paper's scheme was measured with several settings, the last stands for them all.
    papers = {
        each.configuration.features: each.configuration for each in result.schemes if each.configuration.is_papers
    }
    for features, configuration in papers.items():
        caption = (
            f"The last row was recovered from stolen records of the paper's scheme, with "
            f"{features_in_sentence(features)}. Where it equals the middle row, the record hid nothing."
        )
        if rows := recovered_pictures(result, configuration):
            yield Figure(f"recovered-{features}", caption, partial(face_rows, rows), result.study.shows_faces)


def attack_table(result: Result) -> Exhibits:
    caption = "Each attack is listed under the weakest threat that allows it."
    return _single_attacks(result, FORGING, "attacks", "Every attack", caption)


def linker_table(result: Result) -> Exhibits:
    caption = "Each linker is listed under the weakest threat that allows it."
    return _single_attacks(result, LINKING, "linkers", "Every linker", caption)


def guessing_table(result: Result) -> Exhibits:
    """Return the table of what it costs to open a record by guessing."""
    caption = (
        "Some schemes leave a thief nothing but guessing. A cost of b bits means an estimated 2^b guesses, and a "
        f"record that opens within {LOG2_BUDGET} bits counts as broken in every other table. Whatever the scheme, a "
        "thief can also try other people's samples, of which it takes about one divided by the FMR."
    )
    return _single_attacks(result, GUESSING, "guessing", "What it costs to open a record", caption)


def checks_table(result: Result) -> Exhibits:
    """Return the table of checks that simulated rates and estimated costs hold for real records."""
    caption = (
        "The error rates of these schemes are measured without their cryptography, and the costs of guessing are "
        "estimated. These checks hold both to real records."
    )
    return _single_attacks(result, CHECKS, "checks", "Checks on real records", caption)


def _single_attacks(
    result: Result, columns: dict[Any, tuple[str, str]], name: str, title: str, caption: str
) -> Exhibits:
    """Yield a table with a row for each attack that has a finding for any of these columns."""
    rows: dict[Any, Row] = {}
    for security in headline_attacks(result):
        for finding in security.findings:
            column = columns.get((finding.metric, finding.target))
            if column and finding.threat == finding.needs and finding.attack not in (WORST_CASE, "random_face"):
                heading = column[0].format(noun(result.study))
                names = {"threat": THREATS[finding.threat], "attack": attack_title(finding.attack)}
                row = rows.setdefault((security.configuration, *names.values()), naming(security.configuration) | names)
                if heading not in row:  # of several FMRs, the first counts
                    row |= {heading: finding.value, heading + CHANCE: finding.chance}
    if rows:
        yield Table(name, title, caption, rows.values(), dict(columns.values()))


def shape_row(result: Result, shape: Recognition) -> Row:
    """Return a shape's EER, and the results of the few attacks that every shape meets."""
    find = result.attacks_on(shape.configuration).find
    combined = find("combined_cosine", "database", attack="several_records")
    return naming(shape.configuration) | {
        "p": shape.configuration.p,
        "EER": shape.mean("eer"),
        "forgeries accepted, database": find("attack_success", "database", "stolen", "preimage").value,
        "forgeries accepted, template only": find("attack_success", "template_only", "stolen", "factorisation").value,
        f"{noun(result.study)} recovery, one record": combined.chance,
        f"{noun(result.study)} recovery, three records": combined.value,
    }


def shape_trade_off(result: Result) -> Exhibits:
    rows = [shape_row(result, shape) for shapes in swept_shapes(result).values() for shape in shapes]
    if not rows:
        return
    panels = {}
    for title, shapes in pd.DataFrame(rows).groupby("features title", sort=False):
        panels[title] = [Line(heading, shapes.p.astype(str), shapes[heading], style="o-") for heading in SHAPE_UNITS]
    draw = partial(error_chart, panels, legend_columns=1, xlabel=SIZE_AXIS)
    yield Figure("trade_off", "The lines show the EER of each template size, and the forgeries that it accepts.", draw)
    caption = "So that the sizes can be compared, this table counts only the attacks that every size meets."
    yield Table("trade_off", "Accuracy and attacks by template size", caption, rows, SHAPE_UNITS)


def lock_strength(result: Result) -> Exhibits:
    """Yield a figure of the owners that stronger and weaker locks accept, against what they cost a thief."""
    panels = {}
    for security in headline_attacks(result):
        rows = pd.DataFrame(security.findings).query("attack == 'strength_curve' and threat == 'database'")
        if len(rows):
            in_every_split = rows[rows.victims == rows.groupby("metric").victims.transform("max")]
            locks = in_every_split.pivot_table("value", "target", "metric").dropna().sort_values("log2_hashes_median")
            chosen = locks[locks.index == "rung +0"]
            panels[panel_title(result, security.configuration)] = [
                Line("median person", locks.log2_hashes_median, locks.accepted, style="o-"),
                Line("weakest tenth", locks.log2_hashes_p10, locks.accepted, style="s-"),
                Line("the chosen lock", chosen.log2_hashes_median, chosen.accepted, style="o"),
            ]
    caption = (
        "Each dot is a lock of another strength. A stronger lock costs a thief more guesses, and accepts its owner "
        "less often. A cost of b bits means an estimated 2^b guesses."
    )
    if panels:
        draw = partial(rate_chart, panels, xlabel="cost to open a record, in bits", ylabel="genuine accepted")
        yield Figure("lock_strength", caption, draw)
