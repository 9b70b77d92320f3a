"""Fit a store's system on some people, and set its strictness on others."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from faceveil.attacks import Knowledge
from faceveil.benchmark.configuration import gan_settings, paper_shape
from faceveil.benchmark.lock_audit import enumeration_costs, hashes_per_second
from faceveil.benchmark.scores import score
from faceveil.benchmark.tuning import MAX_FNMR, cautious, strongest
from faceveil.core.arrays import Array, seeded
from faceveil.core.errors import FaceveilError, unknown
from faceveil.core.intervals import Interval, rate_interval, resampled_people, resampled_rates
from faceveil.core.metrics import Rates
from faceveil.core.protocols import Cohort
from faceveil.core.scores import Scores
from faceveil.core.space import Space
from faceveil.display.tables import duration, percent
from faceveil.features.fit import fit_extractors
from faceveil.schemes import Scheme
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.lock import Lock
from faceveil.store.system import System
from faceveil.workbook.folder import FEATURES, GAN
from faceveil.workbook.params import Params
from faceveil.workbook.study import Study

MIN_PEOPLE = 24
USELESS_FNMR = 0.8
MAX_HELD_OUT = 300
MAX_PROBES_EACH = 10
ENOUGH_COMPARISONS = 200_000
MAX_VICTIMS = 100
ATTACK_FOLDS = 4
OVERRIDE = "or pass --allow-weak"


@dataclass(frozen=True)
class Calibration:
    """What to expect of a system. The intervals are for a new group, as large as the held-out one."""

    system: System
    target_fmr: float
    fitted_on: int
    held_out: int
    rates: Rates
    fmr_bound: float
    fmr_interval: Interval
    fnmr_interval: Interval
    log2_hashes: Array | None  # to open each held-out person's lock

    def __str__(self) -> str:
        lines = [
            f"{self.system.scheme} on {self.system.features} features, from {self.system.enroll_samples} samples each.",
            f"Fitted on {self.fitted_on} people, and calibrated on {self.held_out} others.",
            "Expect, with 95% confidence:",
            f"  FNMR {percent(self.rates.fnmr)} ({self.fnmr_interval})",
            f"  FMR  {percent(self.rates.fmr)} ({self.fmr_interval})",
        ]
        if self.fmr_bound > self.target_fmr:
            lines.append(f"These people cannot show that the FMR keeps to the target of {percent(self.target_fmr)}.")
        elif self.rates.fnmr > MAX_FNMR:
            lines.append(
                f"Accepting 95% of genuine probes conflicts with an FMR of at most {percent(self.target_fmr)}, and the "
                "FMR came first. A higher --fmr, more people or better embeddings would lower the FNMR."
            )
        if isinstance(self.system.scheme, Lock) and self.log2_hashes is not None:
            speed = hashes_per_second(self.system.scheme)
            lines.append("Guessing cost for a thief of both the store and its key, estimated, on one core in Python:")
            costs = zip(
                ("median person", "10th percentile", "weakest"),
                np.quantile(self.log2_hashes, [0.5, 0.1, 0]),
                strict=True,
            )
            lines += [f"  {who}: 2^{cost:.1f} hashes, {duration(2**cost / speed)}" for who, cost in costs]
            by_faces = math.log2(self.system.scheme.budget / self.fmr_bound)
            lines += [
                "That thief knows only the faces of this run. One who tries a large collection of faces may pay less:",
                f"  at the FMR's upper bound, 2^{by_faces:.1f} hashes, {duration(2**by_faces / speed)}",
            ]
        else:
            lines.append("Guessing cost: none. A thief of both the store and its key recovers every face at once.")
        return "\n".join(lines)


def calibrate_run(
    run_dir: str | Path,
    *,
    features: str | None = None,
    scheme: str = "lock",
    fmr: float = 0.001,
    allow_weak: bool = False,
) -> Calibration:
    """On the samples and with the feature settings of a workbook run."""
    study = Study(run_dir)
    features = features or next(
        (name for name in ("dlib", "given") if name in study.lengths), next(iter(study.lengths))
    )
    if features not in study.lengths:
        raise unknown("feature type for this run", features, study.lengths)
    params = study.params(GAN if study.folder.is_fresh(GAN) else FEATURES).updated(
        features=features, fmr=fmr, device="cpu"
    )
    return calibrate(study.inputs(features), study.samples.people, params, scheme=scheme, allow_weak=allow_weak)


def calibrate(
    inputs: Array, people: Array, params: Params, *, scheme: str = "lock", allow_weak: bool = False
) -> Calibration:
    """From embeddings (or, for PCA, grey pictures), the person of each, and `features`, `enroll_samples` and `fmr`."""
    features, size = (params.features or ["given"])[0], params.enroll_samples or 5
    if scheme not in ("lock", "gan_rp"):
        raise unknown("store scheme", scheme, ("lock", "gan_rp"))
    if features in ("pca", "binary") and not allow_weak:
        raise FaceveilError(f"{features} features find no face in a photo: run with features dlib or given, {OVERRIDE}")
    people = np.unique(people, return_inverse=True)[1]
    fit_rows, held_out = _hold_out(people, size, params.seed, allow_weak)

    params = params.updated(features=features, pca_size=min(params.pca_size or 100, len(fit_rows) - 1, inputs[0].size))
    extractor = fit_extractors(inputs[fit_rows], people[fit_rows], params, seeded(params.seed, "store")).extractors[
        features
    ]
    held_out = replace(held_out, vectors=extractor(inputs))
    background, counts = held_out.vectors[fit_rows].astype(float), resampled_people(people.max() + 1, params.seed)

    matcher: Scheme
    if scheme == "lock":
        matcher, threshold, evidence = _strongest_lock(Lock().fit(background), held_out, counts, params.fmr)
        costs = _guessing_costs(matcher, held_out.at_most(MAX_VICTIMS), extractor.space)
    else:
        matcher, costs = GanRp(**gan_settings(params), o=paper_shape(features, background.shape[1])), None
        # A few unlucky generators cause most false matches, so a small group enrolls several times.
        rounds = (replace(held_out, seed=(*held_out.seed, number)) for number in range(MAX_HELD_OUT // len(held_out)))
        evidence = _Evidence([_score_all(matcher, people) for people in rounds], counts)
        threshold = _highest_threshold(evidence, params.fmr)

    bound = evidence.fmr_bound(threshold)
    rates = evidence.pooled.rates(threshold)
    if bound > params.fmr and not allow_weak:
        needed = math.ceil(1.6 * len(held_out) * math.sqrt(bound / params.fmr))
        raise FaceveilError(
            f"{len(held_out)} held-out people bound the FMR only by {percent(bound)}, not {percent(params.fmr)}: "
            f"calibrate on {needed} people or more, raise --fmr, {OVERRIDE}"
        )
    if rates.fnmr > USELESS_FNMR and not allow_weak:
        raise FaceveilError(
            f"within an FMR of {percent(params.fmr)} this store would reject {percent(rates.fnmr)} of genuine probes: "
            f"use better photos or embeddings, raise --fmr, {OVERRIDE}"
        )
    system = System(features, inputs.shape[1:], extractor, scheme, matcher, threshold, size)
    # The new group varies as much as this one does.
    fmr, fnmr = (evidence.interval(rate, threshold, variance_factor=2) for rate in ("fmr", "fnmr"))
    fitted_on = len(np.unique(people[fit_rows]))
    return Calibration(system, params.fmr, fitted_on, len(held_out), rates, bound, fmr, fnmr, costs)


@dataclass(frozen=True)
class _Evidence:
    """The scores of one or more enrollments of the held-out people."""

    rounds: list[Scores]
    counts: Array

    @cached_property
    def pooled(self) -> Scores:
        return Scores.pooled(self.rounds)

    def interval(self, rate: str, threshold: float, **options: float) -> Interval:
        draws = np.concatenate([resampled_rates(one, self.counts, threshold)[rate] for one in self.rounds])
        trials = len(self.rounds[0].impostor if rate == "fmr" else self.rounds[0].genuine)
        return rate_interval(getattr(self.pooled.rates(threshold), rate), draws, trials, **options)

    def fmr_bound(self, threshold: float) -> float:
        """One-sided, with 95% confidence."""
        return self.interval("fmr", threshold, tail=0.05).high

    def provable(self, fmr: float) -> float:
        """The target or, if that is lower, the bound that a run without any false match gives."""
        return max(fmr, self.fmr_bound(-np.inf))


def _hold_out(people: Array, size: int, seed: int, allow_weak: bool) -> tuple[Array, Cohort]:
    """Two thirds of those who can enroll are held out. Each is enrolled from one set of samples, probed by the rest."""
    rng = seeded(seed, "calibration")
    able = rng.permutation(np.flatnonzero(np.bincount(people) > size))
    needed = 6 if allow_weak else MIN_PEOPLE
    if len(able) < needed:
        raise FaceveilError(
            f"calibration needs {needed} people with more than {size} samples each, and has {len(able)}: "
            f"add people{'' if allow_weak else ', ' + OVERRIDE}"
        )
    chosen = np.sort(able[: min(len(able) * 2 // 3, MAX_HELD_OUT)])
    rows = [rng.permutation(np.flatnonzero(people == person))[: size + MAX_PROBES_EACH] for person in chosen]
    enroll_rows, probe_rows = np.array([own[:size] for own in rows]), np.concatenate([own[size:] for own in rows])
    by_person = np.argsort(people, kind="stable")
    return by_person[~np.isin(people[by_person], chosen)], Cohort(
        np.empty(0), people, enroll_rows, probe_rows, (seed, "store")
    )


def _score_all(scheme: Scheme, people: Cohort) -> Scores:
    """In a small group, other people's enrollment samples are impostors too, to tighten the bound on the FMR."""
    if len(people) * len(people.probe_rows) > ENOUGH_COMPARISONS:
        return score(scheme, people)
    scores = score(scheme, replace(people, probe_rows=np.r_[people.probe_rows, people.enroll_rows.ravel()]))
    enrolled = (scores.claimed == scores.owner) & np.isin(scores.row, people.enroll_rows)
    return Scores(**{name: values[~enrolled] for name, values in scores.arrays().items()})


def _strongest_lock(lock: Lock, people: Cohort, counts: Array, fmr: float) -> tuple[Lock, float, _Evidence]:
    locks, threshold = [replace(lock, **settings) for settings in lock.choices], lock.fixed_threshold

    @cache
    def evidence(rung: int) -> _Evidence:
        return _Evidence([_score_all(locks[rung], people)], counts)

    def bounds(rung: int) -> Rates:
        scores = evidence(rung).pooled
        fnmr = cautious(scores.rates(threshold).fnmr, len(scores.genuine))
        return Rates(evidence(rung).fmr_bound(threshold), fnmr)

    rung, _ = strongest(len(locks), bounds, evidence(len(locks) // 2).provable(fmr))
    return locks[rung], threshold, evidence(rung)


def _guessing_costs(lock: Lock, victims: Cohort, space: Space) -> Array:
    """More faces make a better guesser, so the attacker knows everyone's but those of a few victims at a time."""
    by_person, costs = np.argsort(victims.owners, kind="stable"), []
    for fold in np.array_split(np.arange(len(victims)), ATTACK_FOLDS):
        known = by_person[~np.isin(victims.owners[by_person], victims.people[fold])]
        knowledge = Knowledge(victims.vectors[known].astype(float), space)
        costs.append(enumeration_costs(lock, victims.only(fold), knowledge, seeded(*victims.seed, "cost")))
    return np.concatenate(costs)


def _highest_threshold(evidence: _Evidence, fmr: float) -> float:
    """Whose upper bound on the FMR keeps to the target."""
    impostor, target = np.sort(evidence.pooled.impostor), evidence.provable(fmr)
    candidates = np.nextafter(impostor[: int(target * len(impostor)) + 1], -np.inf)
    first_too_high = bisect_left(candidates, True, key=lambda value: evidence.fmr_bound(value) > target)
    return float(candidates[max(first_too_high - 1, 0)])
