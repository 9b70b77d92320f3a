"""Every exhibit that follows from measurements alone. The notebooks show them one at a time."""

from faceveil.benchmark.measurements import Measurements
from faceveil.display.exhibits import Exhibit, answer, attacks, claims, comparison, flattened, protocols, recognition

RECOGNITION_AND_ATTACKS = (
    recognition.accuracy_text,
    recognition.main_table,
    recognition.published_table,
    recognition.shape_exhibits,
    recognition.det_curves,
    recognition.fixed_fmr_table,
    recognition.spread,
    recognition.distances,
    protocols.identification,
    protocols.pair_accuracy,
    protocols.group_rates,
    attacks.scope_text,
    attacks.attack_table,
    attacks.unlinkability,
    attacks.linker_table,
    attacks.shape_trade_off,
    attacks.guessing_table,
    attacks.checks_table,
    attacks.lock_strength,
    protocols.group_leaks,
    claims.verdict_cards,
    claims.claims_table,
)
COMPARISON = (
    comparison.scheme_cards,
    comparison.overview,
    comparison.comparison_table,
    comparison.settings_trade_off,
    comparison.criteria_table,
    comparison.costs_table,
    comparison.differences_table,
    answer.answer,
)


def comparison_exhibits(result: Measurements) -> list[Exhibit]:
    return flattened(make(result) for make in COMPARISON)


def all_exhibits(result: Measurements) -> list[Exhibit]:
    return flattened(make(result) for make in (*RECOGNITION_AND_ATTACKS, *COMPARISON))
