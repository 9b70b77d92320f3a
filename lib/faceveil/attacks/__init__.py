"""The one table of which attack suits which scheme and threat.

An attack gets the scheme, the fields that its threat exposes, public knowledge and a random generator. It never gets
a victim's samples. An inverter returns one estimated feature vector for each record. A linker gets two batches of
records, and returns a distance between each pair.
"""

from collections.abc import Callable, Set
from typing import Any, NamedTuple

from numpy.random import Generator

from faceveil.attacks import bits, gan, generic, linkage, projections, sparse
from faceveil.attacks.knowledge import Knowledge
from faceveil.core.arrays import Array
from faceveil.schemes import SCHEMES, THREATS, Records, Scheme, Threat, scheme_class

__all__ = ["Inverter", "Knowledge", "Linker", "inverters", "is_known", "linkers", "matcher_threat"]


class Inverter(NamedTuple):
    name: str
    threat: Threat
    run: Callable[[Any, Records, Knowledge, Generator], Array]


class Linker(NamedTuple):
    name: str
    threat: Threat
    run: Callable[[Any, Records, Records], Array]


INVERTERS = {
    "gan_rp": [
        Inverter("factorisation", "template_only", gan.factorise),
        Inverter("inversion", "database", gan.invert_projection),
        Inverter("preimage", "database", gan.projection_preimage),
        Inverter("known_key", "full_disclosure", gan.reorder_key),
    ],
    "bio_gan": [
        Inverter("inversion", "database", gan.invert_generator),
        Inverter("preimage", "database", gan.output_preimage),
    ],
    "biohash": [Inverter("inversion", "full_disclosure", projections.fit_signs)],
    "random_projection": [Inverter("inversion", "full_disclosure", projections.solve_linear)],
    "iom": [Inverter("inversion", "full_disclosure", projections.fit_maxima)],
    "mlp_hash": [Inverter("inversion", "full_disclosure", projections.fit_network)],
    "bloom": [Inverter("inversion", "full_disclosure", bits.arrange_words)],
    "bioencoding": [Inverter("inversion", "database", bits.choose_words)],
    "hetero": [
        Inverter("inversion", "database", bits.factorise_memory),
        Inverter("known_key", "full_disclosure", bits.recall_with_key),
    ],
    "ironmask": [Inverter("sparse_recovery", "database", sparse.recover_codeword)],
}

LINKERS = {
    "gan_rp": [Linker("column_space", "template_only", linkage.column_space)],
    "bloom": [Linker("best_key", "template_only", linkage.best_key)],
    "bioencoding": [Linker("common_words", "database", linkage.common_words)],
    "hetero": [Linker("memory_rows", "database", linkage.memory_rows)],
}


def is_known(scheme: Scheme) -> bool:
    """Whether attacks were written for this very scheme, or it meets only the generic ones."""
    return bool(_name(scheme))


def matcher_threat(scheme: Scheme, fields: Set[str]) -> Threat | None:
    """The weakest attacker who sees the whole record, and so can run the matcher."""
    return next((threat for threat in THREATS if fields <= scheme.exposes.get(threat, set())), None)


def inverters(scheme: Scheme, fields: Set[str]) -> list[Inverter]:
    """Each attack under the weakest threat that allows it. Within a threat, the best inversion comes first."""
    found = list(INVERTERS.get(_name(scheme), []))
    if _name(scheme) == "lock":  # hashes have nothing to learn from or to climb: see `enumeration`
        return found
    if threat := matcher_threat(scheme, fields):
        if scheme.fixed_threshold is None:
            found.append(Inverter("hill_climbing", threat, generic.climb))
        found.append(Inverter("other_faces", threat, generic.try_faces))
    return [*found, *(Inverter("regression", threat, generic.regress) for threat in _new_views(scheme, fields))]


def linkers(scheme: Scheme, fields: Set[str]) -> list[Linker]:
    found = [Linker("field_distance", threat, linkage.field_distance) for threat in _new_views(scheme, fields)]
    if hasattr(scheme, "compare"):
        found.append(Linker("matcher_distance", "template_only", linkage.matcher_distance))
    return found + LINKERS.get(_name(scheme), [])


def _name(scheme: Scheme) -> str:
    return next((name for name in SCHEMES if type(scheme) is scheme_class(name)), "")


def _new_views(scheme: Scheme, fields: Set[str]) -> list[Threat]:
    """The threats that see more of a record than the one before."""
    views = {frozenset(fields & scheme.exposes.get(threat, set())): threat for threat in reversed(THREATS)}
    return sorted((threat for view, threat in views.items() if view), key=THREATS.index)
