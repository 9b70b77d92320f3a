"""Calls in a running process, on one core."""

import subprocess

import numpy as np
import torch

from faceveil import eer
from faceveil.core.arrays import seeded, take
from faceveil.schemes.gan_rp import GanRp
from speed.timing import once, row, seconds
from support import ROOT, plain_code, synthetic

PEERS = ROOT / ".venv/peers/bin/python"


def rows(scratch):
    for people, length in ((40, 100), (100, 512)):
        yield training(people, length)
    for people, length in ((40, 200), (24, 512)):
        yield scoring(people, length)
    for count in (8_000, 1_250_000):
        yield from equal_error_rates(count, scratch / "scores.npz")


def samples_of(people, length):
    return synthetic(people, 10, length)[0].reshape(people, 10, length).astype(float)


def training(people, length):
    samples, gan, plain = samples_of(people, length)[:, :5], GanRp(), plain_code("03")

    def loop():
        start = gan.start(samples, seeded(0).spawn(people))
        for person in range(people):
            generator = plain.network(take(start.generators, [person]), torch.nn.Tanh())
            discriminator = plain.network(take(start.discriminators, [person]), torch.nn.Sigmoid())
            plain.train(generator, discriminator, samples[person], start.keys[person], gan.epochs, gan.learning_rate)

    ours = seconds(lambda: gan.train(samples, seeded(0).spawn(people)))
    return row(f"Training {people} GANs, n = {length}", ours, "notebook 03's loop", once(loop))


def scoring(people, length):
    samples, scheme = samples_of(people, length), GanRp()
    enrolled, probes = samples[:, :5], samples[:, 5:].reshape(-1, length)
    records = scheme.enroll(enrolled, seeded(0).spawn(people))
    plain = [plain_code("04", weights=take(records, [person])) for person in range(people)]

    def loop():
        for code, template in zip(plain, records["template"], strict=True):
            for probe in probes:
                np.linalg.norm(code.template(probe, 1) - template)

    theirs = once(loop)
    work = f"Scoring {people * len(probes):,} comparisons at {length}x{length}"
    return row(work, seconds(lambda: scheme.distance(records, probes)), "notebook 04's templates", theirs)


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
