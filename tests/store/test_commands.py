import getpass
import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from faceveil import Store
from faceveil.cli import main
from faceveil.core.arrays import seeded
from store.stores import FACES, QUICK_PIN, small_system, sql
from support import faceveil, write_files, write_npz


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, vectors in {
        "five": FACES[0, :5],
        "own": FACES[0, 5],
        "other": FACES[1, 5],
        "nan": np.full(64, np.nan),
    }.items():
        np.save(name, vectors)
    np.save("pickle", np.array([{}]))
    Store.create("s.db", small_system()).close()
    assert main(["enroll", "s.db", "first", "five.npy"]) == 0
    return tmp_path


def test_the_exit_status_tells_accepted_from_rejected_from_error(folder, capsys):
    assert [main(["verify", "s.db", "first", f"{name}.npy"]) for name in ("own", "other")] == [0, 1]
    assert main(["list", "s.db"]) == main(["revoke", "s.db", "first"]) == 0
    assert main(["verify", "s.db", "first", "own.npy"]) == 2
    assert capsys.readouterr().out.splitlines()[-4:] == ["accepted", "rejected", "first", "revoked first"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify s.db first nan.npy", "nan.npy holds NaN"),
        ("verify s.db first pickle.npy", "pickles are never loaded"),
        ("verify s.db first gone.npy", "gone.npy"),
        ("verify s.db first s.db", "takes embeddings"),
        ("list gone.db", "no store at gone.db"),
        ("list own.npy", "is no store"),
        ("enroll s.db first five.npy", "--replace"),
        ("revoke s.db nobody", "not enrolled"),
        ("init s.db --from run", "exists already"),
        ("init new.db --from run", "run does not exist"),
        ("init new.db --scheme gan_rp", "no preset"),
        ("init new.db --fmr 1e-6", "calibrate with --from"),
        ("init new.db --scheme unprotected --pin", "cannot protect"),
        ("init new.db --from orl --features given", "does not suit"),
        ("init new.db --from orl --features pca", "find no face"),
        ("enroll s.db second", "either a NAME"),
        ("enroll s.db second five.npy --people .", "either a NAME"),
        ("unlock s.db nobody", "not enrolled"),
        ("init new.db --log-days 99999999999", "cannot be kept"),
        ("backup s.db own.npy", "exists already"),
        ("backup s.db gone/new.db", "does not exist"),
        ("restore new.db gone.db", "no backup at gone.db"),
        ("restore new.db own.npy", "is no store"),
        ("restore s.db s.db", "the backup itself"),
    ],
)
def test_an_error_is_one_line_with_status_2(folder, capsys, line, cause):
    assert main(line.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert not (folder / "new.db").exists()
    assert cause in message


@pytest.mark.parametrize(
    "line",
    ["--help", "list s.db", "log s.db", "verify s.db first own.npy", "verify gan.db first own.npy", "init new.db"],
)
def test_quick_commands_import_nothing_heavy(folder, line):
    with Store.create("gan.db", small_system("gan_rp")) as store:
        store.enroll("first", "five.npy")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "faceveil", *line.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "argparse" in imported
    assert not imported & {"torch", "pandas", "matplotlib", "sklearn"}


def test_a_folder_of_people_is_enrolled_past_bad_files_and_past_those_with_too_few(folder, capsys):
    for name, person, count in (("ann", 2, 5), ("bob", 3, 4), ("first", 0, 5), ("zoë", 5, 6)):
        (folder / "staff" / name).mkdir(parents=True)
        for number in range(count):
            np.save(f"staff/{name}/{number}", FACES[person, number])
    shutil.copy("nan.npy", "staff/ann")
    shutil.copy("staff/zoë/0.npy", "staff/zoë/copy.npy")
    write_files(folder / "staff", {".DS_Store": b"x", "ann/Thumbs.db": b"x", "notes.txt": b"x"})
    capsys.readouterr()

    assert main(["enroll", "s.db", "--people", "staff"]) == 2
    printed = capsys.readouterr()
    assert printed.out.splitlines() == ["enrolled ann", "enrolled zoë"]
    causes = ["notes.txt", "nan.npy holds NaN", "'bob' has 4", "enrolled already", "copy.npy repeats", "2 of 4 people"]
    assert all(cause in line for cause, line in zip(causes, printed.err.splitlines(), strict=True))
    assert main(["verify", "s.db", "first", "own.npy"]) == 0
    assert main(["enroll", "s.db", "--people", "staff", "--replace", "--allow-few"]) == 0
    assert main(["enroll", "s.db", "again", "staff/ann"]) == main(["verify", "s.db", "again", "staff/ann/0.npy"]) == 0


def test_unlock_rotate_key_and_a_damaged_row(folder, capsys):
    assert [main(["verify", "s.db", "first", "other.npy"]) for _ in range(6)] == [1] * 5 + [2]
    assert main(["unlock", "s.db", "first"]) == main(["rotate-key", "s.db"]) == 0
    assert main(["verify", "s.db", "first", "own.npy"]) == 0
    sql("s.db", "INSERT INTO people VALUES (x'00', x'00', x'00')")
    capsys.readouterr()
    assert main(["list", "s.db"]) == main(["revoke", "s.db", "--damaged"]) == main(["list", "s.db"]) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines() == ["first", "damaged rows revoked: 1", "first"]
    assert printed.err.count("damaged rows: 1") == 1


def test_a_damaged_row_that_still_shows_its_name_is_named_when_it_is_revoked(folder, capsys):
    sql("s.db", "UPDATE people SET tag = x'00'")
    assert main(["revoke", "s.db", "--damaged"]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == ["damaged rows revoked: 1", "revoked first"]


def test_a_pin_comes_from_standard_input_or_a_prompt_and_never_from_the_command_line(folder, monkeypatch):
    np.save("face", seeded("face").standard_normal(128))
    assert "2^20" in faceveil("init", "pin.db", "--pin").stdout
    faceveil("enroll", "pin.db", "ann", "face.npy", "--allow-few", input="493817\n")
    for typed, status in (("493817\r\n", 0), ("493818\n", 1), ("", 2)):
        faceveil("verify", "pin.db", "ann", "face.npy", input=typed, status=status)
    faceveil("verify", "pin.db", "ann", "face.npy", "--pin", "493817", input="493817\n", status=2)

    answers = iter(["493817", "715092", "715093"])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: next(answers))
    assert main(["verify", "pin.db", "ann", "face.npy"]) == 0
    assert main(["enroll", "pin.db", "bob", "face.npy", "--allow-few"]) == 2


@pytest.mark.parametrize("features", ["sface", "dlib"])
@pytest.mark.parametrize(("scheme", "cost"), [("lock", "on a GPU"), ("unprotected", "The trade")])
def test_a_preset_needs_no_data_and_says_what_to_expect(folder, capsys, features, scheme, cost):
    assert main(["init", "new.db", "--features", features, "--scheme", scheme]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"from (\d) samples?: +FNMR", printed) == ["1", "3", "5"] * 2
    assert all(words in printed for words in ("people of LFW", "people of ORL", cost))


@pytest.mark.parametrize("scheme", [pytest.param("lock", marks=pytest.mark.slow), "unprotected", "gan_rp"])
def test_a_store_is_calibrated_straight_from_embeddings_and_says_when_they_are_too_few(folder, capsys, scheme):
    write_npz(folder / "e.npz", people=30, each=7, noise=0.15, seed=1)
    assert main(["init", "new.db", "--from", "e.npz", "--scheme", scheme]) == 0
    assert "too few to prove an FMR of 0.1%" in capsys.readouterr().out
    assert main(["enroll", "new.db", "first", "five.npy"]) == 0
    assert [main(["verify", "new.db", "first", f"{name}.npy"]) for name in ("own", "other")] == [0, 1]


@pytest.mark.slow
def test_a_store_is_calibrated_on_a_run_with_that_runs_settings(folder):
    write_npz(folder / "e.npz", people=26, each=6, length=16)
    faceveil("run", "-p", "data", "e.npz", "-p", "shapes", 2, "-p", "repeats", 1, "-p", "gan_epochs", 3)
    assert main(["init", "new.db", "--from", "outputs/e", "--scheme", "gan_rp", "--allow-weak"]) == 0
    with Store("new.db") as store:
        assert (store.system.scheme.epochs, store.system.enroll_samples) == (3, 3)


@pytest.mark.parametrize("word", ["-h", "--help", "--he", "-hh"])
def test_asking_for_help_is_never_an_accept(folder, word):
    assert not faceveil("verify", "s.db", word, "other.npy", status=2).stdout
    assert "is not enrolled" in faceveil("verify", "s.db", "--", word, "other.npy", status=2).stderr
    assert "usage" in faceveil("verify", word).stdout


def test_piped_pins_go_to_people_by_name(folder, monkeypatch, capsys):
    Store.create("pin.db", small_system(pin=QUICK_PIN)).close()
    for person, name in enumerate(["ann", "bob", "Zoe\u0308"]):
        (folder / "staff" / name).mkdir(parents=True)
        np.save(f"staff/{name}/five", FACES[person, :5])
    for lines in ("715092\n380461\n", "ann\t715092\nann\t380461\n", "ann\t715092\r\n\nZoë\t380461\n"):
        assert main(["list", "pin.db"]) == 0
        assert "ann" not in capsys.readouterr().out
        monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
        assert main(["enroll", "pin.db", "--people", "staff"]) == 2
    assert "not enrolled: 'bob'" in capsys.readouterr().err
    with Store("pin.db") as store:
        assert store.names() == ["Zoë", "ann"]
        assert store.verify("ann", FACES[0, 5], pin="715092")
        assert store.verify("Zoë", FACES[2, 5], pin="380461")


def test_a_closed_standard_input_is_a_missing_pin(folder, monkeypatch, capsys):
    Store.create("pin.db", small_system(pin=QUICK_PIN)).close()
    (closed := io.StringIO()).close()
    for stdin in (None, closed):
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main(["verify", "pin.db", "ann", "own.npy"]) == 2
        (message,) = capsys.readouterr().err.splitlines()
        assert "PIN" in message


@pytest.mark.parametrize("options", [[], ["--fmr", "0.01"]])
def test_a_preset_says_what_it_does_not_prove_and_that_its_own_fmr_applies(folder, capsys, options):
    assert main(["init", "new.db", *options]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert re.findall(r"of (\w+) \([\w ]+\) are too few to prove an FMR of 0.1%", printed) == ["ORL"]
    assert "below 0.37%" in printed
    assert ("FMR of 0.1% applies, not 1%" in printed) == bool(options)
