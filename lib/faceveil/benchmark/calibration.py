"""Fit a store's extractor and scheme on some people, and set its strictness on others."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from faceveil.attacks.lock_costs import Thief
from faceveil.benchmark.configuration import paper_shape
from faceveil.benchmark.evidence import Evidence
from faceveil.benchmark.tuning import MAX_FNMR, cautious, strongest
from faceveil.core.arrays import Array, Arrays, seeded
from faceveil.core.cohort import Cohort
from faceveil.core.errors import FaceveilError
from faceveil.core.forecast import Measured, OpeningCosts
from faceveil.core.metrics import Rates
from faceveil.core.params import Params
from faceveil.core.protocols import FEW_COMPARISONS, USUAL_ENROLL_SAMPLES, rows_by_person
from faceveil.core.scores import Scores
from faceveil.features.extractor import Extractor
from faceveil.features.fit import USUAL_PCA_SIZE, fit_extractors, needs_fitting
from faceveil.schemes import Scheme
from faceveil.schemes.base import Attributes
from faceveil.schemes.lock import Lock
from faceveil.schemes.scoring import score
from faceveil.schemes.whitened import Whitened

MIN_PEOPLE = 24
MIN_PEOPLE_IF_WEAK = 6
USELESS_FNMR = 0.8
MANY_PEOPLE = 1000  # among so many, no single person shapes a whitening
MAX_HELD_OUT = 300
MAX_PROBES_EACH = 5
MAX_VICTIMS = 100
PROBES_FOR_A_PROMISE = 600
MAX_ROUNDS = 6
OVERRIDE = "or pass --allow-weak"


@dataclass(frozen=True)
class Wishes:
    """What a store is to be calibrated for."""

    params: Params  # the one feature type with its settings, the target `fmr`, `enroll_samples` and the `seed`
    whitening: Arrays = field(default_factory=dict)  # a preset's `centre` and `whitening`, which need no fitting
    refused: Array | None = None  # for each sample, whether the store would refuse it as too poor
    allow_weak: bool = False

    @property
    def enroll_samples(self) -> int:
        return self.params.enroll_samples or USUAL_ENROLL_SAMPLES


class Calibration(NamedTuple):
    extractor: Extractor
    scheme: Scheme
    threshold: float
    measured: list[Measured]  # on the held-out people, and then on any that were fitted on
    fmr_bound: float  # one-sided, with 95% confidence
    costs: OpeningCosts | None


def calibrate(inputs: Array, people: Array, scheme: Any, wishes: Wishes) -> Calibration:
    """Fit, size and measure the scheme of a new store.

    Args:
        inputs: N x n embeddings or, for eigenfaces, N x height x width grey pictures.
        people: the person in each of the N samples.
        scheme: a scheme that is not fitted yet, and whose size is open.
        wishes: the feature type and the target FMR, among others.
    """
    params = wishes.params
    if needs_fitting(params) and not wishes.allow_weak:
        raise FaceveilError(f"{params.features[0]} features find no face in a photo: use sface, {OVERRIDE}")
    people = np.unique(people, return_inverse=True)[1]
    is_ready = bool(wishes.whitening) and isinstance(scheme, Whitened) and params.scale_features
    held_out, fitted = _hold_out(people, wishes, everyone=is_ready)
    fit_rows = np.concatenate([np.empty(0, int), *fitted])

    if needs_fitting(params):
        params = params.updated(pca_size=min(params.pca_size or USUAL_PCA_SIZE, len(fit_rows) - 1, inputs[0].size))
    (extractor,) = fit_extractors(inputs[fit_rows], people[fit_rows], params, seeded(params.seed, "store")).values()
    vectors = extractor(inputs)
    scheme = replace(scheme, **wishes.whitening) if is_ready else scheme.fit(vectors[fit_rows].astype(float))
    if isinstance(scheme, Whitened) and 0 < len(fitted) < MANY_PEOPLE:
        scheme = scheme.by_half()
    if Attributes.of(scheme).has_shapes:
        scheme = replace(scheme, o=paper_shape(extractor.space.kind == "bits", vectors.shape[1]))

    group = Group(vectors, people, held_out, wishes.enroll_samples, params.seed, refused=wishes.refused)
    # A fit is not neutral towards its own people, and they may well be the store's users too.
    able = [rows for rows in fitted if len(rows) > wishes.enroll_samples][:MAX_HELD_OUT]
    fitted_group = replace(group, rows=able) if len(able) > 1 else None
    threshold = scheme.fixed_threshold
    if threshold is None:
        threshold = group.evidence(scheme, "choosing").highest_threshold(params.fmr)
    else:
        scheme = _strongest(scheme, group, fitted_group, params.fmr)

    # Whatever was chosen has been a little lucky with its keys and samples, so the promise rests on fresh ones.
    evidence = group.evidence(scheme, "promising")
    where = f"{len(held_out)} of your people, whom nothing was fitted on"
    measured = [evidence.measured(where, wishes.enroll_samples, threshold)]
    if not wishes.allow_weak:
        _refuse_if_useless(measured[0], params.fmr)
    if fitted_group:
        of_fitted = fitted_group.evidence(scheme, "promising", PROBES_FOR_A_PROMISE // 2)
        where = f"{len(able)} of those whom it was fitted on"
        measured.append(of_fitted.measured(where, wishes.enroll_samples, threshold))
    victims = group.cohort("attacking").at_most(MAX_VICTIMS)
    costs = opening_costs(scheme, victims) if Attributes.of(scheme).stores_only_hashes else None
    return Calibration(extractor, scheme, threshold, measured, evidence.fmr_bound(threshold), costs)


@dataclass(frozen=True)
class Group:
    """Some people, who can be enrolled again and again from other choices of their samples."""

    vectors: Array
    owners: Array
    rows: list[Array]  # of each person
    enroll_samples: int
    seed: int = 0
    probes_each: int = MAX_PROBES_EACH
    refused: Array | None = None  # for each of the vectors, whether a store would refuse it as too poor

    def cohort(self, *purpose: object, shuffled: bool = True) -> Cohort:
        """Divide each person's samples into an enrollment and probes. Another `purpose` gives another division."""
        rng = seeded(self.seed, "calibration", *purpose)
        size = self.enroll_samples
        rows = [rng.permutation(own) if shuffled else own for own in self.rows]
        if self.refused is not None:
            rows = [_retaken(own, self.refused[own], size) for own in rows]
            rows = [own for own in rows if len(own) >= size]  # the others cannot enroll
        enroll_rows = np.array([own[:size] for own in rows])
        probe_rows = np.concatenate([own[size:][: self.probes_each] for own in rows])
        if len(rows) * len(probe_rows) < FEW_COMPARISONS:  # enrollment samples are impostors to everyone else
            probe_rows = np.r_[probe_rows, enroll_rows.ravel()]
        return Cohort(self.vectors, self.owners, enroll_rows, probe_rows, (self.seed, "store", *purpose))

    def evidence(self, scheme: Scheme, purpose: str, probes: int = PROBES_FOR_A_PROMISE) -> Evidence:
        """Score the group, enrolling it as often as it takes to get about this many genuine probes.

        Every other time, people enroll from their first samples. Those tend to come from one sitting, as a real
        enrollment's do, and so they recognise later samples less well.
        """
        rounds = min(max(1, round(probes / len(self.cohort().probe_rows))), MAX_ROUNDS)
        cohorts = [self.cohort(purpose, number, shuffled=number % 2 == 1) for number in range(rounds)]
        return Evidence(self.with_refusals(Scores.pooled([score(scheme, cohort) for cohort in cohorts])))

    def with_refusals(self, scores: Scores) -> Scores:
        """Put each refused probe as far from every record as the furthest stranger, so that it counts as rejected."""
        if self.refused is None:
            return scores
        return replace(scores, distance=np.where(self.refused[scores.row], scores.distance.max(), scores.distance))


def _retaken(rows: Array, is_refused: Array, size: int) -> Array:
    """Drop the refused rows that come before the first `size` usable ones, since such a photo is taken again."""
    is_enrolling = np.cumsum(~is_refused) < size
    return rows[~(is_refused & is_enrolling)]


def opening_costs(lock: Lock, victims: Cohort) -> OpeningCosts:
    """Estimate how many hashes a thief spends on opening the victims' locks."""
    costs = Thief(lock, victims).enumeration_costs(lock, seeded(*victims.seed, "cost"))
    median, tenth_percentile, weakest = np.quantile(costs, [0.5, 0.1, 0]).tolist()
    return OpeningCosts(median, tenth_percentile, weakest, len(victims.vectors))


def _hold_out(people: Array, wishes: Wishes, *, everyone: bool) -> tuple[list[Array], list[Array]]:
    """Return the rows of each held-out person, and those of each person to fit on.

    Two thirds of those who can enroll are held out or, with `everyone`, all of them.
    """
    by_person = rows_by_person(people)
    size = wishes.enroll_samples
    usable_counts = np.bincount(people, weights=None if wishes.refused is None else ~wishes.refused)
    able = seeded(wishes.params.seed, "calibration").permutation(np.flatnonzero(usable_counts > size))
    needed = MIN_PEOPLE_IF_WEAK if wishes.allow_weak else MIN_PEOPLE
    if len(able) < needed:
        raise FaceveilError(
            f"calibration needs {needed} people with more than {size} usable samples each, and has {len(able)}: "
            f"add people{'' if wishes.allow_weak else ', ' + OVERRIDE}"
        )
    chosen = set(able[: min(len(able) if everyone else len(able) * 2 // 3, MAX_HELD_OUT)])
    others = [] if everyone else [rows for person, rows in enumerate(by_person) if person not in chosen]
    return [by_person[person] for person in sorted(chosen)], others


def _strongest(scheme: Any, held_out: Group, fitted: Group | None, fmr: float) -> Any:
    """Return the scheme at its strongest size that still accepts the held-out owners, and all owners together."""
    candidates = [replace(scheme, **choice) for choice in Attributes.of(scheme).choices]
    threshold = scheme.fixed_threshold

    def cautious_fnmr(scores: Scores) -> float:
        return cautious(scores.rates(threshold).fnmr, len(scores.genuine))

    def rates_at(rung: int) -> Rates:
        """Return a cautious FNMR at this size, and an FMR of 0 if it keeps to the target or else 1."""
        evidence = held_out.evidence(candidates[rung], "choosing", PROBES_FOR_A_PROMISE // 2)
        fnmr = cautious_fnmr(evidence.scores)
        keeps_to_fmr = evidence.keeps_to(fmr, threshold)
        if fitted and keeps_to_fmr and fnmr <= MAX_FNMR:
            owners = fitted.cohort("choosing", shuffled=False)
            owners = replace(owners, probe_rows=np.setdiff1d(owners.probe_rows, owners.enroll_rows))
            fnmr = max(fnmr, cautious_fnmr(Scores.pooled([evidence.scores, score(candidates[rung], owners)])))
        return Rates(0 if keeps_to_fmr else 1, fnmr)

    return candidates[strongest(len(candidates), rates_at, fmr)[0]]


def _refuse_if_useless(measured: Measured, fmr: float) -> None:
    if measured.fnmr.value > USELESS_FNMR:
        raise FaceveilError(
            f"within an FMR of {fmr:.3%} this store would reject {measured.fnmr.value:.0%} of genuine probes: "
            f"use better samples, see that nobody has two names, raise --fmr, {OVERRIDE}"
        )
    if measured.fmr.low > fmr:
        raise FaceveilError(
            f"this store would accept {measured.fmr.value:.3%} of strangers, not {fmr:.3%}: see that nobody "
            f"is in the data under two names, raise --fmr, {OVERRIDE}"
        )
