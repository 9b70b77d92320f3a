"""Rebuilding pictures from SFace's embeddings, and fusing traits."""

import os

import torch

import faceveil
from faceveil.benchmark.portraits import make_rebuilder
from faceveil.features.models import face_model
from speed.timing import once, row, seconds
from support import synthetic


def rows(scratch):
    if os.environ.get("FACEVEIL_MODELS"):
        embeddings = faceveil.load("orl", features="sface").values[::10]
        for count in (1, 40):
            yield row(
                f"`rebuild` of {count} of ORL's faces, on both cores",
                once(lambda count=count: faceveil.rebuild(embeddings[:count], progress=False)),
            )
        rebuilder = make_rebuilder(face_model("sface"))
        torch.set_num_threads(1)
        yield row("One further face, on one core", seconds(lambda: rebuilder.picture(embeddings[0])))

    for people in (100, 1000):
        faces, subjects = synthetic(people, 6, 128)
        traits = {"face": faces, "voice": synthetic(people, 6, 256, noise=0.8, seed=1)[0]}

        def evaluate(values, subjects=subjects):
            faceveil.evaluate(values, subjects, schemes="random_projection", repeats=1, progress=False)

        yield row(
            f"`evaluate` of two traits of {people:,} people, alone and fused, with attacks",
            once(lambda traits=traits: evaluate(traits)),
            "the first trait alone",
            once(lambda faces=faces: evaluate(faces)),
        )
