"""The paper's run on all cores, and the sliders in Chromium."""

import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import nbformat
from joblib import cpu_count

from faceveil.workbook.kernel import Task, execute
from speed.timing import row, seconds_and_memory
from support import command, executed, faceveil
from workbook.browser import jupyter_lab, run_all_cells

# From a key press to the frame that shows the new numbers.
SLIDER_MOVE = """async ([handle, key]) => {
    const numbers = document.querySelector('.faceveil-numbers'), started = performance.now();
    const changed = new Promise(done => new MutationObserver(done).observe(numbers, {childList: true, subtree: true}));
    document.querySelectorAll('.noUi-handle')[handle].dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
    await changed;
    await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""


def rows(scratch):
    ours, _ = seconds_and_memory(command("run"), cwd=scratch)
    notebooks = sorted(scratch.glob("outputs/paper/notebooks/*.ipynb"))
    for jobs, how in ((1, "one after another"), (cpu_count(), f"{cpu_count()} at a time")):
        yield row(
            "`faceveil run`",
            ours,
            f"starting its {len(notebooks)} kernels with their imports, {how}",
            starting(notebooks, scratch, jobs),
        )
    started = time.perf_counter()
    assert executed(faceveil("run", cwd=scratch)) == 0
    yield row("The same run again, which starts no kernel", time.perf_counter() - started)
    yield from sliders(scratch)


def starting(notebooks, scratch, jobs):
    """Each notebook's own import lines, and the libraries that it loads on first use."""
    tasks, late = [], {"03": "torch", "06": "torch"}
    for path in notebooks:
        source = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        imports = [
            *re.findall(r"^(?:from|import) .*", source, re.MULTILINE),
            f"import {late.get(path.name[:2], 'sys')}",
        ]
        bare = nbformat.read(path, 4)
        bare.cells = [nbformat.v4.new_code_cell("\n".join(imports))]
        nbformat.write(bare, scratch / path.name)
        tasks.append(Task(path.stem, scratch / path.name, {}, scratch / "bare" / path.name, scratch, 1))
    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as executor:
        list(executor.map(execute, tasks))
    return time.perf_counter() - started


def sliders(folder):
    if not shutil.which("chromium"):
        return
    with jupyter_lab(folder) as open_notebook:
        run_all_cells(page := open_notebook("05_eer_roc.ipynb"))
        page.locator(".faceveil-numbers").scroll_into_view_if_needed()
        for handle, name, keys in (
            (1, "threshold", ("PageUp", "PageDown")),
            (0, "template size", ("ArrowLeft", "ArrowRight")),
        ):
            moves = []
            for key in keys * 10:
                page.wait_for_timeout(300)
                moves.append(page.evaluate(SLIDER_MOVE, [handle, key]))
            yield row(f"A move of the {name} slider, in JupyterLab", median(moves))
