"""Exhibits that set the schemes side by side. They are the paper's Table 4 as measurements."""

from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from faceveil.attacks import own_attacks, written_for
from faceveil.benchmark.claims import verdict
from faceveil.benchmark.configuration import Configuration, left_out
from faceveil.benchmark.recognition import Recognition
from faceveil.display.exhibits import Exhibits, Figure, Table, Text
from faceveil.display.exhibits.attacks import forgery_threshold, who_was_attacked
from faceveil.display.exhibits.cells import attacked, by_features, colour, estimated, forgeries, misses_target, naming
from faceveil.display.exhibits.claims import tone
from faceveil.display.exhibits.sizes import size_cells, sizing_caveat
from faceveil.display.plots import plain
from faceveil.display.plots.charts import Line, error_chart
from faceveil.display.plots.dots import Dot, dot_chart
from faceveil.display.tables import DIFFERENCE, NOTE, NUMBER, RATE, SHARE, TITLE
from faceveil.display.units import size, target
from faceveil.display.words import (
    FACE_ALONE,
    THREATS,
    WITH_KEY_HOLDER,
    WITH_TOKEN,
    class_title,
    features_in_sentence,
    full_title,
    listed,
    needs,
    noun,
    scheme_summary,
    scheme_title,
)
from faceveil.schemes.scoring import NORMAL

if TYPE_CHECKING:
    from faceveil.result import Result

# The heading of each threat's forgeries in tables
FORGERIES = {
    "database": "forgeries accepted, database",
    "full_disclosure": "forgeries accepted, database and keys",
    "scores_only": "forgeries accepted, scores only",
}
# The chart's columns, each with its metric, threat and target. The second heading spans the first three columns.
CHART_COLUMNS = {
    "\nforged": ("attack_success", "database", "stolen"),
    "—— database ——\n{}": ("unsigned_cosine", "database", None),
    "\nlinked": ("linkability", "database", None),
    "+ keys\nforged": ("attack_success", "full_disclosure", "stolen"),
    "scores\nforged": ("attack_success", "scores_only", "stolen"),
}
CHART_LEGEND = (
    " Three columns show what a thief of the database achieves: the records that forgeries open, recovery and "
    "linkability. The others show the forgeries of a thief who has the keys and tokens too, and of one who only reads "
    "the matcher's scores. Red is a leak, and green means that none was found. Yellow is undecided, which is the best "
    "that a scheme can get unless it is built in."
)
CHART_HEADINGS = {
    FACE_ALONE: "{} alone",
    WITH_TOKEN: "With a token",
    WITH_KEY_HOLDER: "With a key holder",
}
NEEDS = {WITH_TOKEN: " It needs a token.", WITH_KEY_HOLDER: " It needs a key holder."}


def only_generic_with(result: Result, configuration: Configuration) -> list[str]:
    """Return what a thief may have, "the database" or "the scores", for which a user's scheme met no special attack."""
    if not configuration.is_users:  # we have looked for attacks on our own schemes under every threat
        return []
    weapons = [*written_for(configuration.scheme), *own_attacks(configuration.scheme)]
    threats = {getattr(weapon, "threat", "database") for weapon in weapons}  # an experiment has none
    threats.update(result.attacks_on(configuration).arrays["extra_threats"])
    loot = {"the database": {"template_only", "database"}, "the scores": {"scores_only"}}
    return [name for name, needed in loot.items() if not threats & needed]


def attacks_met(result: Result, configuration: Configuration) -> str:
    """Return which kinds of attack a scheme met, since it proves little to survive the generic ones alone."""
    if not result.was_attacked:
        return "none"
    kinds = []
    if written_for(configuration.scheme):
        kinds.append("its parent's" if configuration.is_users else "tailored")
    if own_attacks(configuration.scheme):
        kinds.append("its own")
    if len(result.attacks_on(configuration).arrays["extra_threats"]):
        kinds.append("yours")
    if kinds and (loot := only_generic_with(result, configuration)):
        return f"{listed(kinds)}; generic only with {' or '.join(loot)}"
    return listed(kinds) or "generic only"


def scheme_texts(result: Result) -> Exhibits:
    by_title = {scheme_title(each.configuration): each.configuration.scheme for each in result.schemes}
    for title, scheme in by_title.items():
        yield Text(title, scheme_summary(scheme) + NEEDS.get(needs(scheme), ""))
    for reason in left_out(result.study.params.schemes):
        yield Text("A scheme of “all” is missing", reason)


def overview(result: Result) -> Exhibits:
    """Yield a chart of all schemes for each feature type."""

    def dot(recognition: Recognition, rate: str) -> Dot:
        configuration = recognition.configuration
        cells = []
        if result.was_attacked and not configuration.is_baseline:
            for metric, threat, record in CHART_COLUMNS.values():
                finding = result.attacks_on(configuration).find(metric, threat, record)
                text = format(finding.value, SHARE if record else NUMBER)
                shade = tone(verdict(finding))
                if shade == "good" and configuration.is_users:  # as in the pick, its attacks may just have been weak
                    shade = "open"
                cells.append(("-" if np.isnan(finding.value) else text, shade))
        label = f"{scheme_title(configuration)}, {size(recognition.chosen_size.record_bytes)}"
        label += "*" if misses_target(recognition) else ""
        return Dot(label, recognition.estimate(rate), colour(result, configuration), cells)

    for features, (baseline, *schemes) in by_features(result.headlines).items():
        rate = "fnmr"
        quantity = "genuine rejected"
        caption = (
            f"With {features_in_sentence(features)}, the dots show the genuine attempts that are rejected when "
            f"{target(result.study.params.fmr)} of impostors may pass. A scheme with a * let in more. "
        )
        if np.isnan(baseline.mean("fnmr")):
            rate = "eer"
            quantity = "EER"
            caption = f"The dots show the EER with {features_in_sentence(features)}. "
        caption += "Each name is followed by the size of a record."
        if result.was_attacked:
            caption += CHART_LEGEND

        dots = [dot(baseline, rate)]
        schemes.sort(key=lambda scheme: np.nan_to_num(scheme.mean(rate), nan=1))
        for need, heading in CHART_HEADINGS.items():
            if members := [scheme for scheme in schemes if needs(scheme.configuration.scheme) == need]:
                dots.append(Dot(heading.format(noun(result.study).capitalize())))
                dots += [dot(scheme, rate) for scheme in members]
        leak = "face" if noun(result.study) == "face" else "trait"  # a column has room for a short word only
        columns = [heading.format(leak) for heading in CHART_COLUMNS if result.was_attacked]
        yield Figure(f"comparison-{features}", caption, partial(dot_chart, {"": dots}, quantity, columns))


def comparison_table(result: Result) -> Exhibits:
    """Yield the table of each scheme's error rates, and of the forgeries that it accepts under each threat."""
    rows = []
    for scheme in result.schemes:
        configuration = scheme.configuration
        row = (
            naming(configuration)
            | size_cells(scheme)
            | {"needs": needs(configuration.scheme).format(noun(result.study))}
        )
        row |= estimated("EER", scheme.estimate("eer"))
        row |= estimated("FNMR", scheme.estimate("fnmr"))
        row["FMR"] = scheme.mean("fmr")
        row["FMR" + NOTE] = "misses the target" if misses_target(scheme) else None
        if result.was_attacked:
            for threat, heading in FORGERIES.items():
                row |= attacked(heading, forgeries(result, scheme, threat))
        row["attacks"] = attacks_met(result, configuration)
        rows.append(row)
    caption = "The error rates count any token as stolen."
    if result.was_attacked:
        caption += (
            " For the forgeries, each victim meets the attack that does best against them, and the cell names the "
            f"strongest single attack. {forgery_threshold(result)}"
        )
    else:
        caption += f" {who_was_attacked(result)}"
    caption += sizing_caveat(result.schemes)
    units = {"EER": RATE, "FNMR": RATE, "FMR": RATE} | dict.fromkeys(FORGERIES.values(), SHARE)
    yield Table("comparison", "The schemes side by side", caption, rows, units, most_open_rows=20)


def costs_table(result: Result) -> Exhibits:
    """Yield the table of each scheme's sizes and times."""
    rows = []
    for scheme in result.schemes:
        configuration = scheme.configuration
        costs = result.attacks_on(configuration).arrays
        row = naming(configuration) | size_cells(scheme)
        if scheme.mean("conflict") >= 0.5:
            row["setting" + NOTE] = "rejects over 5% to keep to the FMR"
        row["token size"] = float(costs["token_bytes"])
        row["token size" + TITLE] = size(row["token size"]) if len(scheme.scenarios) > 1 else None
        row["enrollment, ms"] = 1000 * float(costs["enroll_seconds"])
        row["verification, ms"] = 1000 * float(costs["verify_seconds"])
        row["FNMR"] = scheme.mean("fnmr")
        if not scheme.is_graded:
            row["unprotected FNMR at the same FMR"] = result.baseline(configuration.features).fnmr_at_fmr_of(scheme)
        if len(scheme.scenarios) > 1:
            row["EER with one's own token"] = scheme.mean("eer", NORMAL)
        rows.append(row)
    caption = (
        "Each size and time is for one person, on one core of the machine that made this report. The times include "
        "drawing the key from the token. An impostor who uses their own token fails because of the token, so an EER "
        f"with one's own token says little about the {noun(result.study)}.{sizing_caveat(result.schemes)}"
    )
    units = {"FNMR": RATE, "unprotected FNMR at the same FMR": RATE, "EER with one's own token": RATE}
    yield Table("settings", "Sizes and costs", caption, rows, units)


def criteria_table(result: Result) -> Exhibits:
    """Yield the table of face recovery, linkability and forgeries, for each scheme and threat."""
    rows = []
    for scheme in result.schemes:
        security = result.attacks_on(scheme.configuration)
        for threat, title in THREATS.items():
            row = naming(scheme.configuration) | size_cells(scheme) | {"threat": threat, "threat" + TITLE: title}
            row |= attacked(f"{noun(result.study)} recovery", security.find("unsigned_cosine", threat))
            row |= attacked("linkability", security.find("linkability", threat))
            row |= attacked("forgeries accepted", security.find("attack_success", threat, "stolen"))
            row |= attacked("forgeries accepted after renewal", security.find("attack_success", threat, "renewed"))
            rows.append(row)
    caption = (
        "Each cell is the worst case under its threat. The columns measure what ISO/IEC 24745 and 30136 call "
        "irreversibility, unlinkability, the success of attacks and renewability. No conformance is claimed."
        f"{sizing_caveat(result.schemes)}"
    )
    units = {"forgeries accepted": SHARE, "forgeries accepted after renewal": SHARE}
    yield Table("criteria", "By threat", caption, rows, units)


def differences_table(result: Result) -> Exhibits:
    """Yield the table of the difference in EER between each two schemes on the same features."""
    rows = []
    for graded in by_features([scheme for scheme in result.headlines if scheme.is_graded]).values():
        for other, scheme in combinations(graded, 2):
            row = naming(scheme.configuration) | size_cells(scheme)
            row |= {"minus": other.configuration.label, "minus" + TITLE: full_title(other.configuration)}
            row |= {f"its {heading}": cell for heading, cell in size_cells(other).items()}
            rows.append(row | estimated("difference in EER", scheme.minus(other)))
    caption = (
        "Each difference is in percentage points. Its 95% interval resamples the same people for both schemes. If the "
        "interval holds zero, the data does not say which scheme is the more accurate."
        f"{sizing_caveat([scheme for scheme in result.schemes if scheme.is_graded])}"
    )
    if rows:
        yield Table("differences", "Paired differences", caption, rows, {"difference in EER": DIFFERENCE})


def settings_trade_off(result: Result) -> Exhibits:
    """Yield a figure with a panel for each class of scheme that was measured with several settings."""
    families: dict[str, list[Recognition]] = {}
    for scheme in result.schemes:
        title = f"{class_title(scheme.configuration.scheme)}, {features_in_sentence(scheme.configuration.features)}"
        families.setdefault(title, []).append(scheme)

    panels = {}
    for title, members in families.items():
        if len(members) > 1:
            labels = [plain(scheme.configuration.label) for scheme in members]
            settings = [label.partition(" ")[2] if "=" in label else label for label in labels]
            rate = "eer" if members[0].is_graded else "fnmr"
            series = {rate.upper(): [scheme.mean(rate) for scheme in members]}
            if result.was_attacked:
                for threat in ("database", "full_disclosure"):
                    series[FORGERIES[threat]] = [forgeries(result, scheme, threat).value for scheme in members]
            panels[title] = [Line(name, settings, rates, style="o-") for name, rates in series.items()]
    if panels:
        draw = partial(error_chart, panels, legend_columns=1, xlabel="setting", xmargin=0.2)
        yield Figure(
            "settings_trade_off", "The lines show the errors of each setting, and the forgeries that it accepts.", draw
        )
