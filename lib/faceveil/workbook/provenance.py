"""Hashes of the code behind each stage, so that an edit redoes what it touches and nothing else."""

import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from faceveil.features.models import face_model
from faceveil.schemes import scheme_class
from faceveil.workbook.folder import FEATURES, SWEEP, Stamp, stage_of
from faceveil.workbook.notebooks import PACKAGE, code_cells, notebook
from faceveil.workbook.params import Params
from faceveil.workbook.summaries import versions


class Provenance:
    def __init__(self, params: Params, root: Path) -> None:
        self._root, self._params = root, params
        names = params.schemes.values() if isinstance(params.schemes, dict) else params.schemes
        self._own_modules = sorted({scheme_class(name).__module__ for name in names if ":" in name})
        self._library = _hash([repr(versions()), *sorted(PACKAGE.rglob("*.py")), *PACKAGE.rglob("*.j2")])
        self._notebook = cache(
            lambda stage: _hash(code for is_given, code in code_cells(notebook(stage, root)) if not is_given)
        )
        self._sources = cache(lambda module: _hash(self._files_of(module)))
        for module in self._own_modules:  # now, since an edit in the middle of a run must not pass for what ran
            self._sources(module)

    def of(self, stamp: Stamp) -> str:
        """The library, its dependencies and the notebook, with any face model or scheme of the user's that it runs."""
        stage = stage_of(stamp.name)
        parts = [self._library, self._notebook(stage)]
        if stage == FEATURES:
            parts += [model.identity for name in self._params.features or [] if (model := face_model(name))]
        elif stage != stamp.name:
            parts += [
                self._sources(module)
                for module in self._own_modules
                if stamp.asked.get("class", "").startswith(f"{module}:")
            ]
        elif stage > SWEEP:
            parts += map(self._sources, self._own_modules)
        return _hash(parts)

    def _files_of(self, module: str) -> list[Path]:
        """Its own, and those of the user's other modules that it names, directly or through them."""
        others = {}
        for name, loaded in list(sys.modules.items()):
            path = Path(getattr(loaded, "__file__", None) or "")
            if path.is_relative_to(self._root) and not (
                path.is_relative_to(sys.prefix) or path.is_relative_to(PACKAGE)
            ):
                others[name] = path
        files = [Path(sys.modules[module].__file__ or "")]
        for path in files:  # which grows
            words = set(re.findall(r"\w+", path.read_text("utf-8", "replace")))
            files += sorted({file for name, file in others.items() if name.rpartition(".")[2] in words} - set(files))
        return files


def _hash(parts: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    return digest.hexdigest()[:24]
