"""JupyterLab in Chromium, and the installed package."""

import json
import subprocess
from subprocess import PIPE
from urllib.request import urlopen

import pandas as pd
import pytest
from playwright.sync_api import expect

from faceveil.workbook.notebooks import STAGES
from support import BIN, ROOT, needs_chromium, wait_for
from workbook.browser import jupyter_lab, run_all_cells, serving


@needs_chromium
@pytest.mark.slow
def test_the_notebooks_reproduce_the_paper_in_jupyterlab_and_the_sliders_move(tmp_path):
    with jupyter_lab(tmp_path) as open_notebook:
        expect(open_notebook("").locator(".jp-Notebook h1")).to_contain_text("01")
        for name in (f"{stage}.ipynb" for stage in STAGES):
            page = open_notebook(name)
            run_all_cells(page)
            if name.startswith("05"):
                move_the_sliders(page)
                page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        page = open_notebook("05_eer_roc.ipynb")
        expect(page.get_by_text("This is a still picture")).to_be_visible()
        assert "Error displaying widget" not in page.locator(".jp-Notebook").inner_text()
    eers = pd.read_csv(tmp_path / "outputs/paper/eer.csv").fillna({"p": 0}).groupby(["features", "p"]).eer.mean()
    for key, published in {
        ("pca", 0): 0.0625,
        ("pca", 50): 0.0701,
        ("binary", 0): 0.0315,
        ("binary", 200): 0.0325,
    }.items():
        assert eers[key] <= published
    report = (tmp_path / "outputs/paper/report.html").read_text()
    assert report.index("security claims failed") < report.index("<h2")
    assert "Not run yet" not in report


def move_the_sliders(page):
    numbers = page.locator(".faceveil-numbers")
    size, _, threshold = (page.locator(".noUi-handle").nth(number) for number in range(3))
    expect(numbers).to_contain_text("split 1 of 10; template 50×50")
    before = numbers.inner_text()
    threshold.press("PageUp")
    expect(numbers).not_to_have_text(before)
    size.press("ArrowLeft")
    expect(numbers).to_contain_text("25×25")
    before = numbers.inner_text()
    page.get_by_label("features").select_option("Binary codes")
    expect(numbers).not_to_have_text(before)
    expect(numbers).to_contain_text("25×25")
    page.set_viewport_size({"width": 700, "height": 900})
    wait_for(lambda: page.locator(".widget-vbox").evaluate("box => box.scrollWidth <= box.clientWidth"), 10)
    page.set_viewport_size({"width": 1280, "height": 900})


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_on_python_3_15_a_git_url_installs_and_runs_the_paper_from_an_empty_folder(tmp_path):
    venv, empty = tmp_path / "venv", tmp_path / "empty"
    empty.mkdir()
    subprocess.run([BIN / "uv", "venv", "--python", "3.15", venv], cwd=empty, check=True)
    install = [BIN / "uv", "pip", "install", "--python", venv, f"faceveil[homomorphic] @ git+{ROOT.as_uri()}"]
    subprocess.run(install, cwd=empty, check=True)

    subprocess.run([venv / "bin/faceveil", "run"], cwd=empty, check=True)
    assert (empty / "outputs/paper/notebooks/01_data.ipynb").exists()
    assert "security claims failed" in (empty / "outputs/paper/report.html").read_text()
    eers = pd.read_csv(empty / "outputs/paper/eer.csv").fillna({"p": 0}).groupby(["features", "p"]).eer.mean()
    for features, side in (("pca", 0), ("pca", 50), ("binary", 0), ("binary", 200)):
        assert f" {eers[features, side]:.2%} " in (ROOT / "README.md").read_text()

    call = "import faceveil; print(faceveil.evaluate('orl', schemes='hetero', features='pca', repeats=1))"
    assert b"face alone" in subprocess.check_output([venv / "bin/python", "-c", call], cwd=empty)
    missing = subprocess.run([venv / "bin/faceveil", "run", "-p", "schemes", "homomorphic"], cwd=empty, stderr=PIPE)
    (line,) = missing.stderr.splitlines()
    assert b"no build for Python 3.15" in line
    subprocess.run([venv / "bin/faceveil", "init", "people.db"], cwd=empty, check=True, capture_output=True)
    with serving(empty, venv / "bin/faceveil") as url:
        assert len(json.load(urlopen(url("api/contents/notebooks")))["content"]) == 10
    assert (empty / "params/comparison.yml").exists()
