"""Execute notebooks with papermill, in kernels of this very environment.

A kernel's imports take longer than most notebooks do. So each thread keeps its kernel, and empties it after each.
"""

import logging
import os
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from faceveil.core.errors import FaceveilError
from faceveil.workbook.lab import keep_still_pictures
from faceveil.workbook.notebooks import DRIVEN

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
LONGEST_SOCKET_FOLDER = 60  # a socket's whole path must stay under about 100 bytes
# Frozen, the imports' objects are not walked again by every collection.
EMPTY = "get_ipython().reset(new_session=False); import gc as _gc; _gc.collect(); _gc.freeze()"


class Task(NamedTuple):
    name: str
    notebook: Path
    parameters: dict[str, Any]
    scratch: Path  # a private folder


class Executed(NamedTuple):
    name: str
    notebook: bytes  # with its outputs, also where it failed
    failure: str


class _LastingClient(AsyncKernelClient):
    """It stays connected from one notebook to the next."""

    is_ready = False

    def start_channels(self, *arguments: Any, **options: Any) -> None:
        if not self.is_ready:
            super().start_channels(*arguments, **options)

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        if not self.is_ready:
            await self._async_wait_for_ready(timeout)
            self.is_ready = True


class Kernel(AsyncKernelManager):
    """A user's `python3` kernel may be another environment's, and parallel kernels would race for TCP ports."""

    def __init__(self, cwd: Path, cores: int) -> None:
        super().__init__(client_factory=_LastingClient)
        is_short = len(tempfile.gettempdir().encode()) <= LONGEST_SOCKET_FOLDER or os.name != "posix"
        self._sockets = tempfile.TemporaryDirectory(prefix="faceveil-", dir=None if is_short else "/tmp")
        self.connection_file = f"{self._sockets.name}/connection.json"
        if os.name == "posix":
            self.transport, self.ip = "ipc", f"{self._sockets.name}/kernel"
        environment = os.environ | ONE_THREAD | {"LOKY_MAX_CPU_COUNT": str(cores), "PYTHONNOUSERSITE": "1", DRIVEN: "1"}
        run_sync(self.start_kernel)(
            cwd=str(cwd), env=environment, stdout=DEVNULL, stderr=DEVNULL
        )  # cells report errors
        self._client = super().client()

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*argv, "--HistoryManager.enabled=False"], language="python")

    def client(self, **options: Any) -> Any:
        return self._client

    def send(self, code: str) -> None:
        """It runs before whatever is sent next. Nobody waits for it, or hears of its errors."""
        self._client.start_channels()
        run_sync(self._client.wait_for_ready)(120)
        self._client.execute(code, silent=True, stop_on_error=False)

    def execute(self, task: Task) -> Executed:
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        failure = ""
        with tempfile.TemporaryDirectory(dir=task.scratch) as scratch:
            output = Path(scratch, task.notebook.name)
            try:
                papermill.execute_notebook(
                    *(str(path).replace("{", "{{").replace("}", "}}") for path in (task.notebook, output)),
                    parameters=task.parameters,
                    progress_bar=False,
                    stderr_file=sys.stderr,  # the progress bars of long cells
                    request_save_on_cell_execute=False,
                    autosave_cell_every=0,
                    store_widget_state=False,
                    km=self,
                )
                self.send(EMPTY)
            except papermill.PapermillExecutionError as error:
                failure = error.evalue if error.ename == FaceveilError.__name__ else f"{error.ename}: {error.evalue}"
            except DeadKernelError:
                failure = "its kernel died, perhaps out of memory; try --jobs 1"
            notebook = nbformat.reader.reads(output.read_text("utf-8"))
        keep_still_pictures({"type": "notebook", "content": notebook})
        return Executed(task.name, nbformat.v4.writes(notebook).encode(), " ".join(failure.split()))

    def kill(self) -> None:
        if (process := getattr(self.provisioner, "process", None)) and process.poll() is None:
            with suppress(ProcessLookupError):  # a kernel leads a process group, which holds its workers
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()
        self._sockets.cleanup()


class Kernels:
    """One for each thread that asks."""

    def __init__(self, cwd: Path, cores: int) -> None:
        self._options, self._is_closed = (cwd, cores), False
        self._by_thread: dict[int, Kernel] = {}

    def own(self) -> Kernel:
        if threading.get_ident() not in self._by_thread:
            self._by_thread[threading.get_ident()] = Kernel(*self._options)
        if self._is_closed:  # the run was interrupted while this kernel started
            self.close()
            raise InterruptedError
        return self._by_thread[threading.get_ident()]

    def execute(self, task: Task) -> Executed:
        return self.own().execute(task)

    def close(self) -> None:
        self._is_closed = True
        for kernel in list(self._by_thread.values()):
            kernel.kill()


def execute_once(task: Task, cwd: Path, cores: int) -> Executed:
    """In a kernel of its own, for a cluster's worker, which outlives the run and its code."""
    kernel = Kernel(cwd, cores)
    try:
        return kernel.execute(task)
    finally:
        kernel.kill()
        kernel.client().stop_channels()
