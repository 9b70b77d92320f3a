"""What `faceveil scores` prints and saves."""

import io
from collections.abc import Sequence

import pandas as pd

from faceveil.benchmark.score_rates import RatedScores
from faceveil.core import metrics
from faceveil.display.tables import percent, to_csv, to_latex, to_text


def text(rated: RatedScores, notes: Sequence[str]) -> str:
    lines = [_counts(rated), *notes, _direction(rated)]
    if len(rated.genuine) > len(rated.impostor):
        lines.append("There are more genuine than impostor scores: check the labels, or the order of the files.")
    closing = "Intervals are 95%, and resample people at that threshold."
    if not rated.people:
        closing = "There are no intervals, since the scores do not name people."
    return "\n".join([*lines, "", _eer(rated), "", to_text(_with_exact_thresholds(rated)), "", closing])


def files(rated: RatedScores) -> dict[str, bytes]:
    from faceveil.display.plots import panels
    from faceveil.display.plots.det_axes import draw_det, set_det_axes

    figure, (ax,) = panels(1, height=4)
    curve = metrics.curve(genuine=rated.genuine, impostor=rated.impostor)
    draw_det(ax, curve.fmr, curve.fnmr)
    draw_det(ax, rated.table.FMR.to_numpy()[:1], rated.table.FNMR.to_numpy()[:1], marker="o", label=_eer(rated))
    set_det_axes(ax, 1 / len(rated.impostor), 1 / len(rated.genuine))
    ax.legend()

    equal_error = {"EER": rated.eer}
    if rated.eer_interval:
        equal_error["EER low"], equal_error["EER high"] = rated.eer_interval
    contents = {
        "rates.csv": to_csv(rated.table.join(pd.DataFrame([equal_error]))),
        "rates.tex": to_latex(_with_exact_thresholds(rated), f"{_eer(rated)}. {_counts(rated)}").encode(),
    }
    for kind in ("pdf", "png"):
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=200)
        contents[f"det.{kind}"] = buffer.getvalue()
    return contents


def _counts(rated: RatedScores) -> str:
    people = f" of {rated.people:,} people" if rated.people else ""
    return f"{len(rated.genuine):,} genuine and {len(rated.impostor):,} impostor scores{people}."


def _direction(rated: RatedScores) -> str:
    kind, way = ("similarities", "higher") if rated.similarity else ("distances", "lower")
    reason = "as you said" if rated.was_told else f"since the genuine ones are mostly {way}"
    doubt = " The EER is above 50%, so they are probably the other way round." if rated.eer > 0.5 else ""
    return f"Read as {kind} ({way} is more alike), {reason}.{doubt}"


def _eer(rated: RatedScores) -> str:
    interval = " ({} to {})".format(*map(percent, rated.eer_interval)) if rated.eer_interval else ""
    return f"EER {100 * rated.eer:.4f}%{interval}"


def _with_exact_thresholds(rated: RatedScores) -> pd.DataFrame:
    """A rounded threshold would give other rates."""
    return rated.table.assign(threshold=[None if pd.isna(value) else repr(value) for value in rated.table.threshold])
