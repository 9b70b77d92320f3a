"""The explorers in a real browser, whose sliders can disagree with what the Python widgets hold."""

import nbformat
import pytest
from playwright.sync_api import expect

from support import needs_chromium
from workbook.browser import jupyter_lab, run_all_cells

CELLS = [
    """
import faceveil
from faceveil.display.explorers.size import SizeExplorer
from faceveil.display.explorers.threshold import ThresholdExplorer

result = faceveil.evaluate("orl", repeats=1, ga_generations=1, gan_epochs=1, max_victims=2, progress=False)
""",
    "ThresholdExplorer(result)",
    "SizeExplorer(result)",
]


def drag(page, slider, share):
    """Drag a slider's handle to this share of its track."""
    slider.locator(".noUi-handle").hover()
    track = slider.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], track["y"], steps=8)
    page.mouse.up()


@needs_chromium
@pytest.mark.slow
def test_the_size_slider_reaches_every_size_of_each_feature_type_and_says_which_is_shown(tmp_path):
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, tmp_path / "notebooks/sliders.ipynb")

    with jupyter_lab(tmp_path) as open_notebook:
        page = open_notebook("sliders.ipynb")
        run_all_cells(page)
        expect(page.locator(".widget-vbox")).to_have_count(2)
        for explorer in page.locator(".widget-vbox").all():
            slider = explorer.locator(".widget-slider").first
            numbers = explorer.locator(".faceveil-numbers")
            # After the switch the size is the nearest to the one before. Then the handle is dragged.
            for features, nearest, share, dragged_to in (
                ("Binary codes", "50×50", 1.05, "200×200"),
                ("Eigenfaces", "100×100", 1.05, "100×100"),
                ("Binary codes", "100×100", 8 / 11, "40×40"),
                ("Eigenfaces", "50×50", -0.05, "1×1"),
            ):
                before = numbers.inner_text()
                explorer.get_by_label("features").select_option(features)
                expect(numbers).not_to_have_text(before)
                expect(numbers).to_contain_text(nearest)
                expect(slider).to_contain_text(nearest)
                drag(page, slider, share)
                expect(numbers).to_contain_text(dragged_to)
                expect(slider).to_contain_text(dragged_to)

        # Nothing can be typed into a slider, so it never shows a threshold that is not used.
        expect(page.locator(".widget-slider [contenteditable=true]:visible")).to_have_count(0)
