"""From a stolen record to a picture that is accepted as a photo."""

import json
import os
import re
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

from faceveil import FaceveilError, evaluate, rebuild
from faceveil.benchmark.portraits import embed_pictures, make_rebuilder, orl_portraits
from faceveil.core.arrays import euclidean, unit
from faceveil.features.models import face_model
from faceveil.features.network import Network
from faceveil.features.rebuilding import eigenfaces_of
from faceveil.features.recogniser import Recogniser
from faceveil.schemes import exposing
from support import BIN, ROOT, needs_dlib, needs_sface, synthetic, test_data

pytestmark = [needs_sface, pytest.mark.xdist_group("pictures")]
SFACE = face_model("sface")


def exported(network, path):
    crops = torch.tensor(orl_portraits()[0][::4, None, 24:-24, 24:-24] / 127.5 - 1).float().expand(-1, 3, -1, -1)
    torch.optim.swa_utils.update_bn([crops], network)  # Then faces spread about 0, as a trained network's do.
    torch.onnx.export(network.eval(), (torch.zeros(1, 3, 112, 112),), path, verbose=False)
    return path


class Residual(nn.Module):
    """The layers of an ArcFace ResNet and of its lighter kin, with random weights."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.PReLU(8), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3, 1, 1, groups=8), nn.ReLU(), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Sigmoid())
        self.head = nn.Sequential(nn.AvgPool2d(4), nn.Flatten(), nn.Linear(392, 32), nn.BatchNorm1d(32))

    def forward(self, x):
        x = self.stem(x)
        return nn.functional.normalize(self.head(x + self.block(x) * self.gate(x)))


class Rounding(Residual):
    def forward(self, x):
        return super().forward(x.floor())


@dataclass(frozen=True)
class Sealed:
    """A scheme that leaks nothing to a thief of the database, since a secret pad drowns the face."""

    exposes = exposing("template", secret="pad")
    key_holder = True
    fixed_threshold = None

    def fit(self, background):
        return self

    def enroll(self, samples, rngs):
        pads = np.array([rng.normal(0, 1000, samples.shape[-1]) for rng in rngs])
        return {"template": samples.mean(1) + pads, "pad": pads}

    def distance(self, records, probes, tokens=None):
        return euclidean(records["template"] - records["pad"], probes)


def test_torch_and_opencv_give_the_same_embedding_of_a_real_face():
    crop = np.dstack([orl_portraits()[0][0, 24:-24, 24:-24] * share for share in (1, 0.8, 0.6)]).astype(np.float32)
    (expected,) = Recogniser(SFACE.path).outputs(crop).values()
    embedding = Network(SFACE.path, orl_portraits()[0].mean(0))(torch.tensor(crop).permute(2, 0, 1)).numpy()
    assert unit(embedding) @ unit(expected) > 0.9999


def test_a_picture_is_taken_for_its_person_and_does_not_depend_on_the_others_in_the_call():
    embeddings = unit(np.load(test_data("lfw-sface.npz"))["embeddings"][[0, 1]].astype(float))
    pictures = rebuild(embeddings, progress=False)
    assert (pictures.shape, pictures.dtype) == ((2, 224, 224), np.uint8)
    cosines = unit(embed_pictures(SFACE, pictures)) @ embeddings.T
    assert cosines.diagonal().min() > 0.7
    assert max(cosines[0, 1], cosines[1, 0]) < 0.3
    assert np.array_equal(rebuild(torch.tensor(embeddings[1]), progress=False), pictures[1:])


def test_ones_own_recogniser_is_rebuilt_from_too(tmp_path, orl):
    path = exported(Residual(), tmp_path / "own.onnx")
    model = face_model(str(path))
    embeddings = embed_pictures(model, orl.values[[0, 50, 100]])
    found = embed_pictures(model, rebuild(embeddings, path, progress=False))
    assert euclidean(found, embeddings).argmin(1).tolist() == [0, 1, 2]


def test_a_model_without_a_gradient_is_refused_with_the_cause(tmp_path):
    with pytest.raises(FaceveilError, match=r"own\.onnx cannot be differentiated.*Floor"):
        rebuild(np.ones((1, 32)), exported(Rounding(), tmp_path / "own.onnx"))
    with pytest.raises(FaceveilError, match=r"dlib.* cannot be differentiated, since it is not an ONNX graph"):
        rebuild(np.ones((1, 128)), "dlib")


@pytest.mark.parametrize(
    ("embeddings", "options", "cause"),
    [
        (np.ones((2, 512)), {}, "have 512 values, and those of sface have 128"),
        (np.eye(2, 128) * [[1], [np.nan]], {}, r"row 1 \(missing"),
        (np.zeros((1, 128)), {}, r"row 0 \(zero"),
        (np.ones((2, 9, 9)), {}, "one row for each sample"),
        (np.ones((1, 128)), {"features": "pca"}, "no face model"),
        (np.ones((1, 128)), {"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_input_is_refused_with_its_cause(embeddings, options, cause):
    with pytest.raises(FaceveilError, match=cause):
        rebuild(embeddings, **options)


def test_the_eigenfaces_leave_out_exactly_the_victims_whom_orl_shows(orl):
    is_victim = orl.people % 2 == 0
    darker = (orl.values[is_victim][::10] * 0.9).astype(np.uint8)
    rebuilder = make_rebuilder(SFACE, victims=embed_pictures(SFACE, darker))
    mean, _ = eigenfaces_of(orl_portraits()[0][~is_victim])
    assert rebuilder.mean.numpy() == pytest.approx(mean, abs=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_rebuilds_a_picture_that_is_as_good(orl):
    embeddings = unit(embed_pictures(SFACE, orl.values[:1]))
    pictures = rebuild(embeddings, device="cuda", progress=False)
    assert unit(embed_pictures(SFACE, pictures))[0] @ embeddings[0] > 0.7


@pytest.mark.slow
@needs_dlib
def test_pictures_open_what_leaks_and_stay_at_chance_where_nothing_does(tmp_path):
    files = {model: np.load(test_data(f"lfw-{model}.npz")) for model in ("sface", "dlib")}
    subjects = files["sface"]["subjects"]
    names, counts = np.unique(subjects, return_counts=True)
    rows = np.isin(subjects, names[counts == 4][:100])
    traits = {model: file["embeddings"][rows] for model, file in files.items()}
    options = {"repeats": 1, "enroll_samples": 1, "picture_victims": 6, "max_victims": 20, "progress": False}
    result = evaluate(traits, subjects[rows], schemes=[Sealed], **options)

    rates = result.security.query("features == 'sface' and attack == 'worst_case' and target.str.startswith('picture')")
    values = rates.pivot_table("value", "threat", "target")
    assert values.loc["database"].tolist() == [0, 0, 0]
    assert values.loc["full_disclosure", "picture"] == 1
    assert values.loc["full_disclosure", "picture_renewed"] > 0.8
    assert values.loc["full_disclosure", "picture_other_model"] > 0.3
    assert rates.chance.max() == 0
    assert result.table("pictures").frame["opens the stolen record real photo"].min() > 0.8

    # The pictures are biometric data, so nothing that is meant to be passed on has them.
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Rebuilt pictures" in page
    assert "dlib&#39;s ResNet cannot be differentiated" in page
    assert "These pictures were rebuilt" not in page
    assert not list(tmp_path.glob("figures/pictures*"))
    assert result.figure("pictures-sface").axes[0].images


def test_no_picture_is_rebuilt_unless_the_embeddings_are_said_to_be_a_models():
    options = {"repeats": 1, "shapes": [2], "progress": False}
    for more in ({}, {"features": "sface", "picture_victims": 0}):
        targets = evaluate(*synthetic(12, 4, 128), **options, **more).security.target
        assert "stolen" in set(targets)
        assert not targets.str.startswith("picture").any()


def executed_notebook(folder, **variables):
    line = [BIN / "papermill", ROOT / "notebooks/09_picture.ipynb", "out.ipynb"]
    subprocess.run(line, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    cells = json.loads((folder / "out.ipynb").read_text())["cells"]
    return "".join("".join(output.get("text", "")) for cell in cells for output in cell.get("outputs", []))


@pytest.mark.slow
def test_the_notebooks_picture_passes_the_unprotected_store_but_not_a_lock_with_a_pin(tmp_path):
    answers = dict(re.findall(r"accepts (.*): (True|False)", executed_notebook(tmp_path)))
    assert [what for what, answer in answers.items() if answer == "False"] == [
        "a stranger's picture",
        "a guessed picture and a guessed PIN",
        "the first store's picture and a guessed PIN",
    ]
    assert answers["the picture from its stolen record"] == "True"


@pytest.mark.slow
def test_without_the_face_model_the_notebook_says_how_to_get_it(tmp_path):
    assert re.search(
        "needs the face model SFace.*huggingface", executed_notebook(tmp_path, FACEVEIL_MODELS=str(tmp_path))
    )
