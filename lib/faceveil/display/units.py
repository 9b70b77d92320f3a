"""Numbers as people read them. Rates are stored as fractions, and shown in per cent."""

import numpy as np


def decimals_for(rate: float) -> int:
    """Enough for a rare error not to be rounded to none."""
    return 4 if 5e-7 <= abs(rate) < 1e-4 else 3 if 1e-4 <= abs(rate) < 1e-3 else 2


def percent(rate: float) -> str:
    return "n/a" if np.isnan(rate) else f"{100 * rate:.{decimals_for(rate)}f}%"


def target(rate: float) -> str:
    """A rate that someone chose, with no more digits than they gave it."""
    return f"{100 * rate:.6g}%"


def size(count: float) -> str:
    return f"{count:.0f} B" if count < 1000 else f"{count / 1000:,.{0 if count >= 10_000 else 1}f} kB"


def duration(seconds: float) -> str:
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}
    name = next((name for name, length in units.items() if seconds >= 2 * length), "seconds")
    return f"{seconds / units.get(name, 1):.3g} {name}"
