"""Calls in a running process, on one core."""

import subprocess

import numpy as np
import pandas as pd

from faceveil import eer
from faceveil.core.arrays import seeded
from faceveil.schemes.gan_rp import GanRp
from schemes import plain_gan
from speed.timing import row, seconds
from support import ROOT, load, synthetic

PEERS = ROOT / ".venv/peers/bin/python"


def rows(scratch):
    for people, length in ((40, 100), (40, 200), (300, 512)):
        yield training(people, length)
    for people, length in ((40, 200), (24, 512)):
        yield scoring(people, length)
    for count in (8_000, 1_250_000, 5_000_000):
        yield from equal_error_rates(count, scratch / "scores.npz")
    for people in (50, 5000):
        yield reading(people, scratch / "e.csv")


def samples_of(people, length):
    return synthetic(people, 10, length)[0].reshape(people, 10, length).astype(float)


def training(people, length):
    samples, gan = samples_of(people, length)[:, :5], GanRp()

    def loop():
        start = gan.start(samples, seeded(0).spawn(people))
        return [plain_gan.train(samples, start, person) for person in range(people)]

    ours = seconds(lambda: gan.train(samples, seeded(0).spawn(people)))
    return row(f"Training {people} GANs, n = {length}", ours, "a loop over people in torch", seconds(loop, 1))


def scoring(people, length):
    samples, scheme = samples_of(people, length), GanRp()
    enrolled, probes = samples[:, :5], samples[:, 5:].reshape(-1, length)
    records, start = scheme.enroll(enrolled, seeded(0).spawn(people)), scheme.start(enrolled, seeded(0).spawn(people))
    plain = [(plain_gan.train(enrolled, start, person), enrolled[person]) for person in range(people)]
    theirs = seconds(lambda: [plain_gan.distances(*person, probes, 1) for person in plain], 1)
    work = f"Scoring {people * len(probes):,} comparisons at {length}x{length}"
    return row(work, seconds(lambda: scheme.distance(records, probes)), "building the templates", theirs)


def equal_error_rates(count, path):
    rng = seeded(count)
    sides = {"genuine": rng.normal(0, 1, count // 100), "impostor": rng.normal(3, 1, count - count // 100)}
    np.savez(path, **sides)
    ours, work = seconds(lambda: eer(**sides)), f"EER of {count:,} scores"
    for peer in ("bob.measure", "pyeer"):
        done = subprocess.run([PEERS, ROOT / "tests/speed/peer_eer.py", peer, path], capture_output=True, text=True)
        if done.returncode:
            yield row(work, ours, f"{peer} could not be run")
            continue
        theirs, value = map(float, done.stdout.split())
        assert abs(value - eer(**sides)) < 1 / len(sides["genuine"])
        yield row(work, ours, peer, theirs)


def reading(people, path):
    vectors, subjects = synthetic(people, 10, 512)
    pd.DataFrame(vectors).assign(subject=subjects).to_csv(path)
    ours, theirs = seconds(lambda: load(path), 1), seconds(lambda: pd.read_csv(path), 1)
    return row(f"Reading and checking a CSV of {len(vectors):,} x 512", ours, "pandas.read_csv, unchecked", theirs)
