"""`faceveil.evaluate` and `faceveil scores`, on synthetic embeddings and scores."""

import numpy as np

import faceveil
from faceveil.core.arrays import seeded
from speed.timing import command_seconds, once, row
from support import command, synthetic


def rows(scratch):
    faceveil.evaluate(*synthetic(8, 4, 8), schemes="biohash", repeats=1, progress=False)  # the imports
    for people, length in ((40, 128), (158, 512)):
        data, results = synthetic(people, 10, length, rank=length // 3, noise=0.8), []
        for scheme in ("biohash", "random_projection", "iom", "gan_rp"):

            def evaluate(data=data, scheme=scheme, results=results):
                results.append(faceveil.evaluate(*data, schemes=scheme, shapes=2, repeats=1, progress=False))

            yield row(
                f"`evaluate` of `{scheme}` with its attacks, {people} people x 10 x {length}, one split", once(evaluate)
            )
    yield row("`Result.report` of the last", once(lambda: results[-1].report(scratch / "report.html")))

    for count in (10_000, 1_000_000):
        rng, paths = seeded(count), (scratch / "genuine.txt", scratch / "impostor.txt")
        for path, scores in zip(paths, (rng.normal(3, 1, count // 100), rng.normal(0, 1, count)), strict=True):
            np.savetxt(path, scores, "%.6f")
        yield row(f"`faceveil scores` of {count:,} scores", command_seconds(command("scores", *paths), 3))
