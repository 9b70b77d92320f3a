import io
import pickle
import time

import numpy as np
import pytest

from faceveil import FaceveilError, Store
from faceveil.core.arrays import seeded
from faceveil.store import AlreadyEnrolled, BadName, BadPin, BadSample, Throttled, UnknownName
from faceveil.store.pin import check_pin, is_easy_to_guess
from faceveil.store.preset import load_preset
from store.stores import FACES, QUICK_PIN, SCHEMES, small_system, sql


@pytest.mark.parametrize("scheme", SCHEMES)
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
    with pytest.raises(AlreadyEnrolled):
        store.enroll("first", FACES[2, :5])
    assert store.verify("first", FACES[0, 5])
    store.enroll("first", FACES[0, :5], replace=True)
    assert len(np.intersect1d(old["template"], store.record("first")["template"])) == 0


@pytest.mark.parametrize("samples", [FACES[2, :5], FACES[[0, 2, 3, 4, 5], 0]])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_record_is_not_replaced_by_samples_that_it_rejects(tmp_path, scheme, samples):
    with Store.create(tmp_path / "s.db", small_system(scheme)) as store:
        store.enroll("first", FACES[0, :5])
        with pytest.raises(BadSample, match=r"does not accept most of these samples.*revoke it first"):
            store.enroll("first", samples, replace=True)
        assert [store.verify("first", FACES[person, 5]) for person in (0, 2)] == [True, False]
        store.enroll("first", FACES[0, 1:], replace=True)
        store.revoke("first")
        store.enroll("first", FACES[2, :5])
        assert [store.verify("first", FACES[person, 5]) for person in (0, 2)] == [False, True]


def test_replacing_needs_the_pin_and_gives_a_guesser_no_more_tries(tmp_path):
    with Store.create(tmp_path / "s.db", small_system(pin=QUICK_PIN), free_attempts=2) as store:
        store.enroll("first", FACES[0, :5], pin="493817")
        store.enroll("first", FACES[0, :5], pin="493817", replace=True)
        for guess in ("493818", "493819"):
            with pytest.raises(BadSample, match="after a forgotten PIN"):
                store.enroll("first", FACES[0, :5], pin=guess, replace=True)
        with pytest.raises(Throttled):
            store.enroll("first", FACES[0, :5], pin="493817", replace=True)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("enrolled", "new"), [("Ann", "ann"), ("ZOË", "zoe\u0308"), ("Strauß", "STRAUSS"), ("ann", "ann\u200b")]
)
def test_a_name_that_differs_only_in_case_is_refused_until_the_first_is_revoked(store, enrolled, new, replace):
    store.enroll(enrolled, FACES[2, :5])
    with pytest.raises(AlreadyEnrolled, match="only in case"):
        store.enroll(new, FACES[2, :5], replace=replace)
    store.revoke(enrolled)
    store.enroll(new, FACES[2, :5], replace=replace)


@pytest.mark.parametrize(
    "pin",
    [
        "0000",
        "1234",
        "4321",
        "7890",
        "123456",
        "1212",
        "12341234",
        "١٢٣٤",
        "112233",
        "2580",
        "1984",
        "Qwerty",
        "１２３４",
    ],
)
def test_a_pin_that_a_guesser_tries_first_is_refused_for_a_new_record_only(pin):
    with pytest.raises(BadPin, match="tries first"):
        check_pin(QUICK_PIN, pin, is_new=True)
    check_pin(QUICK_PIN, pin)


def test_hardly_any_random_pin_is_refused():
    pins = [f"{number:06d}" for number in seeded("pins").integers(10**6, size=5000)]
    assert np.mean([is_easy_to_guess(pin) for pin in pins]) < 0.01


@pytest.mark.parametrize(
    "samples", [FACES[2, :4], FACES[2, [0, 0, 1, 2, 3]], np.r_[FACES[2, :4], FACES[2, :1] + 1e-4], FACES[2, 0]]
)
def test_fewer_samples_than_calibration_assumed_need_a_flag(store, samples):
    with pytest.raises(FaceveilError, match="error rates assume 5"):
        store.enroll("third", samples)
    store.enroll("third", samples, allow_few=True)
    assert store.verify("third", FACES[2, 5])


@pytest.mark.parametrize(
    "sample", [np.full(64, np.nan), np.zeros(64), np.full(64, np.inf), np.ones(63), FACES[0], [], [["a"]]]
)
def test_a_bad_sample_is_an_error_and_never_an_accept(store, sample):
    with pytest.raises(BadSample, match="the sample holds"):
        store.verify("first", sample)


def test_failures_are_throttled_for_that_name_across_processes_and_ever_longer(path, store, monkeypatch):
    assert not any(store.verify("first", face) for face in FACES[2:7, 0])
    with Store(path) as other, pytest.raises(Throttled, match="5 verifications"):
        other.verify("first", FACES[0, 5])
    assert store.verify("second", FACES[1, 5])
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31)
    assert not store.verify("first", FACES[9, 0])
    with pytest.raises(Throttled, match="wait 60 s") as raised:
        store.verify("first", FACES[0, 5])
    assert pickle.loads(pickle.dumps(raised.value)).retry_after == 60
    monkeypatch.setattr(time, "time", lambda: now + 92)
    assert store.verify("first", FACES[0, 5])
    assert not store.verify("first", FACES[9, 0])


def test_the_file_shows_nothing_and_revoking_overwrites_the_record(path, store):
    store.verify("first", FACES[5, 0])
    content = path.read_bytes()
    (row,) = sql(path, "SELECT * FROM people WHERE tag IN (SELECT tag FROM failures)")
    for secret in (b"first", store.record("first")["salt"].tobytes(), store.system.scheme.centre.tobytes()[:16]):
        assert secret not in content
    pieces = [cell[start : start + 16] for cell in row for start in range(0, len(cell) - 16, 16)]
    assert np.mean([piece in content for piece in pieces]) > 0.9
    store.revoke("first")
    left = b"".join(file.read_bytes() for file in path.parent.glob("s.db*"))
    assert not any(piece in left for piece in pieces)
    assert store.names() == ["second"]
    with pytest.raises(UnknownName):
        store.verify("first", FACES[0, 5])


def test_setting_the_clock_back_earns_no_attempt_and_unlocking_does(store, monkeypatch):
    assert not any(store.verify("first", face) for face in FACES[2:7, 0])
    now = time.time()
    for shift in (-1, -86400, -86000, 0):
        monkeypatch.setattr(time, "time", lambda shift=shift: now + shift)
        with pytest.raises(Throttled):
            store.verify("first", FACES[0, 5])
    store.unlock("first")
    assert store.verify("first", FACES[0, 5])
    with pytest.raises(UnknownName):
        store.unlock("nobody")


def test_no_cell_shows_the_length_of_a_name(path, store):
    for name in ("x", "\U0001f600" * 256):
        store.enroll(name, FACES[2, :5])
    assert len(sql(path, "SELECT DISTINCT length(tag), length(name), length(record) FROM people")) == 1
    assert len(store.names()) == 4
    for name in ("x", "\U0001f600" * 256):
        assert [store.verify(name, FACES[person, 5]) for person in (2, 3)] == [True, False]
    for table in ("changes", "verifications"):
        assert len(sql(path, f"SELECT DISTINCT length(entry) FROM {table}")) == 1


def test_vectors_may_come_as_bytes_or_as_an_open_file(store):
    np.save(file := io.BytesIO(), FACES[0, 5])
    assert store.verify("first", file.getvalue())
    assert store.verify("first", io.BytesIO(file.getvalue()))
    with pytest.raises(BadSample, match="no array of numbers"):
        store.verify("first", file.getvalue()[:-9])


def test_a_lock_with_a_pin_needs_both_the_face_and_the_pin(tmp_path):
    with Store.create(tmp_path / "s.db", small_system(pin=QUICK_PIN)) as store:
        store.enroll("first", FACES[0, :5], pin="493817")
    with Store(tmp_path / "s.db") as store:
        tries = [(0, "493817"), (0, "493818"), (1, "493817"), (0, "1")]
        assert [store.verify("first", FACES[face, 5], pin=pin) for face, pin in tries] == [True, False, False, False]
        # A thief with the key and a photo finds nothing to test either factor on alone.
        record = store.record("first")
        lock = store.system.scheme
        assert record.keys() == {"template", "salt"}
        assert lock.distance(record, FACES[0].astype(float)).all()


def test_a_missing_short_or_unwanted_pin_is_an_error_and_no_attempt(tmp_path, store):
    with pytest.raises(BadPin, match="takes no PIN"):
        store.verify("first", FACES[0, 5], pin="493817")
    with Store.create(tmp_path / "pin.db", small_system(pin=QUICK_PIN), free_attempts=1) as guarded:
        for pin in (None, "", "123", 493817):
            with pytest.raises(BadPin):
                guarded.enroll("first", FACES[0, :5], pin=pin)
        guarded.enroll("first", FACES[0, :5], pin="493817")
        with pytest.raises(BadPin):
            guarded.verify("first", FACES[0, 5])
        assert guarded.verify("first", FACES[0, 5], pin="493817")
    with pytest.raises(FaceveilError, match="cannot protect"):
        small_system("unprotected", QUICK_PIN)


def test_what_is_no_sample_or_no_name_has_its_own_error(store, tmp_path):
    np.save(probe := tmp_path / "probe.npy", FACES[0, 5])
    with pytest.raises(BadSample, match="no array of numbers"):
        store.verify("first", b"\x93NUMPY\x01\x00\x10\x00{'descr': ((((  \n")
    with probe.open(encoding="utf-8") as text, pytest.raises(BadSample, match='open it with "rb"'):
        store.verify("first", text)
    with probe.open("rb") as file:
        assert store.verify("first", file)
        with pytest.raises(BadSample, match="empty, or already read"):
            store.verify("first", file)
    with pytest.raises(BadName, match="not int"):
        store.verify(7, probe)


def test_with_a_face_model_an_upload_must_be_a_photo(tmp_path):
    np.save(probe := tmp_path / "probe.npy", seeded("face").standard_normal(128))
    (saved := tmp_path / "door.jpg").write_bytes(probe.read_bytes())
    with Store.create(tmp_path / "s.db", load_preset("sface", "unprotected").system) as store:
        store.enroll("first", probe, allow_few=True)
        assert all(store.verify("first", sample) for sample in (probe, str(probe), np.load(probe)))
        for upload in (probe.read_bytes(), io.BytesIO(probe.read_bytes()), saved):
            with pytest.raises(BadSample, match="not a photo"):
                store.verify("first", upload)
