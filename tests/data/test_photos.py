import io
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

from faceveil import FaceveilError
from faceveil.data import files, fingerprint
from faceveil.data.account import describe_samples, sample_table
from faceveil.data.images import decode
from faceveil.data.subjects import subjects_of
from faceveil.features.choose import describe_features
from faceveil.workbook.params import validated
from support import encoded, load, test_data, write_files


@pytest.fixture
def photos(orl):
    return {
        f"{name}/{i}.png": encoded(orl.values[10 * person + i]) for person, name in enumerate("ab") for i in range(3)
    }


def skipped(samples):
    return {
        source: reason
        for source, reason in zip(samples.listing["source"], samples.listing["reason"], strict=True)
        if reason
    }


def test_the_embedded_orl_differs_from_the_canonical_as_documented(orl):
    differences = np.abs(load(test_data("orl")).values.astype(int) - orl.values)
    assert (orl.values.shape, np.count_nonzero(differences), differences.max()) == ((400, 112, 92), 342, 3)


@pytest.mark.parametrize("wrapper", ["", "faces/"])
@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_folders_and_archives_give_the_same_samples(tmp_path, photos, orl, wrapper, archive):
    folder = write_files(tmp_path / "in", {wrapper + name: content for name, content in photos.items()})
    samples = load(shutil.make_archive(tmp_path / "packed", archive, folder) if archive else folder)
    assert samples.used["subject"].tolist() == list("aaabbb")
    assert np.array_equal(samples.values, orl.values[[0, 1, 2, 10, 11, 12]])


@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        ("ann_01.jpg ann_02.jpg bo_01.jpg", "ann ann bo"),
        ("subject01.happy subject01.sad subject02.sad", "subject01 subject01 subject02"),
        ("Ann_Lee_0001.jpg Ann_Lee_0002.jpg Ann_Wu_0001.jpg", "Ann_Lee Ann_Lee Ann_Wu"),
        ("person_7_1.png person_7_2.png person_8_1.png", "person_7 person_7 person_8"),
        ("007_1.png 007_2.png 7_1.png", "007 007 7"),
    ],
)
def test_a_flat_folder_is_grouped_by_name(names, subjects):
    assert subjects_of(names.split(), None) == subjects.split()


def test_a_pattern_names_the_person():
    assert subjects_of(["day1/x-ann.png", "day2/y-ann.png", "logo.png"], r"-(\w+)\.") == ["ann", "ann", ""]


@pytest.mark.parametrize(
    "paths",
    [
        "IMG_1.jpg IMG_2.jpg IMG_3.jpg",
        "a_sad_1.png a_sad_2.png a_glad_1.png b_sad_1.png b_glad_1.png",
        "a/1.png b/1.png b/old/2.png",
    ],
)
def test_an_unclear_layout_is_refused(paths):
    with pytest.raises(FaceveilError, match="subject_pattern"):
        subjects_of(paths.split(), None)


@pytest.mark.parametrize("kind", ["PPM", "PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "HEIF"])
def test_formats_are_recognised_by_content(tmp_path, photos, orl, kind):
    content = encoded(orl.values[3], kind, quality=None if kind == "TIFF" else 95)
    samples = load(write_files(tmp_path, photos | {"a/x.TXT": content, "b/y": encoded(orl.values[13], kind)}))
    assert len(samples.values) == 8
    assert np.abs(samples.values[3].astype(int) - orl.values[3]).mean() < 2


@pytest.mark.parametrize("mode", ["L", "I;16", "P", "RGB", "RGBA", "CMYK"])
def test_every_mode_gives_the_same_face(orl, mode):
    face = orl.values[0]
    image = Image.fromarray(face.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(face).convert(mode)
    assert np.array_equal(decode("x", encoded(image, "TIFF")).convert("L"), face)


def test_a_phone_photo_is_turned_upright(orl):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(decode("x", encoded(np.rot90(orl.values[0]), exif=exif)).convert("L"), orl.values[0])


def test_mixed_sizes_are_brought_to_one_and_that_is_said(tmp_path, photos, orl):
    large = encoded(Image.fromarray(orl.values[3]).resize((276, 336)))
    samples = load(write_files(tmp_path, photos | {"a/large.png": large}))
    assert np.abs(samples.values[3].astype(int) - orl.values[3]).mean() < 2
    assert "1 images were brought to one size" in describe_features(samples, validated({"features": "pca"}))


def test_clutter_is_never_a_sample_or_a_person(tmp_path, photos, orl):
    hidden = [".DS_Store", "__MACOSX/a/1.png", "a/._1.png", "a/Thumbs.db", "a/.ipynb_checkpoints/1-checkpoint.png"]
    clutter = {name: encoded(orl.values[100 + i]) for i, name in enumerate(hidden)} | {
        "README": b"hi",
        "logs/x.log": b"done",
    }
    samples = load(write_files(tmp_path, photos | clutter))
    assert samples.used["subject"].tolist() == list("aaabbb")
    assert skipped(samples).keys() == clutter.keys()
    assert "Failures to acquire: 0 " in describe_samples(samples, np.ones(2, bool))


def test_damaged_and_repeated_photos_are_skipped_and_listed(tmp_path, photos, orl):
    extra = {"a/cut.png": photos["a/0.png"][:999], "a/empty.jpg": b"", "b/again.bmp": encoded(orl.values[10], "BMP")}
    samples = load(write_files(tmp_path, photos | extra))
    assert skipped(samples) == {
        "a/cut.png": "unreadable image",
        "a/empty.jpg": "unreadable image",
        "b/again.bmp": "duplicate",
    }
    assert "Failures to acquire: 2 " in describe_samples(samples, np.ones(2, bool))
    assert sample_table(samples, np.ones(2, bool), []).status.value_counts().to_dict() == {"used": 6, "skipped": 3}


def test_any_name_works(tmp_path, orl):
    names = ["007", "7", "NA", "<b>x", "=1+1", "Zoë {a} b", "李雷"]
    samples = load(write_files(tmp_path, {f"{name}/1.png": encoded(orl.values[i]) for i, name in enumerate(names)}))
    assert sorted(samples.used["subject"]) == sorted(names)


def test_the_fingerprint_follows_the_content(tmp_path, photos):
    before = fingerprint(str(write_files(tmp_path, photos)))
    assert fingerprint(str(write_files(tmp_path, {"a/0.png": photos["a/0.png"]}))) == before
    assert fingerprint(str(write_files(tmp_path, {"a/0.png": photos["b/0.png"]}))) != before


def test_an_empty_or_missing_source_is_refused(tmp_path):
    with pytest.raises(FaceveilError, match="holds no images"):
        load(tmp_path)
    with pytest.raises(FaceveilError, match="does not exist"):
        load(tmp_path / "nowhere")


def test_a_huge_picture_is_refused_from_its_header(tmp_path, photos):
    with pytest.raises(FaceveilError, match=r"huge\.pgm is past the limit"):
        load(write_files(tmp_path, photos | {"a/huge.pgm": b"P5 13000 13000 255\n"}))


def test_a_huge_member_is_refused(tmp_path, photos, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(FaceveilError, match="past the limit"):
        load(shutil.make_archive(tmp_path / "packed", "zip", write_files(tmp_path / "in", photos)))


@pytest.mark.parametrize("name", ["../out.png", "/out.png", "a/../../out.png", "..\\out.png"])
def test_a_path_that_leaves_its_archive_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), b"")
    with tarfile.open(tmp_path / "x.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    for path in tmp_path.glob("x.*"):
        with pytest.raises(FaceveilError, match="leaves the archive"):
            load(path)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_cut_archive_is_refused(tmp_path, photos, kind):
    path = tmp_path / shutil.make_archive(tmp_path / "packed", kind, write_files(tmp_path / "in", photos))
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(FaceveilError, match="cannot be read as an archive"):
        load(path)
