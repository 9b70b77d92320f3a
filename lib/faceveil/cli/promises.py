"""What `faceveil init` tells the user about the store that it has made."""

import math
import textwrap
from dataclasses import dataclass, field
from itertools import groupby

from faceveil.core.forecast import GPU_HASHES_PER_SECOND, Measured, OpeningCosts
from faceveil.core.metrics import Estimate
from faceveil.display.units import duration, percent
from faceveil.store.system import System

WIDTH = 110
KINDS = {"given": "embeddings", "pca": "eigenfaces", "binary": "binary codes"}


@dataclass(frozen=True)
class Promise:
    """A new store's system, with what to expect of it. `str` gives the text that `init` prints.

    Args:
        system: What `Store.create` takes.
        measured: The error rates, for each group of people and each number of enrollment samples.
        costs: What a thief pays to open a lock, or None if the scheme is not a lock.
        warnings: Further sentences to print, such as what the measurements could not prove.
    """

    system: System
    measured: list[Measured]
    costs: OpeningCosts | None
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        system = self.system
        features = KINDS.get(system.features, f"{system.features} embeddings of photos")
        lines = [
            f"Scheme {system.scheme_name}, on {features}, enrolling from {system.enroll_samples} samples.",
            "Expect these shares of owners rejected (FNMR) and of strangers accepted (FMR), with 95% intervals.",
        ]
        if system.gate:
            lines.append("An owner whose sample is refused as too poor counts as rejected.")
        for where, rows in groupby(self.measured, lambda row: row.where):
            lines.append(f"  On {where}:")
            lines += map(_rates_line, rows)
        lines += self.warnings
        if self.costs:
            lines += self._cost_lines(self.costs)
        else:
            lines.append(self._trade_line())
        return "\n".join(textwrap.fill(line, WIDTH) for line in lines)

    def _cost_lines(self, costs: OpeningCosts) -> list[str]:
        """Return the lines that say what it costs a thief to open one of this store's locks."""
        budget = getattr(self.system.scheme, "budget")  # noqa: B009 (The Scheme protocol has no budget, but a lock has.)

        def line(what: str, log2_hashes: float) -> str:
            verifications = 2**log2_hashes / budget
            seconds = 2**log2_hashes / GPU_HASHES_PER_SECOND
            work = f"{verifications:,.0f} verifications" if verifications >= 1.5 else "one verification or less"
            wait = duration(seconds) if seconds >= 1 else "under a second"
            return f"    {what:<27}2^{log2_hashes:.1f} hashes, as in {work}; {wait} on a GPU"

        lines = [
            "A thief of both the store and its key has to guess each face. Estimated costs:",
            f"  Trying likely codes, knowing most of {costs.known_faces:,} faces (one who knows more may pay less):",
            line("the median person", costs.median),
            line("the 10th percentile", costs.tenth_percentile),
            line("the weakest", costs.weakest),
            "  Trying other people's faces:",
        ]
        fmr = next(row.fmr for row in self.measured if row.enroll_samples == self.system.enroll_samples)
        if fmr.value:
            lines.append(line("at the FMR that was seen", math.log2(budget / fmr.value)))
        lines.append(line("at the FMR's upper limit", math.log2(budget / fmr.high)))
        if self.system.pin:
            lines.append("Each guess needs the PIN too: a random one of six digits multiplies these costs by 2^20.")
        return lines

    def _trade_line(self) -> str:
        """Return the warning for a scheme that is not a lock, after what that scheme offers in return."""
        warning = "A thief of both the store and its key recovers every face at once, with no guessing."
        trade = getattr(self.system.scheme, "trade", "")
        return f"The trade: {trade} {warning}" if trade else warning


def _rates_line(row: Measured) -> str:
    samples = "1 sample:" if row.enroll_samples == 1 else f"{row.enroll_samples} samples:"
    return f"    from {samples:<11}FNMR {_with_interval(row.fnmr):<29}FMR {_with_interval(row.fmr)}"


def _with_interval(rate: Estimate) -> str:
    value, low, high = map(percent, rate)
    return f"{value} ({low} to {high})"
