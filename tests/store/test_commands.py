import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from faceveil import Store
from faceveil.cli import main
from store.stores import FACES, small_system
from support import encoded, faceveil, needs_dlib, test_data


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
        ("init new.db --from run", "no results of 02"),
    ],
)
def test_an_error_is_one_line_with_status_2(folder, capsys, line, cause):
    assert main(line.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


@pytest.mark.parametrize("line", ["--help", "list s.db", "verify s.db first own.npy", "verify gan.db first own.npy"])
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


@needs_dlib
def test_calibrated_on_30_people_a_store_serves_20_others_from_photos(tmp_path, monkeypatch, capsys, orl):
    people = [sorted(folder.iterdir()) for folder in sorted(test_data("lfw-photos").glob("p*"))]
    monkeypatch.chdir(tmp_path)
    for photos in people[:30]:
        shutil.copytree(photos[0].parent, tmp_path / "faces" / photos[0].parent.name)
    faceveil("run", "-p", "data", "faces", "-p", "features", "dlib", "-p", "shapes", 2, "-p", "repeats", 1)
    printed = faceveil("init", "s.db", "--from", "outputs/faces", "--attempts", 100).stdout
    shutil.rmtree("outputs")
    expected = {rate: re.search(rf" {rate} .*\((.*)% to (.*)%\)", printed).groups() for rate in ("FNMR", "FMR")}

    def status(*arguments):
        return main(list(map(str, arguments)))

    genuine, impostor = [], []
    for number, photos in enumerate(people[30:]):
        if status("enroll", "s.db", number, *photos[:5]):  # a photo was refused, so leave that one out
            refused = capsys.readouterr().err
            photos = [photo for photo in photos if str(photo) not in refused]
            assert status("enroll", "s.db", number, *photos[:5]) == 0
        genuine += [status("verify", "s.db", number, photo) for photo in photos[5:]]
        impostor += [
            status("verify", "s.db", number, other[number % 10])
            for other in people[30:]
            if other[0].parent != photos[0].parent
        ]
    rates = {
        "FNMR": genuine.count(1) / (len(genuine) - genuine.count(2)),
        "FMR": impostor.count(0) / (len(impostor) - impostor.count(2)),
    }
    assert (genuine + impostor).count(2) < 0.05 * len(genuine + impostor)
    for rate, (low, high) in expected.items():
        assert float(low) <= 100 * rates[rate] <= float(high)

    for picture, cause in ((np.hstack(orl.values[[0, 50]]), "unclear which is meant"), (orl.values[0] * 0, "no face")):
        (tmp_path / "x.png").write_bytes(encoded(np.pad(picture, 20)))
        assert cause in faceveil("verify", "s.db", 0, "x.png", status=2).stderr
