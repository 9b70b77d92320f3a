"""How well each scheme recognises people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps

from faceveil.benchmark.recognition import CURVE_FMRS, REPORTED_FMRS, Recognition
from faceveil.display import words
from faceveil.display.exhibits import Figure, Table, Text
from faceveil.display.exhibits.cells import BASELINE_COLOUR, by_features, colours, estimated, naming, panel_title
from faceveil.display.plots import charts, curves
from faceveil.display.units import percent, target

if TYPE_CHECKING:
    from faceveil.result import Result

SECTION = "recognition"
# The only EERs in the paper's text, all on ORL: by feature type and the template's side, which is None if unprotected.
PUBLISHED = {("pca", None): 0.0625, ("pca", 50): 0.0701, ("binary", None): 0.0315, ("binary", 200): 0.0325}
CROWDED = 9  # curves in one panel


def misses_target(recognition: Recognition) -> bool:
    """By more than rounding."""
    return recognition.mean("fmr") > 1.05 * recognition.mean("target_fmr")


def rates_table(recognitions: Sequence[Recognition]) -> Table:
    rows = []
    for recognition in recognitions:
        row = naming(recognition.configuration)
        for rate in ("eer", "fnmr", "fmr"):
            row |= estimated(rate.upper(), recognition.estimate(rate))
        verdict = "missed" if misses_target(recognition) else "met"
        rows.append(row | {"FMR target": "too few people" if np.isnan(recognition.mean("fmr")) else verdict})
    caption = (
        "Means over the splits with 95% intervals, with any token stolen. FNMR and FMR are at the threshold that was "
        f"set beforehand, on other samples, for a target FMR of {target(recognitions[0].mean('target_fmr'))}. A scheme "
        "that only accepts or rejects has no EER."
    )
    return Table(SECTION, "main", pd.DataFrame(rows), "Error rates", caption)


def main_table(result: Result) -> Table:
    return rates_table(result.headlines)


def published_rows(result: Result) -> list[tuple[Recognition, float]]:
    """Each configuration that the paper has an EER for, with that EER."""
    if not (
        result.study.samples.is_embedded_orl and [each for each in result.recognitions if each.configuration.is_papers]
    ):
        return []
    found = []
    for features in result.study.features:
        own = [
            result.baseline(features),
            *(
                scheme
                for scheme in [each for each in result.recognitions if each.configuration.is_papers]
                if scheme.configuration.features == features
            ),
        ]
        keys = [(features, recognition.configuration.p) for recognition in own]
        found += [(recognition, PUBLISHED[key]) for recognition, key in zip(own, keys, strict=True) if key in PUBLISHED]
    return found


def published_table(result: Result) -> Table | None:
    rows = [
        naming(recognition.configuration) | {"paper's EER": eer} | estimated("our EER", recognition.estimate("eer"))
        for recognition, eer in published_rows(result)
    ]
    caption = f"On the ORL faces, under the '{result.study.protocol.name}' protocol."
    return Table(SECTION, "published", pd.DataFrame(rows), "The paper's EERs beside ours", caption) if rows else None


def shape_exhibits(result: Result) -> list[Figure | Table]:
    """The counterparts of the paper's Tables 2 and 3 and Figures 3 to 6."""
    sizes, rocs, found = {}, {}, []
    for title, own in by_features(swept_shapes(result)).items():
        own, baseline = (
            sorted(own, key=lambda scheme: scheme.configuration.p or 0),
            result.baseline(own[0].configuration.features),
        )
        rows = [
            {"o": scheme.configuration.o, "p": scheme.configuration.p} | estimated("EER", scheme.estimate("eer"))
            for scheme in own
        ]
        sizes[title] = pd.DataFrame(rows).assign(**{"unprotected EER": baseline.mean("eer")})
        shades = colormaps["viridis"](np.linspace(0.95, 0, len(own)))
        rocs[title] = [
            curves.Line(words.size_title(scheme.configuration), CURVE_FMRS, scheme.curve(), shade)
            for scheme, shade in zip(own, shades, strict=True)
        ] + [curves.Line("unprotected", CURVE_FMRS, baseline.curve(), BASELINE_COLOUR, "--")]
        name = f"shapes-{baseline.configuration.features}"
        found.append(Table(SECTION, name, pd.DataFrame(rows), f"EER by template size, for {words.in_sentence(title)}"))
    if not found:
        return []
    sheet = charts.eer_by_size(sizes, colours(result)[own[0].configuration.label])
    return [
        Figure(SECTION, "eer_by_shape", sheet, "The EER of the paper's scheme by template size, with 95% intervals."),
        Figure(
            SECTION,
            "roc_by_shape",
            curves.roc(rocs),
            "ROC curves of each template size, and of the unprotected features.",
        ),
        *found,
    ]


def det_curves(result: Result) -> Figure:
    panels: dict[str, list[curves.Line]] = {}
    palette = colours(result)
    for title, own in panels_of(result.headlines).items():
        panels[title] = []
        for recognition in own:
            configuration = recognition.configuration
            point = np.array([[recognition.mean("fmr")], [recognition.mean("fnmr")]])
            fmr, fnmr = (CURVE_FMRS, recognition.curve()) if recognition.is_graded else point
            style = "--" if configuration.is_baseline else "-"
            panels[title].append(
                curves.Line(words.scheme_title(configuration), fmr, fnmr, palette[configuration.label], style)
            )
    caption = (
        "The two errors against each other as the threshold moves (DET curves), averaged over the splits. Lower left "
        "is better. A scheme that only accepts or rejects is a dot, and a rate of 0 lies on the edge."
    )
    return Figure(SECTION, "det", curves.det(panels), caption)


def panels_of(recognitions: Sequence[Recognition]) -> dict[str, list[Recognition]]:
    """By feature type and, where those would crowd a panel, by whether there is a token. Each has the baseline."""
    panels = {}
    for title, own in by_features(recognitions).items():
        if len(own) <= CROWDED:
            panels[title] = own
            continue
        for name, scenarios in (("no token", 1), ("token stolen", 2)):
            chosen = [
                scheme for scheme in own if scheme.configuration.is_baseline or len(scheme.scenarios) == scenarios
            ]
            panels |= {f"{title}, {name}": chosen} if len(chosen) > 1 else {}
    return panels


def fixed_fmr_table(result: Result) -> Table | None:
    graded = [recognition for recognition in result.headlines if recognition.is_graded]
    measurable = [fmr for fmr in REPORTED_FMRS if not np.isnan(graded[0].mean(f"fnmr_at_{fmr:g}"))]
    rows = [
        naming(recognition.configuration)
        | {f"FNMR at FMR {target(fmr)}": recognition.mean(f"fnmr_at_{fmr:g}") for fmr in measurable}
        for recognition in graded
    ]
    caption = "Read off the evaluation's own curves, as far down as its comparisons measure, with any token stolen."
    return Table(SECTION, "fnmr_at_fmr", pd.DataFrame(rows), "FNMR at fixed FMR", caption) if measurable else None


def spread(result: Result) -> Figure | None:
    if result.study.protocol.repeats == 1:
        return None
    panels, palette, by_label = {}, {}, colours(result)
    for title, own in by_features(scheme for scheme in result.headlines if scheme.is_graded).items():
        rows = []
        for recognition in own:
            name = words.scheme_title(recognition.configuration)
            palette[name] = by_label[recognition.configuration.label]
            rows += [{"scheme": name, "EER": eer} for eer in recognition.rows().eer]
        panels[title] = pd.DataFrame(rows)
    return Figure(SECTION, "spread", charts.strips(panels, palette), "The EER of each split.")


def distances(result: Result) -> Figure:
    panels = {}
    for recognition in result.headlines:
        scores = recognition.scores()
        panels[panel_title(result, recognition.configuration)] = {
            "genuine": scores.genuine,
            "impostor": scores.impostor,
        }
    caption = "Distances in the first split, with any token stolen. Every error comes from where the two overlap."
    return Figure(SECTION, "distances", curves.histograms(panels), caption)


def accuracy_text(result: Result) -> Text:
    sentences = []
    for title, (baseline, *schemes) in by_features(result.headlines).items():
        sentences.append(
            f"Unprotected, {words.in_sentence(title)} have an EER of {words.with_interval(baseline.estimate('eer'))}."
        )
        for recognition in (scheme for scheme in schemes if scheme.configuration.is_papers):
            cost, low, high = 100 * np.array(recognition.eer_minus(baseline))
            sentences.append(
                f"The paper's scheme at {words.size_title(recognition.configuration)} makes that "
                f"{percent(recognition.mean('eer'))}, a change of {cost:+.2f} points ({low:+.2f} to {high:+.2f})."
            )
    first = result.headlines[0]
    if first.mean("sampled"):
        sentences.append(f"Impostor pairs were sampled: {first.mean('impostors'):,.0f} in each split.")
    if unset := first.rates.threshold.isna().sum():
        sentences.append(
            f"In {unset} of {len(first.rates)} splits the background is too small to set a threshold, so they give no "
            "FNMR or FMR: add people, name a background set, or raise fmr."
        )
    return Text(SECTION, "Accuracy", " ".join(sentences))


def swept_shapes(result: Result) -> list[Recognition]:
    """The shapes of the first scheme that was measured at more than one for some feature type."""
    for recognition in result.recognitions:
        if not recognition.configuration.is_headline:
            return [
                scheme
                for scheme in result.recognitions
                if scheme.configuration.label == recognition.configuration.label
            ]
    return []
