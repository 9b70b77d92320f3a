import numpy as np
import pytest
from faceveil.benchmark.scores import score
from faceveil.features.acquire import embed_photos
from faceveil.features.choose import feature_lengths
from PIL import Image
from sklearn.decomposition import PCA

from faceveil import FaceveilError
from faceveil.benchmark.configuration import configurations
from faceveil.core.arrays import flat, from_bytes, seeded, to_bytes, unit
from faceveil.core.protocols import make_split
from faceveil.features import dlib
from faceveil.features.binary import evolve_code
from faceveil.features.extractor import Extractor
from faceveil.features.pca import fit_eigenfaces
from faceveil.schemes.unprotected import Unprotected
from faceveil.workbook.params import validated
from support import load, needs_dlib, settled, test_data, write_npz


def test_the_plain_arrays_do_what_scikit_learn_does_also_after_saving(orl):
    seen, new = orl.values[:100], orl.values[100:110]
    extractor = fit_eigenfaces(seen, 10).extractor(whitening=0)
    expected = unit(PCA(10, svd_solver="full").fit(flat(seen)).transform(flat(new)))
    assert Extractor.from_arrays(from_bytes(to_bytes(extractor.arrays())))(new) == pytest.approx(expected, abs=1e-3)


def test_evolution_raises_fitness_and_keeps_the_bits_diverse(orl):
    inputs, people = orl.values[::2], orl.people[::2]
    evolution = evolve_code(fit_eigenfaces(inputs, 60), inputs, people, bits=64, generations=8, rng=seeded(0))
    best, bits = evolution.fitness.max(1), evolution.evolved(orl.values)
    assert (np.diff(best) >= 0).all()
    assert best[-1] > best[0]
    assert len(np.unique(bits)) == 2
    assert np.abs(np.corrcoef(bits.T) - np.eye(64)).max() < 0.9


def test_the_pca_size_adapts_unless_it_is_given(tmp_path):
    samples = load(write_npz(tmp_path / "e.npz", people=8, each=6))
    assert settled(samples, features="pca", protocol="disjoint").pca_size == 20
    with pytest.raises(FaceveilError, match="use 23 or fewer"):
        settled(samples, features="pca", protocol="disjoint", pca_size=100)


def test_a_prime_length_has_two_shapes(tmp_path):
    samples = load(write_npz(tmp_path / "e.npz", length=31))
    params = settled(samples)
    assert [one.name for one in configurations(params, feature_lengths(samples, params))] == [
        "given-gan_rp-o1",
        "given-gan_rp-o31",
    ]


def test_without_dlib_the_message_says_how_to_get_it(orl, monkeypatch):
    monkeypatch.setattr(dlib, "is_installed", lambda: False)
    with pytest.raises(FaceveilError, match=r"pip install '\.\[dlib\]'"):
        settled(orl, features="dlib")


@needs_dlib
def test_dlib_takes_the_central_face_and_says_when_that_is_unclear(orl):
    def embed(*faces):
        return dlib.embed(Image.fromarray(np.pad(np.hstack(faces), 20)).convert("RGB"))

    one, other, blank = orl.values[0], orl.values[50], np.zeros_like(orl.values[0])
    crowd = embed(other, one, blank)
    assert crowd.faces == 2
    assert (
        np.linalg.norm(crowd.embedding - embed(one).embedding)
        < np.linalg.norm(crowd.embedding - embed(other).embedding) / 2
    )
    assert embed(one, other).ambiguous
    assert not embed(one).ambiguous
    assert embed(blank).faces == 0


@needs_dlib
def test_dlib_recognises_unconstrained_photos():
    source = validated({"data": test_data("lfw-photos")})
    found = embed_photos(samples := load(source.data), source)
    samples = samples.without(found["count"] == 0, "no face")
    params, vectors = settled(samples, data=source.data), unit(found["embedding"][found["count"] > 0])
    splits = (make_split(samples, params, repeat).with_vectors("dlib", vectors) for repeat in range(10))
    assert np.mean([score(Unprotected(), split.evaluation).eer for split in splits]) < 0.025
