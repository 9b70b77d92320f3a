"""The one list of all that a report shows. The notebooks and `Result` ask for exhibits by the names in it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from faceveil.core.errors import unknown
from faceveil.display.exhibits import (
    Exhibit,
    Figure,
    Table,
    answer,
    attacks,
    claims,
    comparison,
    data,
    flattened,
    protocols,
    recognition,
)
from faceveil.display.plots import Sheet

if TYPE_CHECKING:
    from faceveil.result import Result


def _training(result: Result) -> list[Any]:
    if result.ablation is None:
        return []
    params = result.study.params
    return [data.ablation(result.ablation), data.training_texts(result.ablation, params.gan_epochs, params.gan_loss)]


EXHIBITS: dict[str, Callable[[Result], Any]] = {
    "accuracy": recognition.accuracy_text,
    "main": recognition.main_table,
    "published": recognition.published_table,
    "shapes": recognition.shape_exhibits,
    "det": recognition.det_curves,
    "fnmr_at_fmr": recognition.fixed_fmr_table,
    "spread": recognition.spread,
    "distances": recognition.distances,
    "identification": protocols.identification,
    "pairs": protocols.pair_accuracy,
    "groups": protocols.group_rates,
    "scope": attacks.scope_text,
    "recovered": attacks.recovered_faces,
    "attacks": attacks.attack_table,
    "unlinkability": attacks.unlinkability,
    "linkers": attacks.linker_table,
    "trade_off": attacks.shape_trade_off,
    "guessing": attacks.guessing_table,
    "checks": attacks.checks_table,
    "lock_strength": attacks.lock_strength,
    "group_leaks": protocols.group_leaks,
    "verdicts": claims.verdict_cards,
    "claims": claims.claims_table,
    "schemes": comparison.scheme_cards,
    "overview": comparison.overview,
    "comparison": comparison.comparison_table,
    "settings_trade_off": comparison.settings_trade_off,
    "criteria": comparison.criteria_table,
    "settings": comparison.costs_table,
    "differences": comparison.differences_table,
    "answer": answer.answer,
    "samples": lambda result: data.first_people(result.study.samples),
    "split": lambda result: data.roles(result.study.protocol),
    "protocol": lambda result: data.protocol_text(result.study.protocol),
    "usable": lambda result: data.samples_text(result.study),
    "features": lambda result: data.features_text(result.study),
    "training": _training,
}


def exhibits(result: Result, *names: str) -> list[Exhibit]:
    """Return the exhibits of these names that apply to the result. Without names, return all that apply."""
    return flattened(EXHIBITS[name](result) for name in names or EXHIBITS)


def find_table(result: Result, name: str) -> Table:
    tables = {exhibit.name: exhibit for exhibit in exhibits(result) if isinstance(exhibit, Table)}
    if name not in tables:
        raise unknown("table", name, tables)
    return tables[name]


def find_figure(result: Result, name: str) -> Sheet:
    figures = {exhibit.name: exhibit.sheet for exhibit in exhibits(result) if isinstance(exhibit, Figure)}
    if name not in figures:
        raise unknown("figure", name, figures)
    return figures[name]
