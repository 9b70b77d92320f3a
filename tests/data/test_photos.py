import gzip
import io
import os
import shutil
import struct
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, ImageOps

from faceveil import FaceveilError
from faceveil.data import files, fingerprint, load_samples
from faceveil.data.account import describe_grouping, describe_samples, grouping, sample_table
from faceveil.data.images import decode
from support import encoded, test_data, write_files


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
    differences = np.abs(load_samples(test_data("orl")).values.astype(int) - orl.values)
    assert orl.is_embedded_orl
    assert not orl.without(orl.people == 0, "left out").is_embedded_orl
    assert (orl.values.shape, np.count_nonzero(differences), differences.max()) == ((400, 112, 92), 342, 3)


@pytest.mark.parametrize("wrapper", ["", "faces/"])
@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_folders_and_archives_give_the_same_samples(tmp_path, photos, orl, wrapper, archive):
    folder = write_files(tmp_path / "in", {wrapper + name: content for name, content in photos.items()})
    samples = load_samples(shutil.make_archive(tmp_path / "packed", archive, folder) if archive else folder)
    assert samples.used["subject"].tolist() == list("aaabbb")
    assert np.array_equal(samples.values, orl.values[[0, 1, 2, 10, 11, 12]])


@pytest.mark.parametrize("kind", ["PPM", "PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_formats_are_recognised_by_content(tmp_path, photos, orl, kind):
    content = encoded(orl.values[3], kind, quality=None if kind == "TIFF" else 95)
    samples = load_samples(write_files(tmp_path, photos | {"a/x.TXT": content, "b/y": encoded(orl.values[13], kind)}))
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
    samples = load_samples(write_files(tmp_path, photos | {"a/large.png": large}))
    assert np.abs(samples.values[3].astype(int) - orl.values[3]).mean() < 2
    assert samples.files[samples.used["resized"]].tolist() == ["a/large.png"]


def test_clutter_is_never_a_sample_or_a_person(tmp_path, photos, orl):
    hidden = [".DS_Store", "__MACOSX/a/1.png", "a/._1.png", "a/Thumbs.db", "a/.ipynb_checkpoints/1-checkpoint.png"]
    clutter = {name: encoded(orl.values[100 + i]) for i, name in enumerate(hidden)} | {
        "README": b"hi",
        "logs/x.log": b"done",
    }
    samples = load_samples(write_files(tmp_path, photos | clutter))
    assert samples.used["subject"].tolist() == list("aaabbb")
    assert skipped(samples).keys() == clutter.keys()
    assert "Failures to acquire: 0 " in describe_samples(samples, np.ones(2, bool))


def test_damaged_and_repeated_photos_are_skipped_and_listed(tmp_path, photos, orl):
    extra = {"a/cut.png": photos["a/0.png"][:999], "a/empty.jpg": b"", "b/again.bmp": encoded(orl.values[10], "BMP")}
    samples = load_samples(write_files(tmp_path, photos | extra))
    assert skipped(samples) == {
        "a/cut.png": "unreadable image",
        "a/empty.jpg": "unreadable image",
        "b/again.bmp": "duplicate",
    }
    assert "Failures to acquire: 2 " in describe_samples(samples, np.ones(2, bool))
    assert sample_table(samples, np.ones(2, bool), []).status.value_counts().to_dict() == {"used": 6, "skipped": 3}


def test_any_name_works(tmp_path, orl):
    names = ["007", "7", "NA", "<b>x", "=1+1", "Zoë {a} b", "李雷"]
    samples = load_samples(
        write_files(tmp_path, {f"{name}/1.png": encoded(orl.values[i]) for i, name in enumerate(names)})
    )
    assert sorted(samples.used["subject"]) == sorted(names)


def test_the_fingerprint_follows_the_content(tmp_path, photos):
    before = fingerprint(str(write_files(tmp_path, photos)))
    assert fingerprint(str(write_files(tmp_path, {"a/0.png": photos["a/0.png"]}))) == before
    assert fingerprint(str(write_files(tmp_path, {"a/0.png": photos["b/0.png"]}))) != before


def test_an_empty_or_missing_source_is_refused(tmp_path):
    with pytest.raises(FaceveilError, match="holds no images"):
        load_samples(tmp_path)
    with pytest.raises(FaceveilError, match="does not exist"):
        load_samples(tmp_path / "nowhere")


def test_a_huge_picture_is_refused_from_its_header(tmp_path, photos):
    with pytest.raises(FaceveilError, match=r"huge\.pgm is past the limit"):
        load_samples(write_files(tmp_path, photos | {"a/huge.pgm": b"P5 13000 13000 255\n"}))


def test_a_huge_member_is_refused(tmp_path, photos, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(FaceveilError, match="past the limit"):
        load_samples(shutil.make_archive(tmp_path / "packed", "zip", write_files(tmp_path / "in", photos)))


@pytest.mark.parametrize("name", ["../out.png", "/out.png", "a/../../out.png", "..\\out.png"])
def test_a_path_that_leaves_its_archive_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), b"")
    with tarfile.open(tmp_path / "x.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    for path in tmp_path.glob("x.*"):
        with pytest.raises(FaceveilError, match="leaves the archive"):
            load_samples(path)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_cut_archive_is_refused(tmp_path, photos, kind):
    path = tmp_path / shutil.make_archive(tmp_path / "packed", kind, write_files(tmp_path / "in", photos))
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(FaceveilError, match="cannot be read as an archive"):
        load_samples(path)


@pytest.mark.parametrize("kind", ["zip", "gztar", "bztar", "xztar"])
def test_a_flipped_bit_in_an_archive_never_changes_a_photo_unnoticed(tmp_path, orl, kind):
    pictures = {f"{row // 3}/{row}.pgm": encoded(orl.values[row], "PPM") for row in range(6)}
    path = tmp_path / shutil.make_archive(tmp_path / "packed", kind, write_files(tmp_path / "in", pictures))
    whole, clean = path.read_bytes(), load_samples(path).values
    for place in np.linspace(0.1, 0.9, 20):
        damaged = bytearray(whole)
        damaged[int(place * len(whole))] ^= 1
        path.write_bytes(damaged)
        with suppress(FaceveilError):
            assert np.array_equal(load_samples(path).values, clean)
    path.write_bytes(whole[:-4])
    with pytest.raises(FaceveilError, match="it is damaged"):
        load_samples(path)


@pytest.mark.parametrize("name", ["photos.zip", "embeddings.npz"])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_a_damaged_zip_is_refused_whatever_its_compression(tmp_path, name, method):
    path = tmp_path / name
    with zipfile.ZipFile(path, "w", method) as archive:
        for member in ("embeddings.npy", "subjects.npy"):
            archive.writestr(member, bytes(range(256)) * 20)
    whole, start = path.read_bytes(), 30 + len("embeddings.npy")
    path.write_bytes(whole[:start] + b"\xff" * 20 + whole[start + 20 :])
    with pytest.raises(FaceveilError, match=f"{name} cannot be read") as refusal:
        load_samples(path)
    assert name != "photos.zip" or "at 'embeddings.npy'" in str(refusal.value)


@pytest.mark.parametrize(
    "deepen",
    [
        lambda face: face.astype(np.uint16) * 4,
        lambda face: face.astype(np.uint16) * 16,
        lambda face: face.astype(np.int32),
        lambda face: face / np.float32(255),
        lambda face: face.astype(np.float32),
    ],
    ids=["10-bit", "12-bit", "int32", "float to 1", "float to 255"],
)
def test_deep_grey_gives_the_same_face(orl, deepen):
    face = orl.values[0]
    assert np.abs(decode("x", encoded(deepen(face), "TIFF")).convert("L") - face.astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("tag", "tail"),
    [((0x11A, 2, 3, b"72\0\0"), b""), ((0x9204, 10, 1, struct.pack("<I", 38)), struct.pack("<ii", -1, 0))],
    ids=["text for a number", "negative over zero"],
)
def test_a_photo_with_an_odd_exif_tag_is_still_turned_upright(orl, tag, tail):
    tags = b"".join(struct.pack("<HHI4s", *entry) for entry in ((0x112, 3, 1, b"\6\0\0\0"), tag))
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + bytes(4) + tail
    image = decode("x", encoded(np.rot90(orl.values[0]), "JPEG", quality=95, exif=exif))
    assert np.abs(image.convert("L") - orl.values[0].astype(int)).mean() < 2


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_as_pillow_does_it(orl, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(orl.values[0], kind, exif=exif)
    assert np.array_equal(decode("x", content), ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


def test_a_large_jpeg_is_decoded_reduced_but_never_below_the_side_asked_for():
    content = encoded(Image.new("RGB", (1600, 1200)), "JPEG")
    assert [decode("x", content, side).width for side in (None, 801, 800, 300)] == [1600, 1600, 800, 400]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP", "AVIF"])
def test_no_damage_to_a_photo_raises_anything_but_our_error(orl, kind):
    whole, rng, refused = np.frombuffer(encoded(orl.values[0], kind), np.uint8), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = whole.copy()
        damaged[rng.integers(0, 200, 2)] = rng.integers(0, 256, 2)
        try:
            assert decode("x", damaged.tobytes(), 100).mode == "RGB"
        except FaceveilError:
            refused += 1
    assert refused


def test_what_should_have_been_a_photo_counts_as_a_failure(tmp_path, photos):
    write_files(tmp_path, photos | {"raw/1.CR2": b"II*", "a/strip.png": encoded(Image.new("L", (2400, 1), 99))})
    (tmp_path / "c").mkdir()
    for link in ("c/1.png", "c/2.png", "d"):
        (tmp_path / link).symlink_to(tmp_path / "unmounted")
    samples = load_samples(tmp_path)
    text = describe_samples(samples, np.ones(2, bool))
    assert "Failures to acquire: 4 " in text
    assert "too few samples: 3 people (60.00%)" in text
    assert "No usable sample: 'c', 'd', 'raw'." in describe_grouping(samples)


def test_links_in_a_tar_are_followed_inside_it_or_listed(tmp_path, photos):
    folder = write_files(tmp_path / "in", photos)
    os.link(folder / "a/0.png", folder / "a/hard.png")
    (folder / "b/lost.png").symlink_to("../../unmounted.png")
    samples = load_samples(shutil.make_archive(tmp_path / "packed", "tar", folder))
    assert skipped(samples) == {"a/hard.png": "duplicate", "b/lost.png": "unreadable image"}


def test_a_name_that_is_not_utf8_can_be_shown(tmp_path, photos):
    with tarfile.open(tmp_path / "x.tar", "w", format=tarfile.GNU_FORMAT, encoding="latin-1") as archive:
        archive.add(write_files(tmp_path / "in", photos) / "a", "Zoë")
        archive.add(tmp_path / "in/b", "b")
    assert grouping(load_samples(tmp_path / "x.tar")).index.tolist() == ["Zo\\xeb", "b"]


def test_a_loop_of_links_is_refused(tmp_path, photos):
    for name in "xy":
        (write_files(tmp_path, photos) / name).symlink_to(".")
    with pytest.raises(FaceveilError, match="remove the link"):
        load_samples(tmp_path)


@pytest.mark.parametrize("into_header", [0, 100])
def test_a_tar_cut_between_two_people_is_refused(tmp_path, photos, into_header):
    path = shutil.make_archive(tmp_path / "packed", "tar", write_files(tmp_path / "in", photos))
    with tarfile.open(path) as archive:
        os.truncate(path, archive.getmember("./b").offset + into_header)
    with pytest.raises(FaceveilError, match="cut short"):
        load_samples(path)


def test_a_tar_that_ends_in_a_spreadsheet_is_no_zip(tmp_path, photos):
    with zipfile.ZipFile(write_files(tmp_path / "in", photos) / "subjects.xlsx", "w") as sheet:
        sheet.writestr("xl/workbook.xml", "<workbook/>")
    assert len(load_samples(shutil.make_archive(tmp_path / "packed", "tar", tmp_path / "in")).values) == 6


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_huge_name_in_a_tar_is_refused_from_its_header(tmp_path, kind):
    header = tarfile.TarInfo("x")
    header.type, header.size = kind, 12 * 10**8
    (tmp_path / "x.tar.gz").write_bytes(gzip.compress(header.tobuf(tarfile.GNU_FORMAT)))
    with pytest.raises(FaceveilError, match="name or header past the limit"):
        load_samples(tmp_path / "x.tar.gz")


def test_the_home_folder_is_expanded_and_the_grouping_is_told(tmp_path, photos, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_files(tmp_path / "faces", photos)
    assert describe_grouping(load_samples("~/faces")).splitlines() == [
        "6 samples of 2 people, 3 each, told apart by folder ('a/0.png' shows 'a').",
        "People: 'a' (3), 'b' (3).",
    ]


def test_lfw_photos_are_all_distinct():
    samples = load_samples(test_data("lfw-photos"))
    assert len(samples.values) == 500
