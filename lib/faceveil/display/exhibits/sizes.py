"""Exhibits of every size of every scheme, and the cells and sentences that say which size stands for a scheme."""

import json
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.sizes import VICTIMS
from faceveil.benchmark.tuning import ALLOWANCE, MAX_FNMR, as_json
from faceveil.display.exhibits import Exhibits, Figure, Table
from faceveil.display.exhibits.cells import FMR_TOLERANCE, Row, by_features, colour, naming
from faceveil.display.plots.charts import BYTES_AXIS, Line, size_chart
from faceveil.display.tables import RATE, TITLE
from faceveil.display.units import size, target
from faceveil.display.words import class_title, features_title, listed, noun, scheme_title
from faceveil.schemes.base import Attributes

if TYPE_CHECKING:
    from faceveil.result import Result

MARKERS = "osD^vP<>X"
WEAKER_ATTACKS = (
    " A scheme that is not built in may have met far weaker attacks than the others, so its recovery is only a "
    "lower bound."
)
# How a scheme can come by its size. The names of the schemes complete each sentence.
BY_ACCURACY = (
    f"On background people, we took the first size with at most {1 + ALLOWANCE:g} times the best size's rejections for"
)
BY_STRENGTH = (
    f"On background people, we took the strongest size that rejects at most {MAX_FNMR:.0%}, or as few as the FMR "
    "allows, for"
)
AS_GIVEN = "The size was fixed beforehand for"
BY_DEFAULT = "There were too few background people to choose a size, so we kept the default for"


def size_cells(recognition: Recognition) -> Row:
    """Return the cells that say at which size a scheme was measured. Every table that ranks schemes has them."""
    record_bytes = recognition.chosen_size.record_bytes
    return {"record size": record_bytes, "record size" + TITLE: size(record_bytes), "setting": setting(recognition)}


def setting(recognition: Recognition) -> str | None:
    """Return a scheme's settings with all that a reader should know of them, such as "m=50; end of range"."""
    configuration = recognition.configuration
    attributes = Attributes.of(configuration.scheme)
    chosen = recognition.chosen_size
    settings = json.loads(chosen.settings)
    rule = sizing_rule(recognition)
    if rule == BY_DEFAULT:
        settings |= {key: getattr(configuration.scheme, key) for key in configuration.choices[0]}

    parts = [settings_title(settings)] if settings else []
    if configuration.given_settings:
        parts.append("as given" if rule == AS_GIVEN else f"{listed(list(configuration.given_settings))} as given")
    if rule in (BY_ACCURACY, BY_STRENGTH):
        sizes = recognition.analyses["sizes"]
        is_largest = chosen.record_bytes == sizes.record_bytes.max() > sizes.record_bytes.median()
        if is_largest or chosen.name in (0, len(configuration.choices) - 1):
            parts.append("end of range")
        if chosen.splits_chosen < len(recognition.rows()):
            parts.append(f"in {chosen.splits_chosen} of {len(recognition.rows())} splits")
    if not attributes.published.items() <= settings.items():
        parts.append(f"its authors propose {settings_title(attributes.published)}")
    return "; ".join(parts) or None


def settings_title(settings: Any) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def sizing_rule(recognition: Recognition) -> str:
    """Return the start of a sentence that says how a scheme came by its size."""
    if len(recognition.configuration.choices) < 2:
        return AS_GIVEN
    if recognition.chosen_size.settings == as_json(recognition.configuration, {}):
        return BY_DEFAULT
    return BY_ACCURACY if recognition.is_graded else BY_STRENGTH


def sizing_caveat(recognitions: list[Recognition]) -> str:
    """Return the sentences that say how these schemes were sized, or "" if one rule has sized them all."""
    by_rule: dict[str, list[str]] = {}
    for recognition in recognitions:
        title = scheme_title(recognition.configuration)
        if not recognition.configuration.is_baseline:
            titles = by_rule.setdefault(sizing_rule(recognition), [])
            if title not in titles:  # it may come once for each feature type
                titles.append(title)
    if len(by_rule) < 2 and len(by_rule.get(AS_GIVEN, ())) < 2:
        return ""
    *few, most = sorted(by_rule, key=lambda rule: len(by_rule[rule]))
    sentences = [f"{rule} {listed(by_rule[rule])}." for rule in few]
    sentences.append(f"{most} {'the others' if few and len(by_rule[most]) > 3 else listed(by_rule[most])}.")
    return f" The schemes were sized differently, so a difference may come from their sizes. {' '.join(sentences)}"


def size_exhibits(result: Result) -> Exhibits:
    """Yield the figure and the table of each scheme's errors, and of what it gives away, at each of its sizes."""
    fmr = result.study.params.fmr
    recovery = f"{noun(result.study)} recovery"
    panels: dict[str, list[Line]] = {}
    for features, (baseline, *schemes) in by_features(result.recognitions).items():
        lines = []
        for marker, (title, members) in zip(cycle(MARKERS), _families(schemes)):
            sizes = pd.concat(result.sizes_of(member) for member in members)
            if not members[0].is_graded:  # such a scheme can buy a low FNMR with a high FMR
                sizes = sizes[(sizes.fmr <= FMR_TOLERANCE * fmr) | sizes.chosen]
            if len(members) > 1:
                sizes = sizes.sort_values("record_bytes", kind="stable")
            xs = {BYTES_AXIS: sizes.record_bytes}
            if result.was_attacked:
                xs[f"{recovery} with the keys"] = sizes.face_recovery
            shade = colour(result, members[0].configuration)
            style = f"{marker}-"
            if result.was_attacked and members[0].configuration.is_users:
                title += "†"
                style = f"{marker}:"
            lines.append(Line(title, xs, sizes.fnmr, shade, style, filled=sizes.chosen))
        if lines:
            panels[features_title(features)] = [Line("Unprotected", {}, baseline.chosen_size.fnmr), *lines]
    caption = (
        f"Each point is one size of a scheme, with its FNMR at an FMR of {target(fmr)} and with any token stolen. A "
        "filled point has a row in the other tables. A scheme that only accepts or rejects is shown at the sizes that "
        f"keep to that FMR. Recovery is what a thief gets from one record and its keys, for {VICTIMS} victims or "
        "more. Lower left is better."
    )
    is_doubtful = result.was_attacked and any(scheme.configuration.is_users for scheme in result.schemes)
    doubt = WEAKER_ATTACKS if is_doubtful else ""
    yield Figure("sizes", caption + doubt + (" A † marks it." if doubt else ""), partial(size_chart, panels))

    rows = []
    for recognition in result.recognitions:
        for each in result.sizes_of(recognition).itertuples():
            row = naming(recognition.configuration) | {"setting": settings_title(json.loads(each.settings)) or None}
            row |= {"record size": each.record_bytes, "record size" + TITLE: size(each.record_bytes)}
            row |= {"EER": each.eer, "FNMR": each.fnmr, "FMR": each.fmr, recovery: each.face_recovery}
            rows.append(row | {"splits that chose it": each.splits_chosen})
    caption = (
        "Every size is measured on the evaluated people, at a threshold that is placed on their own distances. The "
        "choice among the sizes never sees these figures."
    )
    yield Table("sizes", "Every size", caption + doubt, rows, dict.fromkeys(("EER", "FNMR", "FMR"), RATE))


def _families(schemes: list[Recognition]) -> list[tuple[str, list[Recognition]]]:
    """Return the title and the schemes of each line. A user's sweep over one class of scheme is one line."""
    by_kind: dict[type | Configuration, list[Recognition]] = {}
    for scheme in schemes:
        configuration = scheme.configuration
        by_kind.setdefault(configuration if configuration.choices else type(configuration.scheme), []).append(scheme)

    families = []
    for members in by_kind.values():
        first = members[0].configuration
        is_sweep = len({member.configuration.label for member in members}) > 1
        families.append((f"{class_title(first.scheme)}, as given" if is_sweep else scheme_title(first), members))
    return families
