"""Schemes side by side: the paper's Table 4 as measurements."""

import json
from itertools import combinations
from statistics import mode
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from faceveil.attacks import written_for
from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition
from faceveil.display import words
from faceveil.display.exhibits import Card, Cards, Figure, Table
from faceveil.display.exhibits.attacks import forgery_threshold
from faceveil.display.exhibits.cells import attacked, by_features, colours, estimated, naming
from faceveil.display.exhibits.recognition import misses_target
from faceveil.display.plots import charts
from faceveil.display.tables import NOTE, TITLE
from faceveil.display.units import size, target
from faceveil.schemes import is_built_in
from faceveil.schemes.base import Traits
from faceveil.schemes.scoring import NORMAL

if TYPE_CHECKING:
    from faceveil.result import Result

SECTION = "comparison"
SHOWN_THREATS = {"database": "data- base", "full_disclosure": "and keys", "scores_only": "scores only"}
HEADINGS = {
    words.FACE_ALONE: "Face alone",
    words.WITH_TOKEN: "With a token",
    words.WITH_KEY_HOLDER: "With a key holder",
}
GENERIC_ONLY = "generic only"


def forgeries(result: Result, configuration: Configuration, threat: str) -> Any:
    return result.attacks_on(configuration).find("attack_success", threat, "stolen")


def attacks_met(result: Result, configuration: Configuration) -> str:
    """Surviving the generic attacks alone proves little, so a row says which it met."""
    scheme, kinds = configuration.scheme, []
    if written_for(scheme):
        kinds.append("tailored" if is_built_in(type(scheme)) else "its parent's")
    if Traits.of(scheme).attacks:
        kinds.append("its own")
    if result.attacks_on(configuration).arrays["has_extra_attacks"]:
        kinds.append("yours")
    return words.listed(kinds) or GENERIC_ONLY


def scheme_cards(result: Result) -> Cards:
    cards = {}
    for configuration in (recognition.configuration for recognition in result.schemes):
        need = {words.WITH_TOKEN: " Needs a token.", words.WITH_KEY_HOLDER: " Needs a key holder."}
        text = words.scheme_summary(configuration.scheme) + need.get(words.needs(configuration.scheme), "")
        cards[configuration.label] = Card(
            words.scheme_title(configuration), "", text, colours(result)[configuration.label]
        )
    return Cards("schemes", "schemes", list(cards.values()))


def overview(result: Result) -> list[Figure]:
    """One for each feature type."""
    found, palette = [], colours(result)
    for title, (baseline, *schemes) in by_features(result.headlines).items():
        rate = "eer" if np.isnan(baseline.mean("fnmr")) else "fnmr"
        label = "Unprotected" + "*" * misses_target(baseline)
        bars = [charts.Bar(label, *baseline.estimate(rate), palette[baseline.configuration.label])]
        for need, heading in HEADINGS.items():
            own = [recognition for recognition in schemes if words.needs(recognition.configuration.scheme) == need]
            bars += [charts.Bar(heading)] if own else []
            for recognition in sorted(own, key=lambda scheme: np.nan_to_num(scheme.mean(rate), nan=1)):
                configuration = recognition.configuration
                shares = [forgeries(result, configuration, threat).value for threat in SHOWN_THREATS]
                label = words.scheme_title(configuration) + "*" * misses_target(recognition)
                bars.append(charts.Bar(label, *recognition.estimate(rate), palette[configuration.label], shares))
        quantity = "genuine rejected" if rate == "fnmr" else "EER"
        sheet = charts.bars({"": bars}, quantity, list(SHOWN_THREATS.values()), "forgeries accepted")
        at = f" when {target(result.study.params.fmr)} of impostors may pass (* let in more)" if rate == "fnmr" else ""
        caption = (
            f"{title}. Bars: {quantity}{at}. Columns: records that a forgery opens, for a thief of the database, one "
            "who has all tokens and keys too, and one who has no record but reads the matcher's scores, with any token."
        )
        found.append(Figure(SECTION, f"comparison-{baseline.configuration.features}", sheet, caption))
    return found


def comparison_table(result: Result) -> Table:
    rows = []
    for recognition in result.schemes:
        configuration = recognition.configuration
        row: dict[str, Any] = naming(configuration) | {"needs": words.needs(configuration.scheme)}
        row |= estimated("EER", recognition.estimate("eer")) | estimated("FNMR", recognition.estimate("fnmr"))
        row |= {
            "FMR": recognition.mean("fmr"),
            "FMR" + NOTE: "misses the target" if misses_target(recognition) else None,
        }
        for threat in SHOWN_THREATS:
            row |= attacked(
                f"forgeries accepted, {words.THREATS[threat].lower()}", forgeries(result, configuration, threat)
            )
        rows.append(row | {"attacks": attacks_met(result, configuration)})
    caption = (
        "Error rates are with any token stolen. Forgeries are the worst case over all attacks for each victim; the "
        f"strongest single attack is named. {forgery_threshold(result)}"
    )
    return Table(SECTION, "comparison", pd.DataFrame(rows), "The schemes side by side", caption, len(rows) <= 16)


def costs_table(result: Result) -> Table:
    rows = []
    for recognition in result.schemes:
        configuration, baseline = recognition.configuration, result.baseline(recognition.configuration.features)
        usual = json.loads(mode(recognition.rates.settings))
        row: dict[str, Any] = naming(configuration)
        row["EER with one's own token"] = recognition.mean("eer", NORMAL) if len(recognition.scenarios) > 1 else np.nan
        row |= {
            "FNMR": recognition.mean("fnmr"),
            "unprotected FNMR at the same FMR": np.nan
            if recognition.is_graded
            else baseline.fnmr_at_fmr_of(recognition),
        }
        row |= {
            "record size": recognition.mean("record_bytes"),
            "record size" + TITLE: size(recognition.mean("record_bytes")),
        }
        row["verification, ms"] = 1000 * float(result.attacks_on(configuration).arrays["verify_seconds"])
        chosen = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in usual.items())
        conflict = "rejects over 5% to keep to the FMR" if recognition.mean("conflict") >= 0.5 else None
        rows.append(row | {"size chosen most often": chosen or "as given", "size chosen most often" + NOTE: conflict})
    caption = "With their own token an impostor fails for the token's sake, so that EER says little about the face."
    return Table(SECTION, "settings", pd.DataFrame(rows).dropna(axis="columns", how="all"), "Sizes and costs", caption)


def criteria_table(result: Result) -> Table:
    rows = []
    for configuration in (recognition.configuration for recognition in result.schemes):
        security = result.attacks_on(configuration)
        for threat, title in words.THREATS.items():
            rows.append(
                naming(configuration)
                | {"threat": threat, "threat" + TITLE: title}
                | attacked("face recovery", security.find("unsigned_cosine", threat))
                | attacked("linkability", security.find("linkability", threat))
                | attacked("forgeries accepted", security.find("attack_success", threat, "stolen"))
                | attacked("forgeries accepted after renewal", security.find("attack_success", threat, "renewed"))
            )
    caption = (
        "The worst case under each threat. The columns measure what ISO/IEC 24745 and 30136 call irreversibility, "
        "unlinkability, the success of attacks and renewability. No conformance is claimed."
    )
    return Table(SECTION, "criteria", pd.DataFrame(rows), "By threat", caption)


def differences_table(result: Result) -> Table | None:
    rows = []
    for own in by_features(scheme for scheme in result.headlines if scheme.is_graded).values():
        for second, first in combinations(own, 2):
            minus = {"minus": second.configuration.label, "minus" + TITLE: words.full_title(second.configuration)}
            rows.append(naming(first.configuration) | minus | estimated("EER, in points", first.eer_minus(second)))
    caption = (
        "With 95% intervals that resample the same people on both sides. One that holds zero leaves the order open."
    )
    return Table(SECTION, "differences", pd.DataFrame(rows), "Paired differences", caption) if rows else None


def settings_trade_off(result: Result) -> Figure | None:
    """For each class that was measured with several settings."""
    families: dict[tuple[str, str], list[Recognition]] = {}
    for recognition in result.schemes:
        kind = type(recognition.configuration.scheme)
        families.setdefault((recognition.configuration.features, vars(kind).get("title", kind.__name__)), []).append(
            recognition
        )
    panels = {}
    for (features, family), members in families.items():
        if len(members) > 1:
            rate, rows = "eer" if members[0].is_graded else "fnmr", {}
            for recognition in members:
                label = recognition.configuration.label
                rows[label.partition(" ")[2] if "=" in label else label] = {rate.upper(): recognition.mean(rate)} | {
                    f"forgeries accepted, {words.THREATS[threat].lower()}": forgeries(
                        result, recognition.configuration, threat
                    ).value
                    for threat in ("database", "full_disclosure")
                }
            panels[f"{family}, {words.features_in_sentence(features)}"] = pd.DataFrame(rows).T
    caption = "What each setting costs in accuracy, and what it resists."
    return Figure(SECTION, "settings_trade_off", charts.trade_off(panels, "setting"), caption) if panels else None
