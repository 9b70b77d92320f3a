import multiprocessing
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from faceveil import FaceveilError, Store
from faceveil.core.arrays import seeded
from faceveil.store import Throttled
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


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("scheme", ["lock", "gan_rp"])
def test_the_owner_is_accepted_and_others_are_not(tmp_path, scheme):
    with Store.create(tmp_path / "s.db", small_system(scheme)) as store:
        store.enroll("Zoë'; DROP TABLE people", FACES[0, :5])
    with Store(tmp_path / "s.db") as store:
        assert store.names() == ["Zoë'; DROP TABLE people"]
        assert [store.verify("Zoe\u0308'; DROP TABLE people", face) for face in FACES[:4, 5]] == [
            True,
            False,
            False,
            False,
        ]


def test_enrolling_twice_needs_a_flag_and_renews_the_record(store):
    old = store.record("first")
    with pytest.raises(FaceveilError, match="enrolled already"):
        store.enroll("first", FACES[2, :5])
    assert store.verify("first", FACES[0, 5])
    store.enroll("first", FACES[0, :5], replace=True)
    assert len(np.intersect1d(old["template"], store.record("first")["template"])) == 0


@pytest.mark.parametrize("samples", [FACES[2, :4], FACES[2, [0, 0, 1, 2, 3]], FACES[2, 0]])
def test_fewer_samples_than_calibration_assumed_need_a_flag(store, samples):
    with pytest.raises(FaceveilError, match="error rates assume 5"):
        store.enroll("third", samples)
    store.enroll("third", samples, allow_few=True)
    assert store.verify("third", FACES[2, 5])


@pytest.mark.parametrize(
    "sample", [np.full(64, np.nan), np.zeros(64), np.full(64, np.inf), np.ones(63), FACES[0], [], [["a"]]]
)
def test_a_bad_sample_is_an_error_and_never_an_accept(store, sample):
    with pytest.raises(FaceveilError, match="the sample holds"):
        store.verify("first", sample)


def test_failures_are_throttled_for_that_name_across_processes_and_ever_longer(path, store, monkeypatch):
    assert not any(store.verify("first", face) for face in FACES[2:7, 0])
    with Store(path) as other, pytest.raises(Throttled, match="5 verifications"):
        other.verify("first", FACES[0, 5])
    assert store.verify("second", FACES[1, 5])
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31)
    assert not store.verify("first", FACES[9, 0])
    with pytest.raises(Throttled, match="wait 60 s"):
        store.verify("first", FACES[0, 5])
    monkeypatch.setattr(time, "time", lambda: now + 92)
    assert store.verify("first", FACES[0, 5])
    assert not store.verify("first", FACES[9, 0])


def test_the_file_shows_nothing_and_revoking_leaves_no_trace(path, store):
    store.verify("first", FACES[5, 0])
    content, (row,) = path.read_bytes(), sql(path, "SELECT * FROM people WHERE tag IN (SELECT tag FROM failures)")
    for secret in (b"first", store.record("first")["salt"].tobytes(), store.system.scheme.centre.tobytes()[:16]):
        assert secret not in content
    pieces = [cell[start : start + 16] for cell in row for start in range(0, len(cell) - 16, 16)]
    assert np.mean([piece in content for piece in pieces]) > 0.9
    store.revoke("first")
    left = b"".join(file.read_bytes() for file in path.parent.glob("s.db*"))
    assert not any(piece in left for piece in pieces)
    assert store.names() == ["second"]
    with pytest.raises(FaceveilError, match="not enrolled"):
        store.verify("first", FACES[0, 5])


def test_the_key_is_private_and_never_replaced(path, store, tmp_path):
    key = store.key_file.read_bytes()
    assert store.key_file.is_relative_to(tmp_path / "config")
    assert store.key_file.stat().st_mode & 0o777 == path.stat().st_mode & 0o777 == 0o600
    Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file).close()
    assert store.key_file.read_bytes() == key
    with pytest.raises(FaceveilError, match="never overwritten"):
        Store.create(path, small_system())


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (None, 0, "is missing"),
        ("ab" * 32, 0o600, "is not the key of"),
        ("", 0o600, "not a faceveil key"),
        ("ab" * 32, 0o644, "others can read"),
    ],
)
def test_a_bad_key_is_named(path, tmp_path, monkeypatch, content, mode, cause):
    monkeypatch.setenv("FACEVEIL_KEY_FILE", str(key := tmp_path / "key"))
    if content is not None:
        key.write_text(content)
        key.chmod(mode)
    with pytest.raises(FaceveilError, match=cause):
        Store(path)
    assert key.exists() == (content is not None)


def test_a_record_moved_to_another_name_or_store_does_not_open(path, store, tmp_path):
    with Store.create(tmp_path / "other.db", small_system(), key_file=store.key_file) as other:
        other.enroll("first", FACES[2, :5])
    (foreign,) = sql(tmp_path / "other.db", "SELECT hex(record) FROM people")[0]
    for source, face in (("(SELECT record FROM people WHERE rowid = 2)", FACES[1, 5]), (f"x'{foreign}'", FACES[2, 5])):
        sql(path, f"UPDATE people SET record = {source} WHERE rowid = 1")
        with pytest.raises(FaceveilError, match="damaged or is someone else's"):
            store.verify("first", face)


def test_a_newer_format_is_refused_untouched(path):
    sql(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(FaceveilError, match=r"format 2.*upgrade faceveil"):
        Store(path)
    assert path.read_bytes() == before


def test_a_flipped_byte_is_a_clear_error_unless_nothing_reads_it(path):
    content, rng = path.read_bytes(), seeded("flips")
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    headers = [page + offset for page in range(0, 6 * 4096, 4096) for offset in (*range(12), *range(4084, 4096))]
    unnoticed = []
    for place in (*range(100), *headers, *rng.choice(used, 300)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        with suppress(FaceveilError), Store(path) as store:
            assert store.names() == ["first", "second"]
            assert [store.verify(name, FACES[0, 5]) for name in ("first", "second")] == [True, False]
            unnoticed.append(place)
    assert np.mean(np.array(unnoticed) > 6 * 4096) < 0.02


@pytest.mark.parametrize("scheme", ["lock", "gan_rp"])
def test_a_store_of_format_1_opens(tmp_path, scheme):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy")
    (folder / "test.key").chmod(0o600)
    owner, stranger = np.load(folder / "probes.npy")
    with Store(folder / f"{scheme}.db", key_file=folder / "test.key") as store:
        assert store.names() == ["synthetic"]
        assert (store.verify("synthetic", owner), store.verify("synthetic", stranger)) == (True, False)


def write(path, prefix, acknowledge, limit=None):
    with Store(path) as store:
        for number in range(limit) if limit else count():
            store.enroll(f"{prefix}-{number}", FACES[number % 20, :5])
            acknowledge.send(f"{prefix}-{number}")


def start_writer(path, prefix, limit=None):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=write, args=(path, prefix, sender, limit))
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


@pytest.mark.filterwarnings("ignore:.*use of fork")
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


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_8_concurrent_writers_lose_nothing(path):
    writers = [start_writer(path, number, 25) for number in range(8)]
    acknowledged = [name for _, receiver in writers for name in received(receiver)]
    assert len(acknowledged) == 200
    assert_whole(path, acknowledged)
