import csv
import io
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faceveil import FaceveilError, Store
from faceveil.cli import main
from faceveil.store import BrokenLog
from store.stores import FACES, small_system, sql


def printed_rows(capsys):
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def wait_days(monkeypatch, days):
    later = time.time() + days * 86_400
    monkeypatch.setattr(time, "time", lambda: later)


def test_every_change_and_every_verification_is_logged_in_order(tmp_path, capsys):
    start = datetime.now(UTC)
    with Store.create(path := tmp_path / "s.db", small_system(), free_attempts=2) as store:
        store.enroll("ann", FACES[0, :5])
        for name, sample in [*(("ann", FACES[person, 5]) for person in (0, 1, 1, 0)), ("ann", []), ("?", FACES[0, 5])]:
            with suppress(FaceveilError):
                store.verify(name, sample)
        store.unlock("ann")
        store.enroll("ann", FACES[0, :5], replace=True)
        store.rotate_key()
        store.revoke("ann")
        with suppress(FaceveilError):
            store.verify("ann", FACES[0, 5])
        events = store.events()
        assert store.events(" ann") == [event for event in events if event.name == "ann"]
    assert [event[1:] for event in events] == [
        ("created", "", ""),
        ("enrolled", "ann", ""),
        ("verification", "ann", "accepted"),
        ("verification", "ann", "rejected"),
        ("verification", "ann", "rejected"),
        ("verification", "ann", "had to wait"),
        ("verification", "ann", "bad sample"),
        ("verification", "", "not enrolled"),
        ("unlocked", "ann", ""),
        ("replaced", "ann", ""),
        ("key rotated", "", ""),
        ("revoked", "ann", ""),
        ("verification", "ann", "not enrolled"),
    ]
    times = [start, *(event.time for event in events), datetime.now(UTC)]
    assert times == sorted(times)
    assert main(["log", str(path)]) == 0
    assert printed_rows(capsys) == [
        event._asdict() | {"time": event.time.isoformat(timespec="seconds")} for event in events
    ]


def test_the_file_gives_no_name_and_a_spreadsheet_runs_none(path, store, capsys):
    name = '=HYPERLINK("a,b")'
    store.enroll(name, FACES[2, :5])
    store.verify(name, FACES[2, 5])
    assert not any(word in path.read_bytes() for word in (b"HYPERLINK", b"first", b"accepted", b"enrolled"))
    assert main(["log", str(path), name]) == 0
    assert [row["name"] for row in printed_rows(capsys)] == [f"'{name}"] * 2
    assert main(["list", str(path), "--dates"]) == 0
    assert printed_rows(capsys)[0]["name"] == f"'{name}"


@pytest.mark.parametrize(("table", "numbers"), [("changes", (1, 2, 3)), ("verifications", (4, 5, 6))])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM {table} WHERE number = {number}",
        "UPDATE {table} SET entry = zeroblob(length(entry)) WHERE number = {number}",
        "UPDATE {table} SET number = 0 WHERE number = {number}",
        "UPDATE {table} SET entry = (SELECT entry FROM {table} WHERE number != {number}) WHERE number = {number}",
    ],
)
def test_an_entry_that_is_altered_or_removed_is_noticed_for_good(path, store, table, numbers, position, statement):
    for person in (0, 1, 0):
        store.verify("first", FACES[person, 5])
    sql(path, statement.format(table=table, number=numbers[position]))
    for _ in range(2):
        with pytest.raises(BrokenLog, match="altered or removed") as raised:
            store.events("second")
        assert "gap" in [event.event for event in raised.value.events]
        assert store.verify("second", FACES[1, 5])
        store.rotate_key()


def test_an_entry_from_a_copy_does_not_pass_for_the_stores_own(path, store, tmp_path, capsys):
    old_file = path.read_bytes()
    store.verify("first", FACES[1, 5])
    ((rejected,),) = sql(path, "SELECT entry FROM verifications")
    path.write_bytes(old_file)
    with Store(path) as again:
        assert all(again.verify("first", FACES[0, 5]) for _ in range(2))
    sql(path, "UPDATE verifications SET entry = ? WHERE number = 4", rejected)
    assert main(["log", str(path)]) == 2
    assert [row["event"] for row in printed_rows(capsys)][-3:] == ["verification", "gap", "verification"]


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM state", "UPDATE state SET log = x''", "DROP TABLE verifications", "PRAGMA user_version = 2"],
)
def test_a_log_that_was_wiped_is_noticed(path, store, statement):
    sql(path, statement)
    with pytest.raises(FaceveilError, match="damaged"):
        store.events()


def test_verifications_are_forgotten_after_90_days_and_changes_are_not(path, store, monkeypatch):
    store.verify("first", FACES[0, 5])
    ((cell,),) = sql(path, "SELECT entry FROM verifications")
    wait_days(monkeypatch, 89)
    store.verify("second", FACES[1, 5])
    assert [event.name for event in store.events()] == ["", "first", "second", "first", "second"]
    wait_days(monkeypatch, 2)
    assert [event.name for event in store.events()] == ["", "first", "second", "second"]
    store.unlock("first")
    assert cell not in path.read_bytes()
    assert len(store.events()) == 5


def test_the_operator_sets_how_long_verifications_are_kept(tmp_path, monkeypatch):
    path = tmp_path / "s.db"
    assert main(["init", str(path), "--log-days", "400"]) == 0
    with Store(path) as store:
        with suppress(FaceveilError):
            store.verify("nobody", np.zeros(128))
        wait_days(monkeypatch, 399)
        assert [event.event for event in store.events()] == ["created", "verification"]
        assert main(["log", str(path), "--keep-days", "7"]) == 0
        assert [(event.event, event.outcome) for event in store.events()][1:] == [("retention set", "7 days")]
    assert sql(path, "SELECT * FROM verifications") == []


def test_the_list_can_show_when_each_record_was_made_and_last_used(path, store, monkeypatch, capsys):
    wait_days(monkeypatch, 5)
    assert [store.verify(name, FACES[0, 5]) for name in ("first", "second")] == [True, False]
    assert main(["list", str(path), "--dates"]) == 0
    first, second = printed_rows(capsys)
    unused = datetime.fromisoformat(first["last_used"]) - datetime.fromisoformat(first["made"])
    assert abs(unused - timedelta(days=5)) < timedelta(minutes=1)
    assert (second["name"], second["last_used"]) == ("second", "")


def test_a_name_that_the_log_has_never_seen_gets_a_message_and_a_revoked_one_its_events(path, store, capsys):
    assert main(["log", str(path), "frist"]) == 2
    printed = capsys.readouterr()
    (message,) = printed.err.splitlines()
    assert "has no event for 'frist'" in message
    assert not printed.out
    assert store.events("frist") == []

    store.revoke("first")
    assert main(["log", str(path), "first"]) == 0
    assert [row["event"] for row in printed_rows(capsys)] == ["enrolled", "revoked"]
