"""The paper's run on all cores, and the sliders in Chromium."""

import shutil
from statistics import median

from speed.timing import once, row
from support import code_blocks, faceveil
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
    yield row("`faceveil run`, the paper's study in 29 notebooks", once(lambda: faceveil("run", cwd=scratch)))
    yield row("The same again, which starts no kernel", once(lambda: faceveil("run", cwd=scratch)))
    yield from sliders(scratch)

    source = code_blocks("docs/own-scheme.md")[0]
    study = "run", "-p", "features", "pca", "-p", "schemes", "[biohash, iom, mlp_hash, mine:Shuffle]", "--out", "own"
    (scratch / "mine.py").write_text(source)
    first = once(lambda: faceveil(*study, cwd=scratch))
    (scratch / "mine.py").write_text(source + "# edited")
    again = once(lambda: faceveil(*study, cwd=scratch))
    yield row("A run of one's own scheme and three peers, after an edit", again, "its first run", first)


def sliders(folder):
    if not shutil.which("chromium"):
        return
    with jupyter_lab(folder) as open_notebook:
        run_all_cells(page := open_notebook("05_eer_roc.ipynb"))
        page.locator(".faceveil-numbers").scroll_into_view_if_needed()
        for handle, name, keys in (
            (2, "threshold", ("PageUp", "PageDown")),
            (0, "template size", ("ArrowLeft", "ArrowRight")),
        ):
            moves = []
            for key in keys * 10:
                page.wait_for_timeout(300)
                moves.append(page.evaluate(SLIDER_MOVE, [handle, key]))
            yield row(f"A move of the {name} slider, in JupyterLab", median(moves))
