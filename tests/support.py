"""Data and processes that several test modules use."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from faceveil.benchmark.configuration import plan
from faceveil.benchmark.recognition import measure
from faceveil.benchmark.security import make_trial
from faceveil.benchmark.study import make_study
from faceveil.core.arrays import seeded, unit
from faceveil.core.params import validated
from faceveil.data import samples_from_arrays
from faceveil.features import dlib

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
needs_sface = pytest.mark.skipif(not os.environ.get("FACEVEIL_MODELS"), reason="FACEVEIL_MODELS is not set")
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


def study_of(samples, **values):
    """With its features, as notebook 02 makes them."""
    return make_study(samples, validated({"repeats": 1} | values))


def synthetic_study(**options):
    return study_of(samples_from_arrays(*synthetic(**options)))


def with_params(study, **values):
    return replace(study, params=study.params.updated(**values))


def measured(study, features, scheme, **values):
    """The recognition of one scheme, at the paper's shape unless `shapes` names another."""
    study = with_params(study, features=features, **values)
    baseline, *shapes = plan(study, ["biohash" if scheme == "unprotected" else scheme])
    return next(
        measure(study, [baseline] if scheme == "unprotected" else [each for each in shapes if each.is_headline])
    )


def trial_of(study, features, scheme, **values):
    return make_trial(with_params(study, **values), measured(study, features, scheme, **values))


def plain_code(number, **known):
    """The functions that a notebook shows as the method, which the library is held to. `known` are their globals."""
    import torch

    (path,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
    namespace = {"np": np, "torch": torch, "nn": torch.nn} | known
    for cell in json.loads(path.read_bytes())["cells"]:
        if "reference" in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), namespace)
    return SimpleNamespace(**namespace)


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


def code_blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
