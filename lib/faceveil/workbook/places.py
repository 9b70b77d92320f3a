"""Where the workbook is, and which run folder a study goes to."""

import os
import re
import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from faceveil.core.errors import FaceveilError
from faceveil.core.params import PATHS, for_each_path
from faceveil.data import EMBEDDED, locate
from faceveil.workbook.folder import RunFolder
from faceveil.workbook.notebooks import DATA

USUAL_STUDY = "paper"
CHOSEN = Path("outputs/.chosen-run")  # notebook 01 writes its run folder here, and later notebooks follow it
SUFFIXES = re.compile(r"(\.tar)?\.(tar|gz|bz2|xz|zst|tgz|zip|npz|csv|tsv|mat|parquet)$", re.IGNORECASE)


def enter_workbook() -> None:
    """Make the folder above notebooks/ the current one, where a user's paths start and their own scheme lives.

    JupyterLab starts a kernel in notebooks/, whereas papermill and `faceveil run` start wherever they are called.
    """
    if Path.cwd().name == "notebooks" and Path(f"{DATA}.ipynb").exists():
        os.chdir("..")
    sys.path.append(str(Path.cwd()))


def anchored(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with their paths made absolute, so that one file has one name wherever a run is called."""

    def absolute(path: object) -> object:
        return path if path in (None, "", EMBEDDED) else Path(str(path)).expanduser().absolute()

    return {key: for_each_path(value, absolute) if key in PATHS else value for key, value in values.items()}


def folder_at(path: object) -> RunFolder:
    return RunFolder(Path(str(path)).expanduser().resolve())


def source_of(asked: dict[str, Any]) -> dict[str, Any]:
    """Return what tells one study's data from another's, given what notebook 01 is asked."""
    path = for_each_path(asked["data"], lambda path: path if path == EMBEDDED else str(locate(path).resolve()))
    return {"path": path, "fingerprint": asked["fingerprints"]["data"]}


def folder_for(asked: dict[str, Any], run_dir: str | Path | None, study: str = USUAL_STUDY) -> RunFolder:
    """Return the run folder for the data that notebook 01 is asked to read.

    That is `run_dir`, unless it holds something else. Without one, it is a folder in outputs/ that is named for the
    study and the data, with a number if that name is taken.
    """
    source = source_of(asked)
    if source["path"] != EMBEDDED:
        path = source["path"]
        data = "+".join(path) if isinstance(path, dict) else SUFFIXES.sub("", Path(path).name) or "data"
        study = data if study == USUAL_STUDY else f"{study}-{data}"
    folder = folder_at(run_dir or f"outputs/{study}")
    numbers = count(2)
    while objection := folder.objection(source):
        if run_dir:
            raise FaceveilError(objection)
        folder = folder_at(f"outputs/{study}-{next(numbers)}")
    return folder


def chosen_folder() -> RunFolder:
    """Return the run folder that notebook 01 chose when it last ran."""
    return folder_at(CHOSEN.read_text("utf-8") if CHOSEN.exists() else f"outputs/{USUAL_STUDY}")


def shown(path: Path) -> str:
    """Return a path as the user would type it: from the current folder, if it lies inside that."""
    here = Path().resolve()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
