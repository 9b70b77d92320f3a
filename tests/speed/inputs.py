"""Reading photos and embeddings, and embedding faces. All but the embedding of a folder is on one core."""

import os
import tracemalloc

import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from PIL import Image

from faceveil.benchmark.acquire import embed_photos
from faceveil.core.arrays import seeded
from faceveil.data import fingerprint, load_samples
from faceveil.data.images import decode
from faceveil.features import dlib
from faceveil.features.models import face_model
from faceveil.features.opencv import CROP_LANDMARKS, MIN_SCORE, SFACE, YUNET
from speed.timing import row, seconds
from support import synthetic


def rows(scratch):
    yield row("Loading ORL", seconds(lambda: load_samples("orl")))
    yield row("The fingerprint of ORL", seconds(lambda: fingerprint("orl")))
    for people in (50, 5000):
        yield reading_a_table(people, scratch / "e.csv")
    folders = {people: photo_folder(scratch / f"{people}", people) for people in (10, 40, 400)}
    yield growth("photos", 400, folders[40], folders[400])
    yield row("The fingerprint of 4,000 photos", seconds(lambda: fingerprint(folders[400]), 3))
    yield growth("embeddings of 512 values", 10_000, *(embeddings_file(scratch, people) for people in (1000, 10_000)))
    models = ["dlib"] * dlib.is_installed() + ["sface"] * ("FACEVEIL_MODELS" in os.environ)
    for name in models:
        yield large_photo(face_model(name), phone_photo(scratch / "phone.jpg"))
    if "sface" in models:
        for people in (10, 40):
            yield from embedding_a_folder(folders[people], scratch / f"{people}.npz")


def reading_a_table(people, path):
    vectors, subjects = synthetic(people, 10, 512)
    pd.DataFrame(vectors).assign(subject=subjects).to_csv(path)
    ours, theirs = seconds(lambda: load_samples(path), 3), seconds(lambda: pd.read_csv(path), 3)
    return row(f"Reading and checking a CSV of {len(vectors):,} x 512", ours, "pandas.read_csv, unchecked", theirs)


def photo_folder(folder, people):
    """Ten photos each, of 250 x 250: a face of ORL before a background of its own."""
    faces, rng = load_samples("orl").values, seeded("photos")
    for index in range(10 * people):
        photo = Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8)).resize((250, 250))
        photo.paste(Image.fromarray(faces[index % 400]).resize((115, 140)), (68, 55))
        (folder / f"p{index // 10}").mkdir(parents=True, exist_ok=True)
        photo.save(folder / f"p{index // 10}/{index % 10}.jpg")
    return folder


def embeddings_file(scratch, people):
    vectors, subjects = synthetic(people, 10, 512)
    np.savez(scratch / f"e{people}.npz", embeddings=vectors, subjects=subjects)
    return scratch / f"e{people}.npz"


def growth(what, count, small, large):
    def peak_megabytes(source):
        tracemalloc.start()
        load_samples(source)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak / 1e6

    tenth, whole = seconds(lambda: load_samples(small), 3), seconds(lambda: load_samples(large), 3)
    work = f"Loading {10 * count:,} {what} ({peak_megabytes(large):.0f} MB of arrays and objects)"
    return row(work, whole, f"ten times {count:,} of them ({10 * peak_megabytes(small):.0f} MB)", 10 * tenth)


def phone_photo(path):
    """Twelve megapixels with a sensor's noise, saved on its side as phones do."""
    portrait = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((3024, 4032))
    pixels = (np.asarray(portrait) + seeded("noise").normal(0, 3, (4032, 3024, 1))).clip(0, 255).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).save(path, quality=92, exif=exif)
    return path.read_bytes()


def large_photo(model, content):
    ours = seconds(lambda: model.embed(decode("photo", content, model.longest_side)))
    whole = seconds(lambda: model.embed(decode("photo", content)))
    return row(f"Decoding and embedding a 12-megapixel JPEG, `{model.name}`", ours, "decoded at full size", whole)


def embedding_a_folder(folder, cache):
    samples, model = load_samples(folder), face_model("sface")
    theirs = seconds(lambda: plain_loop(folder), 1)
    ours = seconds(lambda: embed_photos(samples, [folder], model), 1)
    yield row(f"Embedding {len(samples.values)} photos with `sface`", ours, "a loop over OpenCV, one core", theirs)
    yield row("The same photos again", seconds(lambda: embed_photos(samples, [folder], model, cache), 3))


def plain_loop(folder):
    import cv2

    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(YUNET.fetch(), "", (250, 250), MIN_SCORE)
    network = cv2.dnn.readNet(SFACE.fetch())
    for path in folder.rglob("*.jpg"):
        pixels = cv2.imread(path)
        _, faces = detector.detect(pixels)
        matrix, _ = cv2.estimateAffinePartial2D(faces[0, 4:14].reshape(5, 2), CROP_LANDMARKS, method=cv2.LMEDS)
        network.setInput(cv2.dnn.blobFromImage(cv2.warpAffine(pixels, matrix, (112, 112)), swapRB=True), "data")
        network.forward()
    cv2.setNumThreads(-1)
