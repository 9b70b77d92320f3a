import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from support import BIN, feature_split, load, settled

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
def params(orl):
    return settled(orl, seed=1000)


@pytest.fixture(scope="session")
def pca(orl, params):
    return feature_split(orl, params, "pca")


@pytest.fixture(scope="session")
def binary(orl, params):
    return feature_split(orl, params, "binary")
