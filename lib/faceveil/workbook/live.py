"""What a notebook needs while it stays open in JupyterLab, where its cells run again and in any order."""

import sys
from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython
from joblib.externals.loky import get_reusable_executor

from faceveil.core.errors import FaceveilError

_checks: list[Callable[[], None]] = []  # holds that of the stage which this kernel started last


def watch(check: Callable[[], None]) -> None:
    """Call `check` after each cell, since plain code never calls it, and follow edits to the user's own modules."""
    shell = get_ipython()
    if shell is None:
        return
    if not _checks:
        shell.events.register("post_run_cell", _after_cell)
        shell.run_line_magic("load_ext", "autoreload")
        shell.run_line_magic("autoreload", "all")
    _checks[:] = [check]
    get_reusable_executor(reuse=True).shutdown()  # its workers would keep a module as they first imported it


def _after_cell(cell: Any) -> None:
    source = cell.info.raw_cell
    if not cell.success and "own_schemes" in source:
        # The cells below would go on showing, and writing, the result of the schemes that this cell had before.
        get_ipython().user_ns["result"] = None  # type: ignore[union-attr]
    is_parameter_cell = "run_dir =" in source
    if cell.success and not is_parameter_cell:
        try:
            _checks[0]()
        except FaceveilError as error:
            print(f"faceveil: this is out of date, since {error}", file=sys.stderr)
