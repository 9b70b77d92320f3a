"""Print how many strangers a preset's lock accepts when a camera spoils every photo alike.

    python tests/store/judge_gates.py sface lfw-photos

It takes the last 25 people of that folder. The gate's rule was chosen on the first 25, and fitted on other data.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from faceveil.core.arrays import seeded, unit
from faceveil.core.threads import in_threads
from faceveil.features.models import face_model
from faceveil.store.preset import load_preset

STRENGTH = 0.5
SALTS = 3


class Outcome(NamedTuple):
    """What a gate achieves. A stranger's attempt fails if the photo is refused, or if the victim could not enroll."""

    passing: float  # This share of the photos passes the gate.
    enrolled: int  # This many people could enroll.
    strangers_accepted: float
    accepted_of_compared: float  # This share counts only the strangers whose photo reached a record.


def spoilt_embeddings(features, folder, spoil):
    """Return the embeddings of the spoilt photos as people x photos x values, with NaN where no face is found."""
    model = face_model(features)
    people = sorted(Path(folder).glob("p*"))[25:]

    def embed(path):
        return model.embed(spoil(Image.open(path).convert("RGB"), STRENGTH, seeded("judge", spoil.__name__))).embedding

    paths = [path for person in people for path in sorted(person.iterdir())]
    embeddings = list((in_threads if model.releases_gil else map)(embed, paths))
    return np.array(embeddings, float).reshape(len(people), -1, model.length)


def judge(features, embeddings, *, with_gate=True):
    system = load_preset(features).system
    people, photos, _ = embeddings.shape
    passes = np.isfinite(embeddings).all(axis=2)
    if with_gate:
        passes[passes] = ~system.gate.refuses(embeddings[passes])
    enrolled = np.flatnonzero(passes.sum(axis=1) >= system.enroll_samples)
    if not len(enrolled):
        return Outcome(passes.mean(), 0, 0, 0)
    samples = unit(np.array([embeddings[person][passes[person]][: system.enroll_samples] for person in enrolled]))
    is_stranger = enrolled[:, None] != np.nonzero(passes)[0]
    distances = [system.scheme.simulate(samples, unit(embeddings[passes]), seeded("salt", n)) for n in range(SALTS)]
    accepted = np.sum((np.array(distances) <= system.threshold) & is_stranger) / SALTS
    attempts = people * (people - 1) * photos
    return Outcome(passes.mean(), len(enrolled), accepted / attempts, accepted / max(is_stranger.sum(), 1))


def main(features, folder):
    from spoiling import FITTED, HELD_OUT

    print("damage, held out, strangers accepted without the gate, photos passing, people enrolled, strangers accepted,")
    print("and accepted of those who reach a record")
    for spoil in (*FITTED, *HELD_OUT):
        embeddings = spoilt_embeddings(features, folder, spoil)
        before = judge(features, embeddings, with_gate=False)
        after = judge(features, embeddings)
        print(
            f"{spoil.__name__:22}{'yes' if spoil in HELD_OUT else 'no':4}{before.strangers_accepted:8.2%}"
            f"{after.passing:6.0%}{after.enrolled:4}{after.strangers_accepted:8.2%}{after.accepted_of_compared:8.2%}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
