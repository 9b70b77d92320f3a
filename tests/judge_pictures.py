"""Measure how often rebuilt pictures pass for people of LFW, and print the first table on them in docs/results.md.

    FACEVEIL_TEST_DATA=... python tests/judge_pictures.py

The settings in features/rebuilding.py were chosen on the last 400 of the shuffled people, and an earlier version was
judged on the first 200. This judges the next 200.
"""

import numpy as np

from faceveil import rebuild
from faceveil.benchmark.portraits import embed_pictures
from faceveil.core.arrays import seeded, unit
from faceveil.features.models import face_model
from support import test_data

PEOPLE = slice(200, 400)
FMR = 0.001
IMPOSTOR_PAIRS = 1_000_000


def threshold_of(vectors, subjects, rng):
    """The cosine that a share FMR of the pairs of two people's photos reach."""
    first, second = rng.integers(len(vectors), size=(2, IMPOSTOR_PAIRS))
    cosines = np.vecdot(vectors[first], vectors[second])
    return np.quantile(cosines[subjects[first] != subjects[second]], 1 - FMR)


def main():
    files = {model: dict(np.load(test_data(f"lfw-{model}.npz"))) for model in ("sface", "dlib")}
    has_face = np.isfinite(files["dlib"]["embeddings"]).all(1)
    subjects = files["sface"]["subjects"][has_face]
    names, counts = np.unique(subjects, return_counts=True)
    people = seeded("rebuilt pictures").permutation(names[counts > 1])[PEOPLE]
    rng = seeded("photos")
    photos = [rng.permutation(np.flatnonzero(subjects == person)) for person in people]
    stolen = [rows[0] for rows in photos]
    pictures = rebuild(files["sface"]["embeddings"][has_face][stolen])

    print("| Judged by | Type I | Type II | A real photo, as type II | Another person's picture, as type II |")
    print("|---|---|---|---|---|")
    for model, file in files.items():
        vectors = unit(file["embeddings"][has_face].astype(np.float32))
        threshold = threshold_of(vectors, subjects, rng)
        forged = unit(embed_pictures(face_model(model), pictures))  # NaN, which is never accepted, if it has no face
        rates = [np.mean(np.vecdot(forged, vectors[stolen]) > threshold)]
        for probes in (forged, vectors[stolen], np.roll(forged, 1, axis=0)):
            others = (vectors[rows[1:]] for rows in photos)
            shares = [np.mean(theirs @ probe > threshold) for theirs, probe in zip(others, probes, strict=True)]
            rates.append(np.mean(shares))
        print(f"| `{model}` | " + " | ".join(f"{rate:.1%}" for rate in rates) + " |")


if __name__ == "__main__":
    main()
