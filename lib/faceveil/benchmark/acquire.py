"""Embed every photo of a study once, on all cores."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from faceveil.benchmark.portraits import embed_pictures
from faceveil.core.arrays import Array, Arrays, from_bytes, to_bytes, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.files import write_privately
from faceveil.core.metrics import eer
from faceveil.core.threads import in_threads, on_all_cores
from faceveil.data import EMBEDDED, Samples, load_samples, locate
from faceveil.data.files import read_files
from faceveil.data.images import decode
from faceveil.data.listing import digest
from faceveil.features.models import FaceModel
from faceveil.features.opencv import OwnRecogniser

# On the ORL photos that a user's recogniser is tried on, SFace has an EER of 0%. Fed wrongly, it has 17% to 27%.
WORST_EER = 0.1
ALIKE = 1e-3  # Two people whose embeddings have less than this cosine distance came out alike.

type Photo = tuple[str, bytes]  # A file's name and its content.


def embed_photos(
    samples: Samples, sources: Sequence[str | Path], model: FaceModel, cache: Path | None = None
) -> Arrays:
    """Find and embed the face in each of the N usable photos.

    Args:
        samples: the photos, as they were loaded from files.
        sources: the data, and then any background. The photos are read from there again, at their full size.
        model: the face model.
        cache: a private file that keeps embeddings from one call to the next, for as long as their photos are there.

    Returns:
        Each photo's `embedding` (N x length, NaN where there is no face), and its `count` of faces (N).
    """
    model.require()
    if isinstance(model, OwnRecogniser):
        _try_on_orl(model)
    records_by_model = _read_cache(cache) if cache else {}
    model_digest = digest(model.identity.encode())
    known = {record["digest"]: record for record in records_by_model.get(model_digest, ())}
    places = zip(samples.used["background"].tolist(), samples.used["source"].tolist(), strict=True)
    digests = dict.fromkeys(places, "")

    def new_photos(progress: tqdm) -> Iterator[Photo]:
        """Yield each used photo that the cache lacks, and note the digest of every used photo."""
        for is_background, source in enumerate(sources):
            for name, content in read_files(locate(source)):
                place = (is_background, name)
                if content and place in digests:
                    digests[place] = digest(content)
                    progress.update()
                    if digests[place] not in known:
                        yield name, content

    with tqdm(desc="embedding faces", total=len(digests), unit="photo", mininterval=1, delay=1) as progress:
        if model.releases_gil:
            new_records = in_threads(partial(_embed, model), new_photos(progress))
        else:
            new_records = on_all_cores(_embed, ((model, photo) for photo in new_photos(progress)))
        known |= {str(record["digest"]): record for record in new_records}
    if not all(digests.values()):
        raise FaceveilError("some photos have gone since they were read: read the data again (in a run, rerun 01)")
    records = np.array([known[photo_digest] for photo_digest in digests.values()])
    if cache:
        kept = {key: older[np.isin(older["digest"], records["digest"])] for key, older in records_by_model.items()}
        write_privately(cache, to_bytes(kept | {model_digest: records}))
    return {"embedding": records["embedding"].copy(), "count": records["count"].copy()}


def _try_on_orl(model: OwnRecogniser) -> None:
    """Tell the user if their recogniser cannot tell ten people of ORL apart, since it is then being fed wrongly."""
    orl = load_samples(EMBEDDED)
    rows = slice(0, 100, 3)
    vectors = unit(embed_pictures(model, orl.values[rows]))
    distances = 1 - vectors @ vectors.T
    is_same = orl.people[rows, None] == orl.people[rows]
    advice = f"It is given {model.feeding}: if it expects others, add that step to its graph"
    if not np.median(distances[~is_same]) > ALIKE:
        raise FaceveilError(f"all faces come out of {model.path} alike. {advice}")
    error_rate = eer(genuine=distances[np.triu(is_same, 1)], impostor=distances[~is_same])
    if error_rate > WORST_EER:
        warnings.warn(f"{model.path} cannot tell the ORL people apart (EER {error_rate:.0%}). {advice}", stacklevel=2)


def _embed(model: FaceModel, photo: Photo) -> Array:
    """Return a record that holds the digest of the photo's file, its embedding and its count of faces."""
    name, content = photo
    embedding, count, _ = model.embed(decode(name, content, model.longest_side))
    fields = [("digest", "U32"), ("embedding", embedding.dtype, embedding.shape), ("count", int)]
    return np.array((digest(content), embedding, count), fields)


def _read_cache(path: Path) -> Arrays:
    """Return the records that `_embed` made earlier, by the digest of their model's identity."""
    try:
        return {
            key: records[["digest", "embedding", "count"]] for key, records in from_bytes(path.read_bytes()).items()
        }
    except Exception:  # The file is missing or damaged, and all that it held can be made again.
        return {}
