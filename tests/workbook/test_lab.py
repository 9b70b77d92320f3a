"""JupyterLab in Chromium, and the installed package."""

import json
import shutil
import subprocess
import sys
import sysconfig
from urllib.request import urlopen

import pandas as pd
import pytest
from playwright.sync_api import expect

from support import BIN, ROOT, names_in, write_npz
from workbook.browser import jupyter_lab, run_all_cells, serving

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")


@needs_chromium
def test_the_notebooks_reproduce_the_paper_in_jupyterlab_and_the_sliders_move(tmp_path):
    with jupyter_lab(tmp_path) as open_notebook:
        for name in sorted(names_in(tmp_path / "notebooks"))[:7]:
            page = open_notebook(name)
            run_all_cells(page)
            if name.startswith("05"):
                move_the_sliders(page)

    eers = pd.read_csv(tmp_path / "outputs/paper/eer.csv").fillna({"p": 0}).groupby(["features", "p"]).eer.mean()
    for features, p, published in (("pca", 50, 0.0701), ("binary", 200, 0.0325)):
        assert eers[features, p] <= min(published, eers[features, 0] + 0.01)
    report = (tmp_path / "outputs/paper/report.html").read_text()
    assert report.index("security claims") < report.index("<h2")
    assert "Not run yet" not in report


def move_the_sliders(page):
    numbers, handles = page.locator(".faceveil-numbers"), page.locator(".noUi-handle")
    expect(numbers).to_contain_text("100x100")
    before = numbers.inner_text()
    handles.nth(1).press("PageUp")
    expect(numbers).not_to_have_text(before)
    expect(numbers).to_contain_text("100x100")
    handles.nth(0).press("ArrowLeft")
    expect(numbers).to_contain_text("50x50")
    page.get_by_role("button", name="binary").click()
    expect(numbers).to_contain_text("200x200")


def test_the_store_walk_through_runs(tmp_path):
    notebook = ROOT / "notebooks/08_enroll_verify.ipynb"
    subprocess.run([BIN / "papermill", notebook, "out.ipynb"], cwd=tmp_path, check=True, capture_output=True)
    cells = json.loads((tmp_path / "out.ipynb").read_text())["cells"]
    printed = "".join("".join(output.get("text", "")) for cell in cells for output in cell.get("outputs", []))
    for line in ("still running: wait", "is not the key of", "enrolled after revoking: []", "stolen record: 0"):
        assert line in printed
    assert names_in(tmp_path) == ["out.ipynb"]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_wheel_from_a_git_url_runs_and_opens_from_an_empty_folder(tmp_path):
    venv, empty = tmp_path / "venv", tmp_path / "empty"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([*pip, "--python", venv, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    # The dependencies are borrowed. The editable faceveil is not, since .pth files do not nest.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    empty.mkdir()
    study = ["-p", "data", write_npz(tmp_path / "e.npz", people=8, length=8), "-p", "repeats", "1", "-p", "shapes", "2"]
    subprocess.run([venv / "bin/faceveil", "run", *study], cwd=empty, check=True, capture_output=True)
    assert str(venv) in (empty / "outputs/e/notebooks/01_data.ipynb").read_text()
    assert (empty / "outputs/e/report.html").exists()
    with serving(empty, venv / "bin/faceveil", f"--app-dir={BIN.parent}/share/jupyter/lab") as url:
        assert len(json.load(urlopen(url("api/contents/notebooks")))["content"]) == 8
    assert (empty / "params/comparison.yml").exists()
