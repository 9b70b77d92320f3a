"""What holds the repository together."""

import re
import tomllib

import nbformat
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from faceveil.workbook.folder import STAGES
from faceveil.workbook.notebooks import own_keys
from faceveil.workbook.params import Params
from support import ROOT

CONDA_NAMES = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def test_the_environment_pins_exactly_what_the_package_requires():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = sum(project["optional-dependencies"].values(), project["dependencies"])
    required = {canonicalize_name(one.name): one.specifier for one in map(Requirement, lines)}
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    pins = dict(re.match(r"([\w-]+)[>=]*([\d.]*)", line).groups() for line in conda + pip["pip"])
    assert pins.pop("python") in Requirement(f"python{project['requires-python']}").specifier
    pins = {canonicalize_name(CONDA_NAMES.get(name, name)): pin for name, pin in pins.items() if name != "pip"}
    assert pins.keys() == required.keys()
    assert [name for name, pin in pins.items() if pin not in required[name]] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_committed_without_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells
    assert not any(cell.outputs or cell.execution_count for cell in cells)


def test_each_parameter_is_in_its_notebooks_parameter_cell_and_in_the_docs():
    for stage in STAGES:
        cells = nbformat.read(ROOT / "notebooks" / f"{stage}.ipynb", 4).cells
        (source,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
        assert set(own_keys(stage)) <= set(re.findall(r"^(\w+) = None", source, re.MULTILINE))
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/parameters.md").read_text(), re.MULTILINE)
    assert set(Params.model_fields) == set(documented) == {key for stage in STAGES for key in own_keys(stage)}


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > len(pages)
    assert [link for link in links if not link.exists()] == []
