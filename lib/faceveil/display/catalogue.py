"""The one list of all that the report shows. The notebooks and `Result` ask for exhibits by the keys in it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from faceveil.core.errors import FaceveilError, unknown
from faceveil.display.exhibits import (
    Exhibit,
    Exhibits,
    Figure,
    Table,
    answer,
    attacks,
    claims,
    comparison,
    data,
    linking,
    methods,
    pictures,
    protocols,
    recognition,
    sizes,
    traits,
)
from faceveil.display.plots import Sheet

if TYPE_CHECKING:
    from faceveil.result import Result

# The report shows these in this order. report.html.j2 has the title and the opening words of each section.
SECTIONS: dict[str, dict[str, Callable[[Result], Exhibits]]] = {
    "answer": {"answer": answer.answer},
    "schemes": {"schemes": comparison.scheme_texts},
    "claims": {
        "verdicts": claims.verdict_cards,
        "recovered": attacks.recovered_faces,
        "trade_off": attacks.shape_trade_off,
        "claims": claims.claims_table,
    },
    "comparison": {
        "overview": comparison.overview,
        "sizes": sizes.size_exhibits,
        "settings_trade_off": comparison.settings_trade_off,
        "comparison": comparison.comparison_table,
        "criteria": comparison.criteria_table,
        "settings": comparison.costs_table,
        "differences": comparison.differences_table,
    },
    "traits": {
        "fusion": traits.fusion_table,
        "trait_recovery": traits.trait_recovery_table,
        "one_trait": traits.one_trait_table,
    },
    "recognition": {
        "main": recognition.main_table,
        "shapes": recognition.shape_exhibits,
        "det": recognition.det_curves,
        "distances": recognition.distances,
    },
    "attacks": {
        "scope": attacks.scope_text,
        "pictures": pictures.picture_exhibits,
        "attacks": attacks.attack_table,
        "revocability": linking.revocability,
        "unlinkability": linking.unlinkability,
        "linkers": attacks.linker_table,
        "guessing": attacks.guessing_table,
        "lock_strength": attacks.lock_strength,
        "checks": attacks.checks_table,
    },
    "protocols": {
        "identification": protocols.identification,
        "pairs": protocols.pair_accuracy,
        "groups": protocols.group_rates,
        "group_leaks": protocols.group_leaks,
    },
    "training": {"training": data.training},
    "data": {
        "protocol": data.protocol_text,
        "methods": methods.methods,
        "usable": data.samples_text,
        "features": data.features_text,
        "samples": data.first_people,
    },
}
EXHIBITS = {key: make for section in SECTIONS.values() for key, make in section.items()}
NEED_ATTACKS = {*SECTIONS["claims"], *SECTIONS["attacks"], "criteria", "trait_recovery", "one_trait"}


def exhibits(result: Result, *keys: str) -> list[Exhibit]:
    """Return the exhibits that apply to a result.

    Args:
        result: it needs only what these exhibits show. For example, "protocol" needs nothing but the study.
        keys: keys of `EXHIBITS`. Without any, all exhibits are returned.
    """
    applicable = [key for key in keys or EXHIBITS if result.was_attacked or key not in NEED_ATTACKS]
    return [exhibit for key in applicable for exhibit in EXHIBITS[key](result)]


def find_table(result: Result, name: str) -> Table:
    """Return the table of this name, or raise an error that lists the result's tables."""
    return _find(result, Table, name)


def find_figure(result: Result, name: str) -> Sheet:
    """Draw the figure of this name, or raise an error that lists the result's figures."""
    return _find(result, Figure, name).sheet


def _find[Kind: Exhibit](result: Result, kind: type[Kind], name: str) -> Kind:
    """Return the result's table or figure of this name, or raise an error that suggests another."""
    if name.partition("-")[0] in NEED_ATTACKS and not result.was_attacked:
        raise FaceveilError(f"{name!r} shows attacks, and none was run: raise attack_repeats")
    names = []
    # Most tables and figures are named after their key, so that key is tried first.
    for key in sorted(EXHIBITS, key=lambda key: key != name.partition("-")[0]):
        for exhibit in exhibits(result, key):
            if isinstance(exhibit, kind):
                if exhibit.name == name:
                    return exhibit
                names.append(exhibit.name)
    raise unknown(kind.__name__.lower(), name, names)
