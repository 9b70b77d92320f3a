"""Make a face model's gate in lib/faceveil/store/presets. Its whitening must be there already.

    python tests/store/make_gates.py sface lfw-sface.npz

The first 20 people of ORL are spoilt in many ways, and the direction in which each way moves their embeddings is kept.
The limits are set on LFW's people with up to 5 photos. judge_gates.py judges the gate on other people.
"""

import sys
from dataclasses import replace

import numpy as np
from PIL import Image
from spoiling import FACE_WIDTH, FITTED

from faceveil.core.arrays import seeded, unit
from faceveil.data import load_samples
from faceveil.features.models import face_model
from faceveil.store.gate import REACH_MARGIN, Gate
from faceveil.store.known_models import FOLDER, load_whitening

PEOPLE = 20
STRENGTHS = np.linspace(0, 1, 15).tolist()
FEWEST_FACES = 5  # A direction is measured only if the detector still finds this many faces.
SHORTEST_SHIFT = 0.3  # A damage that moves whitened unit vectors by less is lost in the noise of 20 people.
ORL_SHARE = 0.3  # Clean ORL photos get this weight beside LFW's, so that their camera is not taken for a damage.
SHARPNESS = 2  # This is the soft maximum's sharpness, for each standard deviation of ordinary photos.
REFUSED = 0.005  # The limits refuse this share of ordinary photos.


def framed(pixels):
    """Return an ORL photo at the size, and with the room around the face, that the damages are meant for."""
    face = Image.fromarray(pixels).resize((FACE_WIDTH, 134), Image.Resampling.BICUBIC)
    return Image.fromarray(np.pad(face, ((36, 30), (45, 45)), mode="edge")).convert("RGB")


def shift(clean, spoilt):
    """Return what the spoilt embeddings share, beyond the part of each person's own that is left in them."""
    centred = clean - clean.mean(axis=0)
    left = (spoilt * centred).sum() / (centred**2).sum()
    return (spoilt - left * clean).mean(axis=0)


def main(features, lfw_path):
    model = face_model(features)
    gate = Gate(**load_whitening(features), reach=np.inf)

    def embedded(photos):
        return unit(gate.whitened(np.array([model.embed(photo).embedding for photo in photos])))

    orl = load_samples("orl").values[: 10 * PEOPLE]
    clean = embedded(Image.fromarray(pixels).convert("RGB") for pixels in orl)
    shifts = []
    for spoil in FITTED:
        print(spoil.__name__, flush=True)
        for step, strength in enumerate(STRENGTHS):
            rows = slice(step % 10, None, 10)  # one photo of each person
            spoilt = embedded(spoil(framed(each), strength, seeded("fit", spoil.__name__, step)) for each in orl[rows])
            found = np.isfinite(spoilt + clean[rows]).all(axis=1)
            if found.sum() >= FEWEST_FACES:
                shifts.append(shift(clean[rows][found], spoilt[found]))
    shifts = np.array([each for each in shifts if np.linalg.norm(each) > SHORTEST_SHIFT])

    # Each damage gets the direction that best tells it from ordinary photos, scaled by their spread along it.
    ordinary = np.eye(clean.shape[1]) / clean.shape[1] + ORL_SHARE * clean.T @ clean / len(clean)
    damages = np.linalg.solve(ordinary, shifts.T)
    damages *= SHARPNESS / np.sqrt((damages * (ordinary @ damages)).sum(axis=0))
    gate = replace(gate, damages=damages.astype("<f4"))

    lfw = load_samples(lfw_path)
    faces = lfw.values[np.bincount(lfw.people)[lfw.people] <= 5]
    limits = {
        "lean_limit": np.quantile(gate.lean(faces), 1 - REFUSED),
        "reach": REACH_MARGIN * np.quantile(gate.spread(faces), 1 - REFUSED),
    }
    print(len(shifts), "directions, and limits from", len(faces), "photos:", limits)
    np.savez(FOLDER / f"{features}-gate.npz", damages=gate.damages, **limits)


if __name__ == "__main__":
    main(*sys.argv[1:])
