"""Where the notebooks are, and JupyterLab on them."""

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).parents[1]


def shipped(folder: str) -> Path:
    """`notebooks` or `params`: inside an installed wheel, or beside lib/ in a checkout."""
    inside = PACKAGE / {"notebooks": "notebooks", "params": "studies"}[folder]
    return inside if inside.is_dir() else PACKAGE.parents[1] / folder


def notebook(stage: str, root: Path) -> Path:
    """The user's own copy where `faceveil lab` has laid one, so that edits to it take effect."""
    own = root / "notebooks" / f"{stage}.ipynb"
    is_laid_out = own.exists() and not (root / "stages").exists()
    return own if is_laid_out else shipped("notebooks") / own.name


def lay_out(root: Path) -> None:
    """Copy the notebooks and parameter files that are missing. Nothing is overwritten."""
    for folder, pattern in (("notebooks", "*.ipynb"), ("params", "*.yml")):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for source in shipped(folder).glob(pattern):
            if not (root / folder / source.name).exists():
                shutil.copyfile(source, root / folder / source.name)


def launch(root: Path, options: list[str]) -> NoReturn:
    lay_out(root)
    os.chdir(root)
    # The environment's kernel, which is named python3 and runs `python`, must win over a user's own.
    os.environ.update(JUPYTER_PREFER_ENV_PATH="1", PYTHONNOUSERSITE="1")
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", *as_root, *options])
