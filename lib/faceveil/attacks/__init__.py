"""Which attacks a scheme meets: those written for it or its base classes, its own, the user's, and the generic ones."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from faceveil.attacks import generic, linkage
from faceveil.attacks.base import Attack, Experiment, Linker
from faceveil.attacks.knowledge import Knowledge
from faceveil.attacks.outcome import CHANCE, WORST_CASE
from faceveil.attacks.regression import Regression
from faceveil.core.errors import FaceveilError
from faceveil.schemes import THREATS, Scheme, Threat, is_built_in
from faceveil.schemes.base import KEY, SCORES_ONLY, Comparable, Keyed, Traits

__all__ = ["Arsenal", "Attack", "Experiment", "Knowledge", "Linker", "arsenal", "written_for"]

RESERVED_NAMES = (CHANCE, WORST_CASE, "several_records", "inverted_faces", "cross_matching", "replay")


class Arsenal(NamedTuple):
    """Within a threat, the attack that is likeliest to recover the face comes first."""

    attacks: list[Attack]
    linkers: list[Linker]
    experiments: list[Experiment]


def arsenal(scheme: Scheme, extra: Sequence[Any] = ()) -> Arsenal:
    """`extra` holds the attacks and linkers that the user aims at every scheme."""
    found = [*written_for(scheme), *_listed(Traits.of(scheme).attacks), *_generic(scheme), *_listed(extra)]
    for name in dir(type(scheme)):
        member = getattr(type(scheme), name, None)
        if name != "attacks" and isinstance(
            member[0] if isinstance(member, list) and member else member, Attack | Linker
        ):
            raise FaceveilError(f"{type(scheme).__name__}.{name} would never be run: name that list `attacks`")
    names: set[tuple[type, str, str]] = set()
    for item in found:
        if isinstance(item, Experiment):
            continue
        if item.name in RESERVED_NAMES or (type(item), item.name, item.threat) in names:
            raise FaceveilError(f"{type(scheme).__name__} already meets an attack named {item.name!r}: rename yours")
        names.add((type(item), item.name, item.threat))
    return Arsenal(
        [item for item in found if isinstance(item, Attack)],
        [item for item in found if isinstance(item, Linker)],
        [item for item in found if isinstance(item, Experiment)],
    )


def written_for(scheme: Scheme) -> list[Attack | Linker | Experiment]:
    """Our attacks on this scheme, or on the scheme of ours that it is a subclass of."""
    for kind in filter(is_built_in, type(scheme).__mro__):
        module = kind.__module__.replace(".schemes.", ".attacks.")
        if find_spec(module):
            return list(import_module(module).ATTACKS)
    return []


def threats_with_new_fields(scheme: Scheme) -> list[Threat]:
    """The threats that see more of a stored record than the one before."""
    discarded = {KEY} if isinstance(scheme, Keyed) else set()
    views = [set(), *(set(scheme.exposes[threat]) - discarded for threat in THREATS)]
    return [threat for threat, before, view in zip(THREATS, views, views[1:], strict=False) if view != before]


def _generic(scheme: Scheme) -> list[Attack | Linker]:
    found: list[Attack | Linker] = []
    if scheme.fixed_threshold is None:
        found.append(Attack("hill_climbing", SCORES_ONLY, generic.climb))
        found.append(Attack("score_equations", SCORES_ONLY, generic.solve_scores))
    found.append(Attack("other_faces", SCORES_ONLY, generic.try_faces))
    regression = Regression()
    for threat in threats_with_new_fields(scheme):
        if not Traits.of(scheme).stores_only_hashes:
            found.append(Attack("regression", threat, regression))
        found.append(Linker("field_distance", threat, linkage.field_distance))
    if isinstance(scheme, Comparable):
        found.append(Linker("matcher_distance", "template_only", linkage.matcher_distance))
    return found


def _listed(given: Any) -> list[Attack | Linker | Experiment]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, Attack | Linker | Experiment):
            raise FaceveilError(f"attacks holds {item!r}: wrap a function as faceveil.Attack(name, threat, function)")
    return items
