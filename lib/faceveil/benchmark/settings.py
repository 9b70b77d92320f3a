"""How strictly and how thoroughly to measure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """docs/parameters.md explains each."""

    fmr: float = 0.001
    max_comparisons: int = 1_000_000
    attack_fmrs: tuple[float, ...] = (0.001,)
    attack_repeats: int = 3
    max_victims: int = 100
    device: str = "cpu"
    seed: int = 0
