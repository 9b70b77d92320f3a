"""What holds the repository together."""

import re
import shutil
import subprocess
import sys
import tomllib

import nbformat
import pytest
import yaml

from faceveil.core.params import Params
from faceveil.workbook.notebooks import STAGES
from support import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def test_every_file_asks_for_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert re.fullmatch(r"3\.\d+", version)
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"] == f">={version}"
    assert f"python={version}" in yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    for name in ("README.md", "Makefile"):
        assert f"Python {version} or newer" in (ROOT / name).read_text()


@pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")
def test_make_says_in_one_line_that_a_python_is_too_old(tmp_path):
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        (ROOT / name).copy_into(tmp_path)
    older = tmp_path / "older"
    older.write_text(f'#!/bin/sh\nexec {sys.executable} -c "import sys; sys.version_info = (3, 13, 9); $2"\n')
    older.chmod(0o700)
    arguments = ["make", "--no-print-directory", "run", "CONDA=", f"PYTHON={older}"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert "needs Python 3.14 or newer" in line
    assert done.returncode != 0


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_committed_without_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells
    assert not any(cell.outputs or cell.execution_count for cell in cells)


def test_each_parameter_is_in_its_notebooks_parameter_cell_and_in_the_docs():
    for stage in STAGES:
        cells = nbformat.read(ROOT / "notebooks" / f"{stage}.ipynb", 4).cells
        (source,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
        assert set(STAGES[stage]) <= set(re.findall(r"^(\w+) = None", source, re.MULTILINE))
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/parameters.md").read_text(), re.MULTILINE)
    assert set(Params.model_fields) == set(documented) == {key for stage in STAGES for key in STAGES[stage]}


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > len(pages)
    assert [link for link in links if not link.exists()] == []
