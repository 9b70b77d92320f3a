"""Where the notebooks are, and which run folder a study goes to."""

import re
from itertools import count
from pathlib import Path

from faceveil.data import EMBEDDED, fingerprint, locate
from faceveil.workbook.folder import DATA, RunFolder
from faceveil.workbook.ledger import write_privately
from faceveil.workbook.params import Params

USUAL_STUDY = "paper"
CHOSEN = "outputs/.chosen-run"  # notebook 01 writes its run folder here, and later notebooks follow it
SUFFIXES = re.compile(r"(\.tar)?\.(tar|gz|bz2|xz|zst|tgz|zip|npz|csv|tsv|mat|parquet)$", re.IGNORECASE)


def workbook_root() -> Path:
    """JupyterLab runs a notebook in notebooks/, and papermill runs it where it was called."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" and (here / f"{DATA}.ipynb").exists() else here


def folder_at(path: str | Path) -> RunFolder:
    return RunFolder((workbook_root() / Path(path).expanduser()).resolve())


def source_of(params: Params) -> dict[str, str]:
    """What tells one study's data from another's."""
    path = EMBEDDED if params.data == EMBEDDED else str(locate(params.data).resolve())
    return {"path": path, "fingerprint": fingerprint(params.data)}


def folder_for(source: dict[str, str], study: str = USUAL_STUDY) -> RunFolder:
    """In outputs/, named for the study and the data, and numbered where something else has that name."""
    if source["path"] != EMBEDDED:
        data = SUFFIXES.sub("", Path(source["path"]).name) or "data"
        study = data if study == USUAL_STUDY else f"{study}-{data}"
    folders = (folder_at(f"outputs/{study}" + f"-{number}" * (number > 1)) for number in count(1))
    return next(folder for folder in folders if not folder.objection(source))


def chosen_folder() -> RunFolder:
    path = workbook_root() / CHOSEN
    return folder_at(path.read_text("utf-8") if path.exists() else f"outputs/{USUAL_STUDY}")


def choose_folder(folder: RunFolder) -> None:
    write_privately(workbook_root() / CHOSEN, shown(folder.path).encode())


def shown(path: Path) -> str:
    """From the workbook's root, where it lies inside that."""
    root = workbook_root().resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
