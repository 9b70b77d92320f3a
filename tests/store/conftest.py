import pytest

from faceveil import Store
from store.stores import FACES, small_system


@pytest.fixture
def path(tmp_path):
    with Store.create(tmp_path / "s.db", small_system()) as store:
        store.enroll("first", FACES[0, :5])
        store.enroll("second", FACES[1, :5])
    return tmp_path / "s.db"


@pytest.fixture
def store(path):
    with Store(path) as store:
        yield store
