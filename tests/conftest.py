import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from faceveil import load
from support import BIN, study_of

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
threadpool_limits(1)
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"  # as in an activated environment


@pytest.fixture(autouse=True)
def own_configuration_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("FACEVEIL_KEY_FILE", raising=False)


@pytest.fixture(scope="session")
def orl():
    return load("orl")


@pytest.fixture(scope="session")
def study(orl):
    """One split of ORL, on a seed that no result is reported for."""
    return study_of(orl, seed=1000)


@pytest.fixture(scope="session")
def pca(study):
    return study.split("pca")


@pytest.fixture(scope="session")
def binary(study):
    return study.split("binary")
