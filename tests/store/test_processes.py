import multiprocessing
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from faceveil import Store
from faceveil.core.arrays import seeded
from store.stores import FACES, small_system, sql

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


def write(path, prefix, acknowledge, limit):
    with Store(path) as store:
        for number in range(limit) if limit else count():
            store.enroll(f"{prefix}-{number}", FACES[number % 20, :5])
            acknowledge.send(f"{prefix}-{number}")


def rotate(path, prefix, acknowledge, limit):
    with Store(path) as store:
        acknowledge.send("first")
        for _ in range(limit) if limit else count():
            store.rotate_key()


def renew(path, prefix, acknowledge, limit):
    with Store(path) as store:
        acknowledge.send("first")
        for _ in range(limit) if limit else count():
            store.enroll("renewed-0", FACES[0, :5], replace=True)


def restore(path, prefix, acknowledge, limit):
    acknowledge.send("first")
    while True:
        Store.restore(path, path.with_name("backup.db"))


def start_writer(path, prefix, limit=None, work=write):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(path, prefix, sender, limit))
    process.start()
    return process, receiver


def received(receiver):
    with suppress(EOFError), receiver:
        while True:
            yield receiver.recv()


def assert_whole(path, acknowledged):
    with Store(path) as store:
        assert set(acknowledged) <= set(store.names())
        assert set(store.names()) <= {event.name for event in store.events()}
        assert all(store.verify(name, FACES[int(name.split("-")[1]) % 20, 5]) for name in store.names() if "-" in name)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_200_kills_in_the_middle_of_writes_lose_nothing(path):
    journal = path.with_name("s.db-journal")
    acknowledged = []
    mid_write = 0
    for attempt in range(2000):
        process, receiver = start_writer(path, attempt)
        acknowledged.append(receiver.recv())
        while not journal.exists() and process.is_alive():
            pass
        time.sleep(seeded("kill", attempt).random() / 1000)
        process.kill()
        process.join()
        acknowledged += received(receiver)
        if (mid_write := mid_write + journal.exists()) == 200:
            break
    assert mid_write == 200
    assert_whole(path, acknowledged)


def test_several_processes_renew_one_record_at_once(path):
    with Store(path) as store:
        store.enroll("renewed-0", FACES[0, :5])
    writers = [start_writer(path, number, 10, renew) for number in range(3)]
    for process, _ in writers:
        process.join()
    assert [process.exitcode for process, _ in writers] == [0] * 3
    assert_whole(path, ["renewed-0"])


def test_8_concurrent_writers_lose_nothing(path):
    writers = [start_writer(path, number, 25) for number in range(8)]
    acknowledged = [name for _, receiver in writers for name in received(receiver)]
    assert len(acknowledged) == 200
    assert_whole(path, acknowledged)


@pytest.mark.parametrize("work", [rotate, renew, restore])
def test_a_kill_at_any_point_of_rotating_renewing_or_restoring_loses_nothing(path, tmp_path, work):
    with Store(path) as store, Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file) as other:
        store.enroll("renewed-0", FACES[0, :5])
        other.enroll("other-1", FACES[1, :5])
        store.backup(path.with_name("backup.db"))
    journal = path.with_name("s.db-journal")
    mid_write = 0
    for attempt in range(60):
        process, receiver = start_writer(path, attempt, work=work)
        receiver.recv()
        while attempt % 2 and not journal.exists() and process.is_alive():
            pass
        time.sleep(seeded("kill", attempt).random() / (2000 if attempt % 2 else 50))
        process.kill()
        process.join()
        mid_write += journal.exists()
        assert_whole(path, ["first", "second", "renewed-0"])
    assert mid_write > 5
    with Store(tmp_path / "other.db", key_file=store.key_file) as other:
        assert other.verify("other-1", FACES[1, 5])


def upgrade(path, prefix, acknowledge, limit):
    with Store(path, key_file=path.with_name("test.key")) as store:
        acknowledge.send("open")
        store.unlock("synthetic")


@pytest.mark.parametrize("version", [1, 2])
def test_a_kill_at_any_point_of_an_upgrade_loses_nothing(tmp_path, version):
    formats = set()
    mid_write = 0
    for attempt in range(40):
        folder = Path(__file__).with_name(f"format-{version}").copy(tmp_path / str(attempt))
        (folder / "test.key").chmod(0o600)
        process, receiver = start_writer(folder / "lock.db", attempt, work=upgrade)
        receiver.recv()
        while not (folder / "lock.db-journal").exists() and process.is_alive():
            pass
        process.join(seeded("kill", attempt).random() / 300 * (attempt % 3) ** 6)
        process.kill()
        process.join()
        mid_write += (folder / "lock.db-journal").exists()
        with Store(folder / "lock.db", key_file=folder / "test.key") as store:
            formats |= set(sql(store.path, "PRAGMA user_version")[0])
            assert store.verify("synthetic", np.load(folder / "probes.npy")[0])
            assert [event.event for event in store.events()].count("upgraded") == 1
    assert mid_write > 3
    assert formats == {version, 3}


def test_writers_lose_nothing_while_two_stores_rotate_their_shared_key(path, tmp_path, monkeypatch):
    with Store(path) as store:
        monkeypatch.setenv("FACEVEIL_KEY_FILE", str(store.key_file))
    with Store.create(other := tmp_path / "other.db", small_system()) as store:
        store.enroll("other-1", FACES[1, :5])
    writers = [start_writer(path, number, 15) for number in range(4)]
    writers += [start_writer(file, "", 10, rotate) for file in (path, path, other)]
    acknowledged = [name for _, receiver in writers for name in received(receiver)]
    for process, _ in writers:
        process.join()
    assert [process.exitcode for process, _ in writers] == [0] * 7
    assert_whole(path, acknowledged)
    assert_whole(other, ["other-1"])
