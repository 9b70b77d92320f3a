"""Execute one notebook with papermill, in a kernel of this very environment."""

import logging
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, ClassVar, NamedTuple

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from faceveil.core.errors import FaceveilError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Task(NamedTuple):
    name: str
    notebook: Path
    parameters: dict[str, Any]
    output: Path
    cwd: Path
    cores: int


class OwnKernel(AsyncKernelManager):
    """A user's `python3` kernel may be another environment's, and parallel kernels would race for TCP ports."""

    running: ClassVar[set["OwnKernel"]] = set()

    def __init__(self, **options: Any) -> None:
        # A kernel that has done its work sometimes hangs on exit, and is ended after half of this time.
        super().__init__(**options, shutdown_wait_time=1)
        self._sockets = tempfile.TemporaryDirectory(prefix="faceveil-")
        if os.name == "posix":
            self.transport, self.ip = "ipc", f"{self._sockets.name}/kernel"
        self.running.add(self)

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*argv, "--HistoryManager.enabled=False"], language="python")

    @classmethod
    def kill_all(cls) -> None:
        for manager in list(cls.running):
            if (process := getattr(manager.provisioner, "process", None)) and process.poll() is None:
                with suppress(ProcessLookupError):  # a kernel leads a process group, which holds its workers
                    os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()


def execute(task: Task) -> str:
    """The executed notebook is kept, also when it fails."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    task.output.parent.mkdir(mode=0o700, exist_ok=True)
    handle, partial = tempfile.mkstemp(dir=task.output.parent, prefix=".", suffix=".ipynb")
    os.close(handle)
    environment = os.environ | ONE_THREAD | {"LOKY_MAX_CPU_COUNT": str(task.cores), "PYTHONNOUSERSITE": "1"}

    silent = {"stdout": DEVNULL, "stderr": DEVNULL}  # cells report their own errors

    class Kernel(OwnKernel):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"cwd": str(task.cwd), "env": environment} | silent)

    try:
        papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in (task.notebook, partial)),
            parameters=task.parameters,
            progress_bar=False,
            stderr_file=sys.stderr,  # the progress bars of long cells
            request_save_on_cell_execute=False,
            autosave_cell_every=0,
            kernel_manager_class=Kernel,
        )
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == FaceveilError.__name__ else f"{error.ename}: {error.evalue}"
        raise FaceveilError(f"{task.name} failed: {' '.join(cause.split())} (see {task.output})") from None
    except DeadKernelError:
        raise FaceveilError(f"{task.name} failed: its kernel died, perhaps out of memory; try --jobs 1") from None
    finally:
        Path(partial).replace(task.output)
    return task.name
