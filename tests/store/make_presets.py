"""Make lib/faceveil/store/presets, and print the figures of docs/lock.md.

    python tests/store/make_presets.py sface lfw-sface.npz

The file holds `embeddings` and `subjects` for all of LFW. Nobody is fitted on or enrolled in two of the three steps:

    fitting the whitening   LFW's people with 1 to 3 photos
    choosing the settings   LFW's people with 4 or 5 photos, and the first 20 of ORL (but not for SFace's lock)
    measuring               LFW's people with 6 photos or more, and the rest of ORL

The FMR of ORL comes from a few pairs of look-alikes, and 20 people hold only a quarter of its pairs. So in choosing,
all 40 are impostors to the first 20. The pairs among the other 20 stay unseen.

The rates count a probe that the gate refuses as rejected. The gate is made from the whitening, so if that changes, run
make_gates.py and then this again.
"""

import json
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from faceveil.attacks.lock_costs import Thief
from faceveil.benchmark.acquire import embed_photos
from faceveil.benchmark.calibration import Group
from faceveil.benchmark.evidence import Evidence
from faceveil.core.arrays import seeded, unit
from faceveil.core.forecast import OpeningCosts
from faceveil.core.protocols import rows_by_person
from faceveil.core.scores import Scores
from faceveil.data import load_samples
from faceveil.features.models import face_model
from faceveil.schemes.lock import LADDER, Lock
from faceveil.schemes.scoring import score
from faceveil.store.gate import known_gate
from faceveil.store.known_models import FOLDER, load_whitening
from faceveil.store.preset import SCHEMES

ENROLL_SAMPLES = 5
ROUNDS = 3  # each with its own salt and its own choice of enrollment photos
ORL_ROUNDS = 20  # to measure on, since one salt's FMR among 40 people may be half or twice the next one's
FMR = 1e-3
LFW_FMR = {"sface": 1e-4, "dlib": 1e-3}
LOG2_COSTS = {"sface": (31, 27), "dlib": (0, 0)}  # wanted at the median and the 10th percentile
MARGIN = 2  # how far below its target an FMR must lie among the people to choose on
CHOSEN_WITHOUT_ORL = [("sface", "lock")]  # its cost of opening makes it strict enough, so all of ORL can judge it
MOST_LENIENT, CODES = (4, 128), 2048


class Target(NamedTuple):
    people: Group  # who enroll
    probe_rows: np.ndarray
    fmr: float

    def scores(self, scheme):
        return scores_of(scheme, self.people, probe_rows=self.probe_rows)


def group(vectors, owners, rows):
    return Group(unit(vectors.astype(float)), owners, rows, ENROLL_SAMPLES, probes_each=10)


def lfw_groups(path):
    """To fit on, to choose on (who enroll from 4 photos, and are only impostors to each other), and to measure on."""
    samples = load_samples(path)
    people = rows_by_person(samples.people)
    fitting, choosing, measuring = (
        group(samples.values, samples.people, [rows for rows in people if low <= len(rows) <= high])
        for low, high in ((1, 3), (4, 5), (6, np.inf))
    )
    return fitting, replace(choosing, enroll_samples=4), measuring


def orl_group(model):
    samples = load_samples("orl")
    vectors = embed_photos(samples, ["orl"], model)["embedding"]
    people = [rows[np.isfinite(vectors[rows]).all(1)] for rows in rows_by_person(samples.people)]
    return group(vectors, samples.people, people)


def scores_of(scheme, people, rounds=ROUNDS, probe_rows=None):
    cohorts = [people.cohort("preset", number) for number in range(rounds)]
    if probe_rows is not None:
        cohorts = [replace(cohort, probe_rows=probe_rows) for cohort in cohorts]
    return people.with_refusals(Scores.pooled([score(scheme, cohort) for cohort in cohorts]))


def gated(people, features):
    return replace(people, refused=known_gate(features).refuses(people.vectors))


def costs_of(lock, people):
    """The thief knows all of LFW but a quarter of these people at a time."""
    thief = Thief(lock, people.cohort("preset"))
    return np.concatenate([thief.enumeration_costs(lock, seeded("preset", number)) for number in range(2)])


def choose_lock(lock, features, targets):
    """The settings of the most lenient lock that keeps to every target. The last one's people are also attacked."""
    for size, directions in reversed(LADDER[: LADDER.index(MOST_LENIENT) + 1]):
        settings = {"subset_size": size, "directions": directions, "codes": CODES}
        candidate = replace(lock, **settings)
        print("trying", settings, flush=True)
        if all(target.scores(candidate).rates(0.5).fmr <= target.fmr for target in targets):
            costs = np.quantile(costs_of(candidate, targets[-1].people), [0.5, 0.1])
            if (costs >= LOG2_COSTS[features]).all():
                return settings
    raise SystemExit("no lock keeps to the targets")


def choose_threshold(cosine, targets):
    return min(target.scores(cosine).threshold(target.fmr) for target in targets)


def measure(scheme, threshold, places):
    rows = []
    for where, (people, rounds) in places.items():
        for size in (1, 3, ENROLL_SAMPLES):
            found = Evidence(scores_of(scheme, replace(people, enroll_samples=size), rounds)).measured(
                where, size, threshold
            )
            rows.append(
                found._asdict() | {rate: [float(f"{x:.3g}") for x in getattr(found, rate)] for rate in ("fnmr", "fmr")}
            )
            print(rows[-1], flush=True)
    return rows


def attack(lock, people):
    costs = np.quantile(costs_of(lock, people), [0.5, 0.1, 0]).round(1).tolist()
    by_faces = Thief(lock, people.cohort("preset")).look_alike_costs(lock, seeded("preset"))
    print("log2 hashes at the median, the 10th percentile and the weakest:")
    print(f"  enumeration {costs}, look-alikes {np.quantile(by_faces, [0.5, 0.1, 0], method='lower').round(1)}")
    return OpeningCosts(*costs, len(people.vectors))._asdict()


def make_entry(features, name, lfw_choosing, lfw_measuring, orl):
    scheme, cut = SCHEMES[name](**load_whitening(features)), 0 if (features, name) in CHOSEN_WITHOUT_ORL else 20
    targets = [Target(replace(orl, rows=orl.rows[:cut]), np.concatenate(orl.rows), FMR / MARGIN)] if cut else []
    targets.append(Target(lfw_choosing, np.concatenate(lfw_choosing.rows), LFW_FMR[features] / MARGIN))
    if name == "lock":
        settings, threshold = choose_lock(scheme, features, targets), scheme.fixed_threshold
        settings |= {"subsets": scheme.subsets, "budget": scheme.budget, "sharpness": scheme.sharpness}
    else:
        settings, threshold = {}, round(float(choose_threshold(scheme, targets)), 4)
    scheme = replace(scheme, **settings)

    orl = gated(orl, features)
    places = {
        f"{len(lfw_measuring.rows)} people of LFW (news photos)": (gated(lfw_measuring, features), ROUNDS),
        f"{len(orl.rows) - cut} people of ORL (one camera)": (replace(orl, rows=orl.rows[cut:]), ORL_ROUNDS),
    }
    measured = measure(scheme, threshold, places)
    print("all of ORL:", scores_of(scheme, orl, ORL_ROUNDS).rates(threshold))
    costs = attack(scheme, lfw_measuring) if name == "lock" else None
    return {"settings": settings, "threshold": threshold, "measured": measured, "costs": costs}


def main(features, lfw_path):
    model = face_model(features)
    fitting, choosing, measuring = lfw_groups(lfw_path)
    print("LFW's people:", *(len(people.rows) for people in (fitting, choosing, measuring)))
    fitted = Lock().fit(fitting.vectors[np.concatenate(fitting.rows)])
    np.save(FOLDER / f"{features}-centre.npy", fitted.centre.astype("<f4"))
    np.save(FOLDER / f"{features}-whitening.npy", fitted.whitening.astype("<f4"))

    about, orl = {"model_identity": model.identity, "enroll_samples": ENROLL_SAMPLES, "fmr": FMR}, orl_group(model)
    about |= {name: make_entry(features, name, choosing, measuring, orl) for name in SCHEMES}
    (FOLDER / f"{features}.json").write_text(json.dumps(about, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
