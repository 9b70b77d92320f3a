"""`faceveil run`: the notebooks in order, in parallel where they can be, and only those that are out of date."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import Timeout
from tqdm import tqdm

from faceveil.core.errors import FaceveilError
from faceveil.data import fingerprint, locate
from faceveil.display.report import versions, write_report
from faceveil.schemes import scheme_class
from faceveil.workbook import preflight
from faceveil.workbook.folder import (
    COMPARISON,
    DATA,
    EER,
    SECURITY,
    STAGES,
    SWEEP,
    RunFolder,
    Stamp,
    part_name,
    workbook_root,
)
from faceveil.workbook.lab import PACKAGE, notebook
from faceveil.workbook.params import EMBEDDED, Params
from faceveil.workbook.stage import own_keys
from faceveil.workbook.sweep import Sweep


class Runner:
    def __init__(self, params: Params, folder: RunFolder, *, jobs: int, scheduler: str | None = None) -> None:
        given = {"data": params.data, "background": params.background}
        paths = {key: locate(source).absolute() for key, source in given.items() if source and source != EMBEDDED}
        self.params, self.folder, self.jobs, self.scheduler = params.updated(**paths), folder, jobs, scheduler
        self.root = workbook_root()
        sys.path.append(str(self.root))
        for source in params.sources:
            if folder.path.is_relative_to(locate(source).resolve()):
                raise FaceveilError(f"the run folder would lie inside {source}: choose another with --out")
        self.fingerprints = [fingerprint(source) for source in params.sources]
        self.code = {stage: self._code(stage) for stage in STAGES}

    def run(self) -> int:
        """Returns the number of notebooks that were executed."""
        if all(map(self._is_current, {*STAGES, *self._parts()})):
            return 0
        preflight.check(self.params)
        self.folder.create()
        try:
            with self.folder.lock("run").acquire(timeout=0), self._executor() as executor:
                self._withdraw_outdated()
                with tqdm(total=len(STAGES) - 1, unit="notebook", dynamic_ncols=True) as progress:
                    executed = sum(self._execute(step, executor, progress) for step in self._steps(progress))
                self._remove_leftovers()
                write_report(self.folder)
                return executed
        except Timeout:
            raise FaceveilError(
                f"another run is writing to {self.folder.path}: wait, or choose another --out"
            ) from None

    def _steps(self, progress: Any) -> Iterator[dict[str, dict[str, Any]]]:
        """The notebooks that can run together, with their parameters beyond their own keys."""
        for stage in STAGES[: STAGES.index(SWEEP)]:
            yield {stage: {}}
        sweep = Sweep(self.folder.path, **self._asked(SWEEP))
        self._sign(SWEEP)
        progress.total += len(sweep.selected)
        yield {
            part_name(one.name): {"features": one.features, "scheme": one.scheme, "o": one.o} for one in sweep.selected
        }
        yield {SECURITY: {}, EER: {}}
        yield {COMPARISON: {}}

    def _execute(self, step: dict[str, dict[str, Any]], executor: Executor, progress: Any) -> int:
        from faceveil.workbook.kernel import Task, execute

        tasks = [
            Task(
                name=name,
                notebook=notebook(_stage_of(name), self.root),
                parameters={"run_dir": str(self.folder.path)} | self._asked(_stage_of(name)) | selection,
                output=self.folder.path / "notebooks" / f"{name}.ipynb",
                cwd=self.root,
                cores=self.jobs,
            )
            for name, selection in step.items()
            if not self._is_current(name)
        ]
        progress.set_description(_stage_of(next(iter(step))))
        progress.update(len(step) - len(tasks))
        for future in as_completed([executor.submit(execute, task) for task in tasks]):
            self._sign(future.result())
            progress.update()
        return len(tasks)

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        """The kernels are the processes that work, so threads are enough to drive them."""
        from faceveil.workbook.kernel import OwnKernel

        if self.scheduler:
            with _dask_client(self.scheduler) as client:
                yield client.get_executor(pure=False)
            return
        executor = ThreadPoolExecutor(self.jobs)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
            OwnKernel.kill_all()
            executor.shutdown()

    def _asked(self, stage: str) -> dict[str, Any]:
        return self.params.model_dump(include=set(own_keys(stage)))

    def _parts(self) -> list[str]:
        return list((self.folder.stamp(SWEEP) or Stamp(SWEEP)).facts.get("parts", []))

    def _is_current(self, name: str) -> bool:
        summary = name != COMPARISON or (self.folder.path / "report.html").exists()
        return self.folder.is_fresh(name) and self._is_as_asked(self.folder.fresh(name)) and summary

    def _is_as_asked(self, stamp: Stamp) -> bool:
        return (
            stamp.code == self.code[_stage_of(stamp.name)]
            and (stamp.name not in STAGES or stamp.asked == self._asked(stamp.name))  # the plan checks its parts
            and (stamp.name != DATA or stamp.facts.get("fingerprints") == self.fingerprints)
            and self.folder.is_whole(stamp)
        )

    def _withdraw_outdated(self) -> None:
        """Results of other code go before anything runs, since equal inputs would not show them to be stale."""
        with self.folder.lock():
            for stamp in self.folder.stamps():
                if stamp.id and stamp.code not in ("", self.code[_stage_of(stamp.name)]):
                    self.folder.withdraw(stamp)
            self.folder.withdraw_stale()

    def _remove_leftovers(self) -> None:
        """Notebooks that an earlier run, or a killed worker, left failed or half written."""
        for path in self.folder.path.glob("notebooks/*.ipynb"):
            if not self.folder.is_fresh(path.stem):
                path.unlink()

    def _sign(self, name: str) -> None:
        with self.folder.lock():
            self.folder.write(replace(self.folder.fresh(name), code=self.code[_stage_of(name)]))

    def _code(self, stage: str) -> str:
        """A hash of the notebook, the library, its dependencies and any scheme of the user's."""
        own = [scheme_class(name) for name in self.params.schemes if ":" in name and stage >= SWEEP]
        paths = [notebook(stage, self.root), *sorted(PACKAGE.rglob("*.py")), PACKAGE / "display/report.html.j2"]
        digest = hashlib.sha256(repr(versions()).encode())
        if own:
            paths += sorted({*(Path(inspect.getfile(scheme)) for scheme in own), *self._users_modules()})
        for path in paths:
            digest.update(path.read_bytes())
        return digest.hexdigest()[:24]

    def _users_modules(self) -> Iterator[Path]:
        for module in list(sys.modules.values()):
            path = Path(getattr(module, "__file__", None) or "")
            if path.is_relative_to(self.root) and not (path.is_relative_to(sys.prefix) or path.is_relative_to(PACKAGE)):
                yield path


def _stage_of(name: str) -> str:
    return name.partition("-")[0]


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise FaceveilError("--scheduler needs Dask: in the project's folder run pip install '.[cluster]'") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError):
        raise FaceveilError(f"no Dask scheduler answers at {address}: start one with 'dask scheduler'") from None
