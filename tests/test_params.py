import pytest

from faceveil import FaceveilError
from faceveil.core.params import Params, read_params, validated
from support import ROOT


def read(tmp_path, content):
    (tmp_path / "p.yml").write_bytes(content)
    return validated(read_params(tmp_path / "p.yml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_editors_save_it(tmp_path, encoding, newline):
    text = "# a study\nfmr: 1e-3\ndata: visages é\nfeatures: pca\nseed: 010\n".replace("\n", newline)
    assert read(tmp_path, text.encode(encoding)) == Params(fmr=0.001, data="visages é", features=["pca"], seed=10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeat: 3", "did you mean 'repeats'"),
        ("repeats: 0", "repeats cannot be 0"),
        ("repeats: yes", "should be a number"),
        ("fmr: 0,001", "fmr cannot be '0,001'"),
        ("gan_loss: hinge", "gan_loss cannot be"),
        ("seed: 1\nseed: 2", "seed is given twice"),
        ("data:", "gives data no value"),
        ("seed:1", "space after the colon"),
        ("subject_pattern: abc", "one .group."),
        ("shapes: [1, 2", "not valid YAML"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(FaceveilError, match=cause):
        read(tmp_path, text.encode())


def test_lists_may_come_as_text_from_plain_papermill():
    assert validated({"shapes": "[1, 2]", "features": "[pca]"}) == Params(shapes=[1, 2], features=["pca"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("params/*.yml")), ids=lambda path: path.name)
def test_the_shipped_studies_are_valid(path):
    assert (validated(read_params(path)) == Params()) == (path.stem == "paper")
