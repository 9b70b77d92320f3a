"""Data and processes that several test modules use."""

import io
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from faceveil.benchmark.trial import make_trial
from faceveil.features.choose import choose_features
from PIL import Image

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import measure
from faceveil.core.arrays import seeded, unit
from faceveil.core.protocols import choose_protocol, make_split
from faceveil.core.space import Space
from faceveil.data import load_samples
from faceveil.features import dlib
from faceveil.features.fit import fit_extractors
from faceveil.workbook.params import validated

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

needs_dlib = pytest.mark.skipif(not dlib.is_installed(), reason="the dlib extra is not installed")


def test_data(name):
    if not os.environ.get("FACEVEIL_TEST_DATA"):
        pytest.skip("FACEVEIL_TEST_DATA is not set")
    return (ROOT / os.environ["FACEVEIL_TEST_DATA"] / name).resolve()


test_data.__test__ = False


def synthetic(people=24, each=10, length=64, *, rank=None, noise=0.3, seed=0):
    """Unit vectors that cluster by person and, like real embeddings, fill only `rank` of their dimensions."""
    rng, rank = seeded("synthetic", seed), rank or length
    points = np.repeat(rng.standard_normal((people, rank)), each, 0) + noise * rng.standard_normal(
        (people * each, rank)
    )
    basis = np.linalg.qr(seeded("basis").standard_normal((length, rank))).Q
    return unit(points @ basis.T).astype(np.float32), np.repeat(np.arange(people), each)


def write_npz(path, **options):
    vectors, people = synthetic(**options)
    np.savez(path, embeddings=vectors, subjects=[f"person-{person:04d}" for person in people])
    return path


def encoded(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(buffer, kind, **options)
    return buffer.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def load(data, **values):
    return load_samples(validated({"data": str(data)} | values))


def settled(samples, **values):
    return choose_features(samples, choose_protocol(samples, validated(values)))


def feature_split(samples, params, features, repeat=0):
    """A split with its feature vectors, as notebook 02 makes them."""
    split, params = make_split(samples, params, repeat), params.updated(features=features)
    rows, rng = split.fit_rows, seeded(params.seed, "features", repeat)
    extractor = fit_extractors(samples.values[rows], samples.people[rows], params, rng).extractors[features]
    return split.with_vectors(features, extractor(samples.values))


def trial_of(scheme, split, params, features="pca", o=None):
    configuration = Configuration(features, scheme, o, o and split.evaluation.vectors.shape[1] // o)
    space = Space("bits" if features == "binary" else "real")
    return make_trial(measure(configuration, [split], params), split, space, params)


def command(*arguments):
    return [str(BIN / "faceveil"), *map(str, arguments)]


def faceveil(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert status is None or done.returncode == status, done.stderr[-3000:]
    return done


def executed(done):
    """How many notebooks a `faceveil run` says that it executed."""
    return 0 if "up to date" in done.stdout else int(re.search(r"Executed (\d+)", done.stdout)[1])


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def code_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
