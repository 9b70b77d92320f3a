"""Gather the attacks that a scheme meets: those written for it, its own, the generic ones, and the user's."""

from collections import Counter
from collections.abc import Sequence
from inspect import getmembers
from pkgutil import resolve_name
from typing import Any, NamedTuple

from faceveil.attacks import generic, linkage
from faceveil.attacks.base import Attack, Experiment, Linker
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import CHANCE, WORST_CASE
from faceveil.attacks.regression import Regression
from faceveil.core.errors import FaceveilError
from faceveil.schemes import THREATS, Scheme, Threat
from faceveil.schemes.base import SCORES_ONLY, Attributes, Comparable, record_fields

__all__ = ["Attack", "Experiment", "Knowledge", "Linker", "arsenal", "own_attacks", "written_for"]

# The results have rows of these names, although no `Attack` or `Linker` has them.
RESERVED_NAMES = (CHANCE, WORST_CASE, "several_records", "inverted_faces", "cross_matching", "replay")


class Arsenal(NamedTuple):
    """All that is aimed at one scheme. Within a threat, the attack that is likeliest to recover the face is first."""

    attacks: list[Attack]
    linkers: list[Linker]
    experiments: list[Experiment]


def arsenal(scheme: Scheme, extra: Sequence[Any] = ()) -> Arsenal:
    """Return all that a scheme meets, and refuse an attack that is ill-formed or whose name is taken.

    Args:
        scheme: the scheme, fitted or not.
        extra: the attacks and linkers that the user aims at every scheme.
    """
    _check_for_stray_attacks(type(scheme))
    items = [*written_for(scheme), *own_attacks(scheme), *_generic(scheme), *_listed(extra)]
    weapons = Arsenal(
        [item for item in items if isinstance(item, Attack)],
        [item for item in items if isinstance(item, Linker)],
        [item for item in items if isinstance(item, Experiment)],
    )
    for named in (weapons.attacks, weapons.linkers):
        for (name, _), count in Counter((item.name, item.threat) for item in named).items():
            if count > 1 or name in RESERVED_NAMES:
                raise FaceveilError(f"{type(scheme).__name__} already meets an attack named {name!r}: rename yours")
    return weapons


def written_for(scheme: Scheme) -> Sequence[Attack | Linker | Experiment]:
    """Return faceveil's attacks on this scheme, or on the built-in scheme that it is a subclass of."""
    path = Attributes.of(scheme).built_in_attacks
    return resolve_name(path) if path else []


def own_attacks(scheme: Scheme) -> Sequence[Attack | Linker | Experiment]:
    """Return the attacks that a user's scheme brings along as its attribute `attacks`."""
    return _listed(Attributes.of(scheme).attacks)


def threats_with_new_fields(scheme: Scheme) -> list[Threat]:
    """Return the threats that see more of a scheme's record than the next weaker threat does."""
    weakest: dict[frozenset[str], Threat] = {}
    for threat in THREATS:
        weakest.setdefault(frozenset(record_fields(scheme, threat)), threat)
    return list(weakest.values())


def _generic(scheme: Scheme) -> list[Attack | Linker]:
    """Return the attacks and linkers that suit this scheme without knowing how it works."""
    items: list[Attack | Linker] = []
    if scheme.fixed_threshold is None:
        items.append(Attack("hill_climbing", SCORES_ONLY, generic.climb))
        items.append(Attack("score_equations", SCORES_ONLY, generic.solve_scores))
    items.append(Attack("other_faces", SCORES_ONLY, generic.try_faces))
    regression = Regression()
    for threat in threats_with_new_fields(scheme):
        if not Attributes.of(scheme).stores_only_hashes:
            items.append(Attack("regression", threat, regression))
        items.append(Linker("field_distance", threat, linkage.field_distance))
    if isinstance(scheme, Comparable):
        items.append(Linker("matcher_distance", "template_only", linkage.matcher_distance))
    if not Attributes.of(scheme).stores_only_hashes:
        for run in (linkage.sorted_values, linkage.whole_length, linkage.spectra):
            items.append(Linker(run.__name__, "template_only", run))
    return items


def _listed(given: Any) -> Sequence[Attack | Linker | Experiment]:
    """Return what the user gave as attacks, which may be a single one, and refuse anything that is not an attack."""
    items = given if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, Attack | Linker | Experiment):
            raise FaceveilError(f"attacks holds {item!r}: wrap a function as faceveil.Attack(name, threat, function)")
    return items


def _check_for_stray_attacks(kind: type) -> None:
    """Refuse a class that keeps attacks under another name than `attacks`. It would look safe for not meeting them."""
    for name, member in getmembers(kind):
        first = member[0] if isinstance(member, list) and member else member
        if name != "attacks" and isinstance(first, Attack | Linker):
            raise FaceveilError(f"{kind.__name__}.{name} would never be run: name that list `attacks`")
