import multiprocessing
import time
from contextlib import suppress
from itertools import count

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
        while True:
            store.enroll("renewed-0", FACES[0, :5], replace=True)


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
        assert all(store.verify(name, FACES[int(name.split("-")[1]) % 20, 5]) for name in store.names() if "-" in name)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_200_kills_in_the_middle_of_writes_lose_nothing(path):
    journal, acknowledged, mid_write = path.with_name("s.db-journal"), [], 0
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


def test_8_concurrent_writers_lose_nothing(path):
    writers = [start_writer(path, number, 25) for number in range(8)]
    acknowledged = [name for _, receiver in writers for name in received(receiver)]
    assert len(acknowledged) == 200
    assert_whole(path, acknowledged)


@pytest.mark.parametrize("work", [rotate, renew])
def test_a_kill_at_any_point_of_rotating_or_renewing_loses_nothing(path, tmp_path, work):
    with Store(path) as store, Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file) as other:
        store.enroll("renewed-0", FACES[0, :5])
        other.enroll("other-1", FACES[1, :5])
    journal, mid_write = path.with_name("s.db-journal"), 0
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
