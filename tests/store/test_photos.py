"""From photos to a verification, with the real face models."""

import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from faceveil import FaceveilError, Store
from faceveil.cli import main
from faceveil.store import BadSample, NoFace, UnclearFace
from faceveil.store.preset import load_preset
from faceveil.store.reading import read_sample
from support import BIN, ROOT, encoded, needs_dlib, needs_sface, test_data, write_files


@pytest.fixture
def office(tmp_path, orl):
    with Store.create(tmp_path / "office.db", load_preset().system) as store:
        store.enroll("first", map(Image.fromarray, orl.values[:5]))
        yield store


@needs_sface
def test_a_photo_may_be_a_path_bytes_an_open_file_a_picture_or_a_frame(office, orl, tmp_path):
    for row, expected in ((7, True), (17, False)):
        content = encoded(orl.values[row])
        (path := tmp_path / "photo").write_bytes(content)
        frames = [np.dstack([orl.values[row]] * colours)[..., ::-1] for colours in (1, 3, 4)]
        for photo in (path, content, io.BytesIO(content), Image.open(io.BytesIO(content)), orl.values[row], *frames):
            assert office.verify("first", photo) == expected
            office.unlock("first")


@needs_sface
def test_frames_are_rgb_and_enroll_as_a_list_or_as_one_array(office, orl):
    from matplotlib.cbook import get_sample_data

    photo = Image.open(get_sample_data("grace_hopper.jpg"))
    as_photo, as_rgb, as_bgr = (
        read_sample(office.system, sample).inputs for sample in (photo, np.array(photo), np.array(photo)[..., ::-1])
    )
    assert np.array_equal(as_rgb, as_photo)
    assert not np.allclose(as_bgr, as_photo)

    frames = orl.values[10:15, :, :, None].repeat(3, axis=3)
    for name, samples in {"array": frames, "list": list(frames), "grey": orl.values[10:15]}.items():
        office.enroll(name, samples)
        assert office.verify(name, orl.values[17])
    with pytest.raises(BadSample, match="a photo as uint8"):
        office.verify("first", frames[0] / 255)


@needs_sface
def test_each_kind_of_bad_photo_has_its_error_and_is_skipped_only_in_a_folder(office, orl, tmp_path):
    faces = orl.values[10:15]
    bad = {
        "blank.png": (encoded(faces[0] * 0), NoFace),
        "cut.png": (encoded(faces[0])[:500], BadSample),
        "two.png": (encoded(np.pad(np.hstack(orl.values[[0, 50]]), 20)), UnclearFace),
    }
    for content, error in bad.values():
        with pytest.raises(error):
            office.verify("first", content)
        with pytest.raises(error, match="sample 6"):
            office.enroll("second", [*map(encoded, faces), content])

    files = {f"{number}.png": encoded(face) for number, face in enumerate(faces)}
    files |= {name: content for name, (content, _) in bad.items()} | {"saved.jpg": encoded(faces[0], "JPEG")}
    skipped = office.enroll("second", write_files(tmp_path / "second", files))
    assert all(name in line for name, line in zip([*bad, "saved.jpg repeats"], skipped, strict=True))
    assert office.verify("second", encoded(orl.values[17]))


@needs_sface
def test_a_store_follows_its_own_recogniser_and_refuses_any_other(tmp_path, monkeypatch, orl):
    from faceveil.features.models import face_model
    from faceveil.features.opencv import SFACE, YUNET

    (models := tmp_path / "models").mkdir()
    shutil.copyfile(YUNET.fetch(), models / YUNET.name)
    own = shutil.copyfile(SFACE.fetch(), tmp_path / "own.onnx")
    system = replace(load_preset().system, features=str(own), model_identity=face_model(str(own)).identity)
    with Store.create(tmp_path / "s.db", system) as store:
        store.enroll("first", map(encoded, orl.values[:5]))
        monkeypatch.setenv("FACEVEIL_MODELS", str(models))
        moved = own.rename(models / own.name)
        assert store.verify("first", encoded(orl.values[7]))
        moved.write_bytes(moved.read_bytes() + b"\0")
        with pytest.raises(FaceveilError, match="not the model that this store was made with"):
            store.verify("first", encoded(orl.values[7]))


@pytest.mark.parametrize("features", [pytest.param("sface", marks=needs_sface), pytest.param("dlib", marks=needs_dlib)])
def test_a_preset_was_made_with_the_model_that_is_installed(features, orl):
    assert read_sample(load_preset(features).system, encoded(orl.values[0])).inputs.shape == (1, 128)


def real_rates(store, people):
    """Return the shares that real locks accept of each person's later photos, and of one photo each of three others."""
    probes = []
    for folder in people:
        photos = sorted(folder.iterdir())
        vectors = []
        for photo in photos:
            try:
                vectors.append(read_sample(store.system, photo).inputs[0])
            except BadSample:
                continue
        store.enroll(folder.name, np.array(vectors[:5]))
        probes.append(vectors[5:])
    assert sum(map(len, probes)) > 4.5 * len(people)
    genuine = []
    impostor = []
    for number, folder in enumerate(people):
        genuine += [store.verify(folder.name, probe) for probe in probes[number]]
        impostor += [store.verify(folder.name, probes[number - step][0]) for step in (1, 2, 3)]
    return np.mean(genuine), np.mean(impostor)


@needs_sface
@pytest.mark.slow
def test_real_locks_of_the_default_preset_serve_an_office(tmp_path):
    assert main(["init", str(tmp_path / "s.db"), "--attempts", "100"]) == 0
    with Store(tmp_path / "s.db") as store:
        accepted, fmr = real_rates(store, sorted(test_data("lfw-photos").glob("p*")))
    assert accepted >= 0.91  # 94% on average, and each run has fresh salts
    assert fmr <= 1 / 150


@needs_dlib
@pytest.mark.slow
def test_calibrated_on_the_photos_of_30_people_a_store_serves_20_others(tmp_path, capsys):
    people = sorted(test_data("lfw-photos").glob("p*"))
    for folder in people[:30]:
        shutil.copytree(folder, tmp_path / "faces" / folder.name)
    options = ["--from", str(tmp_path / "faces"), "--features", "dlib", "--attempts", "100"]
    assert main(["init", str(tmp_path / "s.db"), *options]) == 0
    printed = capsys.readouterr().out
    assert "too few to prove" in printed
    low, high = map(float, re.search(r"FNMR \S+ \((\S+)% to (\S+)%\)", printed).groups())
    with Store(tmp_path / "s.db") as store:
        accepted, fmr = real_rates(store, people[30:])
    assert low <= 100 * (1 - accepted) <= high
    assert accepted >= 0.85
    assert fmr == 0


@pytest.mark.slow
@pytest.mark.parametrize("features", [None, "pca"])
def test_every_cell_of_the_walk_through_runs_twice(tmp_path, features):
    notebook = json.loads((ROOT / "notebooks/08_enroll_verify.ipynb").read_text())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and not (features and "from_people" in str(cell["source"])):
            cell["source"] = [*cell["source"], "\n", *cell["source"]]
    (tmp_path / "twice.ipynb").write_text(json.dumps(notebook))
    line = [BIN / "papermill", "twice.ipynb", "out.ipynb", *(["-p", "features", features] if features else [])]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)

    cells = json.loads((tmp_path / "out.ipynb").read_text())["cells"]
    printed = "".join("".join(output.get("text", "")) for cell in cells for output in cell.get("outputs", []))
    for words in (
        "100% of the 65,536",
        "running: wait",
        "is not the key of",
        "restoring: []",
        "stolen record: 0",
    ):
        assert words in printed
    assert re.findall(r"(?:PIN|alone): +(\w+)", printed) == ["True", "False", "False"] * 2
    assert len(re.findall(r"the owner, after renewing: .*True", printed)) == 2
    assert re.findall(r"the stranger, after renewing: (\w+)", printed) == ["False"] * 2
    assert not [path for path in tmp_path.rglob("*") if "key" in path.name or path.suffix == ".db"]
