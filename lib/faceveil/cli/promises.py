"""What `faceveil init` tells of the store that it has made."""

import math
import textwrap
from dataclasses import dataclass, field

from faceveil.core.forecast import GPU_HASHES_PER_SECOND, Measured, OpeningCosts
from faceveil.core.metrics import Estimate
from faceveil.display.units import duration, percent
from faceveil.store.system import System

WIDTH = 110
KINDS = {"given": "embeddings", "pca": "eigenfaces", "binary": "binary codes"}


@dataclass(frozen=True)
class Promise:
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
            *(["An owner whose sample is refused as too poor counts as rejected."] if system.gate else []),
            *self._rates(),
            *self.warnings,
            *(self._costs(self.costs) if self.costs else [self._trade()]),
        ]
        return "\n".join(textwrap.fill(line, WIDTH) for line in lines)

    def _rates(self) -> list[str]:
        lines, place = [], None
        for row in self.measured:
            if row.where != place:
                lines.append(f"  On {row.where}:")
            place, samples = row.where, f"{row.enroll_samples} sample{'s' * (row.enroll_samples > 1)}:"
            lines.append(f"    from {samples:<11}FNMR {_rate(row.fnmr):<29}FMR {_rate(row.fmr)}")
        return lines

    def _costs(self, costs: OpeningCosts) -> list[str]:
        budget = getattr(self.system.scheme, "budget")  # noqa: B009, as only a lock has costs

        def line(what: str, log2_hashes: float) -> str:
            verifications = 2**log2_hashes / budget
            seconds = 2**log2_hashes / GPU_HASHES_PER_SECOND
            work = f"{verifications:,.0f} verifications" if verifications >= 1.5 else "one verification or less"
            wait = duration(seconds) if seconds >= 1 else "under a second"
            return f"    {what:<27}2^{log2_hashes:.1f} hashes, as in {work}; {wait} on a GPU"

        fmr = next(row.fmr for row in self.measured if row.enroll_samples == self.system.enroll_samples)
        lines = [
            "A thief of both the store and its key has to guess each face. Estimated costs:",
            f"  Trying likely codes, knowing most of {costs.known_faces:,} faces (one who knows more may pay less):",
            line("the median person", costs.median),
            line("the 10th percentile", costs.tenth_percentile),
            line("the weakest", costs.weakest),
            "  Trying other people's faces:",
            *([line("at the FMR that was seen", math.log2(budget / fmr.value))] if fmr.value else []),
            line("at the FMR's upper limit", math.log2(budget / fmr.high)),
        ]
        if self.system.pin:
            lines.append("Each guess needs the PIN too: a random one of six digits multiplies these costs by 2^20.")
        return lines

    def _trade(self) -> str:
        cost = "A thief of both the store and its key recovers every face at once, with no guessing."
        trade = getattr(self.system.scheme, "trade", "")
        return f"The trade: {trade} {cost}" if trade else cost


def _rate(rate: Estimate) -> str:
    value, low, high = map(percent, rate)
    return f"{value} ({low} to {high})"
