"""Word and draw what `faceveil scores` prints and saves."""

from collections.abc import Sequence

import pandas as pd

from faceveil.benchmark.score_rates import RatedScores
from faceveil.core import metrics
from faceveil.display.tables import RATE, to_csv, to_latex, to_text
from faceveil.display.units import percent

UNITS = {"FMR": RATE, "FNMR": RATE}


def text(rated: RatedScores, notes: Sequence[str]) -> str:
    """Return what the command prints. `notes` are the sentences about how the files were read."""
    lines = [_counts(rated), *notes, _direction(rated)]
    if len(rated.genuine) > len(rated.impostor):
        lines.append("There are more genuine than impostor scores: check the labels, or the order of the files.")
    closing = "Intervals are 95%, and resample people at that threshold."
    if not rated.people:
        closing = "There are no intervals, since the scores do not name people."
    return "\n".join([*lines, "", _eer(rated), "", to_text(_with_exact_thresholds(rated), UNITS), "", closing])


def files(rated: RatedScores) -> dict[str, bytes]:
    """Return the content of each file that `--out` writes, by its name."""
    from faceveil.display.plots import MARKER, charts, curves

    curve = metrics.curve(genuine=rated.genuine, impostor=rated.impostor)
    point = rated.table[:1]
    measured = curve.fmr > 0
    lines = [
        charts.Line("DET", curve.fmr[measured], curve.fnmr[measured]),
        charts.Line(f"EER {percent(rated.eer)}", point.FMR.to_numpy(), point.FNMR.to_numpy(), MARKER),
    ]
    figure = curves.det({"": lines})

    equal_error = {"EER": rated.eer}
    if rated.eer_interval:
        equal_error["EER low"], equal_error["EER high"] = rated.eer_interval
    return {
        "rates.csv": to_csv(rated.table.join(pd.DataFrame([equal_error]))),
        "rates.tex": to_latex(
            _with_exact_thresholds(rated), UNITS, f"{_eer(rated)}. {_counts(rated)}", "rates"
        ).encode(),
        "det.pdf": figure.encoded("pdf"),
        "det.png": figure.encoded("png"),
    }


def _counts(rated: RatedScores) -> str:
    people = f" of {rated.people:,} people" if rated.people else ""
    return f"{len(rated.genuine):,} genuine and {len(rated.impostor):,} impostor scores{people}."


def _direction(rated: RatedScores) -> str:
    """Say whether the scores were read as distances or as similarities, and why."""
    kind = "similarities" if rated.similarity else "distances"
    way = "higher" if rated.similarity else "lower"
    reason = "as you said" if rated.was_told else f"since the genuine ones are mostly {way}"
    doubt = " The EER is above 50%, so they are probably the other way round." if rated.eer > 0.5 else ""
    return f"Read as {kind} ({way} is more alike), {reason}.{doubt}"


def _eer(rated: RatedScores) -> str:
    interval = " ({} to {})".format(*map(percent, rated.eer_interval)) if rated.eer_interval else ""
    return f"EER {100 * rated.eer:.4f}%{interval}"


def _with_exact_thresholds(rated: RatedScores) -> pd.DataFrame:
    """Return the table with every digit of its thresholds, because a rounded threshold would give other rates."""
    return rated.table.assign(threshold=[None if pd.isna(value) else repr(value) for value in rated.table.threshold])
