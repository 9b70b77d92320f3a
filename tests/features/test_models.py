import hashlib
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image

from faceveil import FaceveilError, eer
from faceveil.benchmark.acquire import embed_photos
from faceveil.core.arrays import unit
from faceveil.data import load_samples
from faceveil.data.images import decode
from faceveil.features import dlib
from faceveil.features.models import Face, face_model
from faceveil.features.opencv import SFACE, YUNET
from support import encoded, test_data, write_files


def available(name):
    """No test downloads a model."""
    if name == "dlib" and not dlib.is_installed():
        pytest.skip("the dlib extra is not installed")
    if name != "dlib" and not os.environ.get("FACEVEIL_MODELS"):
        pytest.skip("FACEVEIL_MODELS is not set")
    return face_model(name)


@pytest.fixture(params=["sface", "dlib"])
def model(request):
    return available(request.param)


def rgb(pixels):
    return Image.fromarray(pixels).convert("RGB")


def is_nearer(face, one, other):
    distances = [np.linalg.norm(unit(face.embedding) - unit(known.embedding)) for known in (one, other)]
    return distances[0] < 0.6 * distances[1]


def test_the_central_face_is_taken_and_a_doubt_is_told(model, orl):
    def embed(*faces):
        return model.embed(rgb(np.pad(np.hstack(faces), 20)))

    subject, other, blank = orl.values[0], orl.values[50], np.zeros_like(orl.values[0])
    crowd = embed(other, subject, blank)
    assert crowd.faces == 2
    assert is_nearer(crowd, embed(subject), embed(other))
    assert embed(subject, other).ambiguous
    assert not embed(subject).ambiguous


@pytest.mark.parametrize(("subject_width", "bystander_width", "ambiguous"), [(164, 296, True), (1100, 500, False)])
def test_a_bystander_in_a_large_photo(model, orl, subject_width, bystander_width, ambiguous):
    subject, bystander = rgb(orl.values[0]), rgb(orl.values[50])
    scene, height = Image.new("RGB", (4032, 3024), "grey"), subject_width * 112 // 92
    scene.paste(subject.resize((subject_width, height)), (2016 - subject_width // 2, 1512 - height // 2))
    scene.paste(bystander.resize((bystander_width, bystander_width * 112 // 92)), (80, 80))
    face = model.embed(decode("x", encoded(scene, "JPEG", quality=95), model.longest_side))
    assert is_nearer(face, model.embed(subject), model.embed(bystander))
    assert face.ambiguous == ambiguous
    assert face.faces == 2 or not ambiguous


def test_a_face_that_fills_a_large_photo_is_found(model, orl):
    subject = rgb(orl.values[0])
    face = model.embed(subject.resize((1656, 2016)))
    assert face.faces == 1
    assert is_nearer(face, model.embed(subject), model.embed(rgb(orl.values[50])))


@pytest.mark.parametrize("size", [(2400, 1), (1, 1), (1, 5000), (92, 112)])
def test_a_blank_of_any_shape_has_no_face(model, size):
    face = model.embed(Image.new("RGB", size, "grey"))
    assert face.faces == 0
    assert np.isnan(face.embedding).sum() == model.length


@pytest.mark.slow
def test_unconstrained_photos_are_recognised(model):
    samples = load_samples(source := test_data("lfw-photos"))
    samples = samples.without(samples.people >= 25, "left out")
    found = embed_photos(samples, [source], model)
    vectors, people = unit(found["embedding"][found["count"] > 0]), samples.people[found["count"] > 0]
    first, second = np.triu_indices(len(people), 1)
    distances, same = 1 - np.vecdot(vectors[first], vectors[second]), people[first] == people[second]
    assert len(people) >= 245
    assert eer(genuine=distances[same], impostor=distances[~same]) < 0.03


def test_sface_agrees_with_opencv_on_a_colour_photo():
    photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    theirs = np.loadtxt(test_data("models/grace_hopper-sface.txt")).ravel()
    for name in ("sface", str(available("sface") and SFACE.fetch())):
        assert unit(face_model(name).embed(photo).embedding) @ unit(theirs) > 0.99


def field(number, value):
    """One field of a protobuf message, which is what an ONNX file is."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def fields(number, values):
    return b"".join(field(number, value) for value in values)


def node(kind, inputs, output, **lists):
    attributes = [field(1, name) + fields(8, values) + field(20, 7) for name, values in lists.items()]
    return field(1, fields(1, inputs) + field(2, output) + field(4, kind) + fields(5, attributes))


def constant(name, value=None, file=None):
    """One number, which is in the graph or in a file beside it."""
    if file:
        data = field(13, field(1, "location") + field(2, file)) + field(14, 1)
    else:
        data = field(9, np.float32(value).tobytes())
    return field(5, field(1, 1) + field(2, 1) + field(8, name) + data)


def onnx(*parts, shape=(1, 3, 112, 112), outputs="y"):
    def port(name, shape):
        sides = [field(1 if isinstance(side, int) else 2, side) for side in shape]
        return field(1, name) + field(2, field(1, field(1, 1) + field(2, fields(1, sides))))

    ports = field(11, port("x", shape)) + fields(12, [port(name, ("n", "m")) for name in outputs])
    return field(1, 7) + field(7, b"".join(parts) + field(2, "means") + ports) + field(8, field(2, 13))


def means(of="x"):
    """The mean of each colour, as the output y."""
    return node("GlobalAveragePool", [of], "y")


def recogniser(folder, content):
    (folder / "model.onnx").write_bytes(content)
    return available(str(folder / "model.onnx"))


def red_face(orl):
    grey = np.pad(orl.values[0], 40, mode="edge")
    return Image.fromarray(np.dstack([grey * 0 + 255, grey, grey * 0]))


@pytest.mark.parametrize(
    "content",
    [
        onnx(means(), shape=("batch", 3, "height", "width")),
        onnx(node("Transpose", ["x"], "t", perm=[0, 3, 1, 2]), means("t"), shape=(1, 112, 112, 3)),
        onnx(means(), node("ReduceL2", ["y"], "n", axes=[1]), outputs="ny"),
        onnx(
            node("Sub", "xm", "s"), node("Mul", "sq", "t"), means("t"), constant("m", 127.5), constant("q", 1 / 127.5)
        ),
    ],
    ids=["any size", "channels last", "norm first", "scales itself"],
)
def test_a_recogniser_is_fed_and_read_as_its_graph_declares(tmp_path, orl, content):
    red, _, blue = recogniser(tmp_path, content).embed(red_face(orl)).embedding
    assert (red, blue) == pytest.approx((1, -1), abs=1e-3)


def test_a_recogniser_may_give_its_norm_beside_its_unit_vector(tmp_path, orl):
    steps = [node("Flatten", "y", "f"), node("ReduceL2", "f", "n", axes=[1]), node("Div", "fn", "u")]
    embedding = recogniser(tmp_path, onnx(means(), *steps, outputs="nu")).embed(red_face(orl)).embedding
    assert (len(embedding), np.linalg.norm(embedding)) == pytest.approx((3, 1))


def test_a_recogniser_gets_the_same_crop_at_the_size_that_it_declares(tmp_path, orl):
    def tiles(side):
        pool = node("AveragePool", ["x"], "y", kernel_shape=[side // 8] * 2, strides=[side // 8] * 2)
        return recogniser(tmp_path, onnx(pool, shape=(1, 3, side, side))).embed(red_face(orl)).embedding

    assert tiles(160) == pytest.approx(tiles(112), abs=0.05)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (onnx(means(), node("Relu", ["y"], "z"), outputs="zy"), "outputs of these lengths: {'z': 3, 'y': 3}"),
        (onnx(means(), shape=(1, 3, 112, 96)), "an input of 1 x 3 x 112 x 96"),
        (onnx(node("Mul", "xq", "t"), means("t"), constant("q", file="lost.data")), r"lost\.data does not exist"),
    ],
    ids=["two vectors", "not square", "lost weights"],
)
def test_a_recogniser_that_cannot_be_read_in_one_way_is_refused(tmp_path, content, cause):
    with pytest.raises(FaceveilError, match=cause):
        recogniser(tmp_path, content).require()


def test_weights_beside_the_graph_are_loaded_and_are_part_of_the_identity(tmp_path, orl):
    own = recogniser(tmp_path, onnx(node("Mul", "xq", "t"), means("t"), constant("q", file="model.onnx.data")))
    identities = set()
    for factor in (2, 3):
        np.float32(factor).tofile(tmp_path / "model.onnx.data")
        assert own.embed(red_face(orl)).embedding[0] == pytest.approx(factor, abs=1e-2)
        identities.add(own.identity)
    assert len(identities) == 2


@pytest.mark.filterwarnings("error")
def test_the_user_hears_of_a_recogniser_that_cannot_tell_people_apart(tmp_path, orl):
    def embed(model):
        return embed_photos(orl.without(np.arange(400) > 0, "left out"), ["orl"], model)

    with pytest.raises(FaceveilError, match=r"all faces come out .* alike.*1 x 3 x 112 x 112 RGB values from -1 to 1"):
        embed(recogniser(tmp_path, onnx(node("Add", "xm", "t"), means("t"), constant("m", 100))))
    sface = SFACE.fetch().read_bytes()
    embed(recogniser(tmp_path, sface))
    with pytest.warns(UserWarning, match="cannot tell the ORL people apart"):
        embed(recogniser(tmp_path, sface.replace(b'"\x03Sub', b'"\x03Add', 1)))


def test_ones_own_recogniser_gets_rgb_between_minus_one_and_one(tmp_path, orl):
    (path := tmp_path / "sface.onnx").write_bytes(onnx(means()))
    own = available(str(path))
    red, green, blue = own.embed(red_face(orl)).embedding
    assert (own.name, own.length) == ("sface_onnx", 3)
    assert (red, blue) == pytest.approx((1, -1), abs=1e-3)
    assert -1 < green < 1
    before = own.identity
    path.write_bytes(onnx(means()).replace(b"means", b"other"))
    assert len({before, own.identity, face_model("sface").identity}) == 3


def test_a_missing_or_broken_recogniser_is_named(tmp_path):
    with pytest.raises(FaceveilError, match=r"x\.onnx does not exist"):
        face_model(str(tmp_path / "x.onnx")).require()
    (tmp_path / "x.onnx").write_text("version https://git-lfs")
    with pytest.raises(FaceveilError, match=r"cannot run .*x\.onnx"):
        face_model(str(tmp_path / "x.onnx")).require()
    assert face_model("pca") is None


def test_without_dlib_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(dlib, "is_installed", lambda: False)
    with pytest.raises(FaceveilError, match=r"pip install '\.\[dlib\]'"):
        face_model("dlib").require()


def test_a_missing_or_altered_model_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(tmp_path))
    with pytest.raises(FaceveilError, match=r"lacks face_detection.*huggingface.*opencv_zoo"):
        face_model("sface").require()
    (tmp_path / YUNET.name).write_bytes(b"another model")
    with pytest.raises(FaceveilError, match="SHA-256"):
        face_model("sface").require()


class Hub(BaseHTTPRequestHandler):
    """Serves one file as the hub does."""

    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(200 if self.path == "/opencv/model/resolve/main/a.onnx" else 403)
        for name, value in {"X-Repo-Commit": "0" * 40, "ETag": '"a"', "Content-Length": "7"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")


def test_a_model_is_downloaded_once_checked_and_mended(tmp_path):
    def fetch(name, content):
        file = f"ModelFile('model', '{name}', '{hashlib.sha256(content).hexdigest()}')"
        code = f"from faceveil.features.model_files import ModelFile; print({file}.fetch().read_text())"
        done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True)
        return (done.stdout or done.stderr).splitlines()[-1]

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.requests = 0
        Thread(target=hub.serve_forever, daemon=True).start()
        variables = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        assert fetch("a.onnx", b"weights") == "weights"
        requests = hub.requests
        assert fetch("a.onnx", b"weights") == "weights"
        assert hub.requests == requests
        next(tmp_path.glob("hub/*/snapshots/*/a.onnx")).write_bytes(b"damaged")
        assert fetch("a.onnx", b"weights") == "weights"
        assert "SHA-256" in fetch("a.onnx", b"other weights")
        refusal = fetch("b.onnx", b"")
        hub.shutdown()
    assert all(part in refusal for part in ("could not be downloaded", "huggingface", "opencv_zoo", "FACEVEIL_MODELS"))


class Brightness:
    """A face model that tells which photos it was given."""

    longest_side, releases_gil = 1000, True

    def __init__(self, identity):
        self.identity, self.seen = identity, []

    def require(self):
        pass

    def embed(self, image):
        self.seen.append(np.mean(image))
        return Face(np.array([np.mean(image), len(self.identity)]), 1, False)


def test_a_photo_is_embedded_once_for_each_model_and_forgotten_when_it_goes(tmp_path, orl):
    def embedded(identity):
        model, samples = Brightness(identity), load_samples(folder)
        found = embed_photos(samples, [folder], model, cache)["embedding"]
        assert found == pytest.approx(np.array([[face.mean(), len(identity)] for face in samples.values]))
        return len(model.seen)

    files = {f"p{row // 10}/{row}.png": encoded(orl.values[row]) for row in (0, 1, 10, 11)}
    folder, cache = write_files(tmp_path / "in", files), tmp_path / "cache/faces.npz"
    assert [embedded(identity) for identity in ("a", "bb", "a", "bb")] == [4, 4, 0, 0]
    assert cache.stat().st_mode & 0o077 == 0
    (folder / "p0/0.png").rename(folder / "p0/renamed.png")
    write_files(folder, {"p1/10.png": encoded(orl.values[12])})
    assert embedded("a") == 1
    write_files(folder, {"p1/10.png": files["p1/10.png"]})
    assert embedded("bb") == 1
    cache.write_bytes(cache.read_bytes()[:300])
    assert embedded("a") == 4
