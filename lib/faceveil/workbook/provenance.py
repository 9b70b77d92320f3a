"""Hashes of the code behind each stage, so that an edit redoes what it touches and nothing else."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from faceveil.features.models import face_model
from faceveil.schemes import scheme_class
from faceveil.workbook.folder import FEATURES, SWEEP, Stamp, stage_of
from faceveil.workbook.notebooks import PACKAGE, code_cells, notebook
from faceveil.workbook.own_code import source_hash
from faceveil.workbook.params import Params
from faceveil.workbook.summaries import versions


class Provenance:
    def __init__(self, params: Params, root: Path) -> None:
        self._params = params
        names = params.schemes.values() if isinstance(params.schemes, dict) else params.schemes
        modules = sorted({scheme_class(name).__module__ for name in names if ":" in name})
        self._library = _hash([repr(versions()), *sorted(PACKAGE.rglob("*.py")), *PACKAGE.rglob("*.j2")])
        self._notebook = cache(
            lambda stage: _hash(code for is_given, code in code_cells(notebook(stage, root)) if not is_given)
        )
        # Hashed now, since an edit in the middle of a run must not pass for what ran.
        self._sources = {module: source_hash(module, root) for module in modules}

    def of(self, stamp: Stamp) -> str:
        """The library, its dependencies and the notebook, with any face model or scheme of the user's that it runs."""
        stage = stage_of(stamp.name)
        parts = [self._library, self._notebook(stage)]
        if stage == FEATURES:
            parts += [model.identity for name in self._params.features or [] if (model := face_model(name))]
        elif stage > SWEEP:  # a part of the sweep has its scheme's source in what it was asked
            parts += self._sources.values()
        return _hash(parts)


def _hash(parts: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    return digest.hexdigest()[:24]
