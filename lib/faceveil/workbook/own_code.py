"""The user's own modules: which files a scheme stands on, and what to do once one of them is edited."""

import hashlib
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from faceveil.workbook.notebooks import PACKAGE

_last_look = time.time()


def source_hash(module: str, root: Path) -> str:
    """Of the module's file and of the user's others that it names, directly or through them, imported yet or not."""
    files = [Path(sys.modules[module].__file__ or "")]
    digest = hashlib.sha256()
    for path in files:  # which grows
        digest.update(content := path.read_bytes())
        words = set(re.findall(r"\w+", content.decode(errors="replace")))
        for folder in (root, path.parent):
            files += sorted(set(_named_modules(folder, words)) - set(files))
    return digest.hexdigest()[:24]


def forget_edited_modules(root: Path) -> None:
    """A kernel that stays open would go on running the code as it was first imported, and so would its workers."""
    global _last_look
    loaded, since, _last_look = _loaded(root), _last_look, time.time()
    if any(not path.exists() or path.stat().st_mtime >= since - 1 for path in loaded.values()):
        from joblib.externals.loky import get_reusable_executor

        for name in loaded:
            del sys.modules[name]
        get_reusable_executor(reuse=True).shutdown()


def _named_modules(folder: Path, words: set[str]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.suffix == ".py" and path.stem in {*words, "__init__"}:
            yield path
        elif path.name in words and path.is_dir() and not path.is_symlink() and path != PACKAGE:
            yield from _named_modules(path, words)


def _loaded(root: Path) -> dict[str, Path]:
    found = {}
    for name, module in list(sys.modules.items()):
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_installed = path.is_relative_to(sys.prefix) or path.is_relative_to(PACKAGE) or "site-packages" in path.parts
        if name != "__main__" and path.is_relative_to(root) and not is_installed:
            found[name] = path
    return found
