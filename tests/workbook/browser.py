"""`faceveil lab` on loopback, and Chromium to drive it."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support import BIN, wait_for

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that cells out of sight are in the page too
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def serving(folder, program=BIN / "faceveil", *options):
    """Yields a function from a path to its URL."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, values in SETTINGS.items():
            path = Path(scratch, "config/lab/user-settings/@jupyterlab", f"{name}.jupyterlab-settings")
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))
        environment = os.environ | {"JUPYTER_RUNTIME_DIR": scratch, "JUPYTER_CONFIG_DIR": f"{scratch}/config"}
        offline = ["--no-browser", "--port=0", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
        server = subprocess.Popen(
            [program, "lab", *offline, *options], cwd=folder, env=environment, stderr=subprocess.DEVNULL
        )
        try:
            info = json.loads(
                wait_for(lambda: "".join(path.read_text() for path in Path(scratch).glob("jpserver-*.json")))
            )
            yield lambda path: f"http://127.0.0.1:{info['port']}/{path}?token={info['token']}"
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):  # a server that has only just started can miss the signal
                server.wait(10)
            server.kill()
            server.wait()


@contextmanager
def jupyter_lab(folder):
    """Yields a function that opens a notebook."""
    with serving(folder) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=30_000)

        def open_notebook(name):
            page.goto(url(f"lab/workspaces/{name[:2]}/tree/notebooks/{name}" if name else ""))
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
            )
            return page

        yield open_notebook


def run_all_cells(page):
    finished = page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    assert finished, page.locator(".jp-OutputArea-output").last.inner_text()
