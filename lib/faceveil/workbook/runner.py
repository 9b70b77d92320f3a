"""`faceveil run`: the notebooks in order, in parallel where they can be, and only those that are out of date."""

import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from filelock import Timeout
from tqdm import tqdm

from faceveil.core.errors import FaceveilError
from faceveil.data import locate
from faceveil.workbook.earlier import KEPT
from faceveil.workbook.folder import (
    COMPARISON,
    DATA,
    EER,
    FEATURES,
    GAN,
    SECURITY,
    STAGES,
    SUMMARIES,
    SWEEP,
    RunFolder,
    Stamp,
    part_name,
    stage_of,
)
from faceveil.workbook.ledger import digest
from faceveil.workbook.notebooks import SELECTION, input_fingerprints, notebook, own_keys
from faceveil.workbook.params import Params
from faceveil.workbook.places import shown, workbook_root
from faceveil.workbook.provenance import Provenance
from faceveil.workbook.summaries import write_summaries

if TYPE_CHECKING:
    from faceveil.workbook.kernel import Executed, Task

type Submit = Callable[[Task], Future[Executed]]
WARM_UP = "import faceveil.workbook.stages, faceveil.display.catalogue"


class Runner:
    def __init__(
        self, params: Params, folder: RunFolder, source: dict[str, str], *, jobs: int, scheduler: str | None = None
    ) -> None:
        self.params, self.folder, self.source, self.jobs, self.scheduler = params, folder, source, jobs, scheduler
        self.root = workbook_root()
        sys.path.append(str(self.root))
        for path in params.sources:
            if folder.path.is_relative_to(locate(path).resolve()):
                raise FaceveilError(f"the run folder would lie inside {path}: choose another with --out")
        if objection := folder.objection(source):
            raise FaceveilError(f"{objection} with --out")
        self._fingerprints, self._provenance = input_fingerprints(params, source), Provenance(params, self.root)
        self._needs_generators = False

    def run(self) -> int:
        """Returns the number of notebooks that were executed."""
        plan = self.folder.stamp(SWEEP) or Stamp(SWEEP)
        if all(map(self._is_current, (*STAGES, *plan.facts.get("parts", [])))):
            is_whole = all((self.folder.path / name).exists() for name in SUMMARIES)
            self._say_set_aside(self.folder.publish() if is_whole else write_summaries(self.folder))
            return 0
        with self._submitting() as submit:
            self._check_before_writing()
            self.folder.create(self.source)
            try:
                with self.folder.lock("run").acquire(timeout=0):
                    return self._execute_all(submit)
            except Timeout:
                raise FaceveilError(
                    f"another run is writing to {self.folder.path}: wait, or choose another --out"
                ) from None

    def _check_before_writing(self) -> None:
        """Refuse what cannot work, and say what is about to happen."""
        from faceveil.benchmark.configuration import left_out
        from faceveil.benchmark.design import feature_lengths
        from faceveil.data.account import describe_grouping
        from faceveil.schemes.gan import check_device
        from faceveil.workbook import steps

        samples = steps.read_samples(self.params)
        steps.bare_study(samples, self.params)
        planned = steps.plan(self.params, feature_lengths(samples, steps.choose_features(samples, self.params)))
        check_device(self.params.device)
        self._needs_generators = any(configuration.is_papers for configuration in planned)

        print(describe_grouping(samples))
        for sentence in left_out(self.params.schemes):
            print(sentence)
        for replaced in self._replaced():
            print(f"This replaces the results for {replaced} in {shown(self.folder.path)}.")
        if self.folder.is_of_earlier_release:
            print(f"The results of the earlier release are kept in {shown(self.folder.path / KEPT)}.")
        sys.stdout.flush()

    def _replaced(self) -> Iterator[str]:
        """Each parameter and input of the folder's results that this run has otherwise."""
        for stamp in self.folder.stamps():
            asked = self._asked(stamp.name) if stamp.id and stamp.name in STAGES else {}
            yield from (f"{key} {stamp.asked[key]}" for key, value in asked.items() if stamp.asked[key] != value)
            for key, fingerprint in stamp.facts.get("fingerprints", {}).items():
                if stamp.asked[key] == asked[key] and fingerprint != self._fingerprints[key]:
                    yield f"the earlier content of {asked[key]}"

    def _execute_all(self, submit: Submit) -> int:
        from faceveil.workbook.stage import Stage
        from faceveil.workbook.stages import SweepStage

        for stamp in self.folder.stamps():  # equal inputs would not show the results of other code to be stale
            if self.folder.is_fresh(stamp.name) and stamp.code not in ("", self._provenance.of(stamp)):
                self._say_set_aside(self.folder.withdraw(stamp.name).set_aside)
        scratch = self.folder.stages / "executing"
        scratch.mkdir(mode=0o700, exist_ok=True)

        with tqdm(total=5 + self._needs_generators, unit="notebook", dynamic_ncols=True, disable=None) as progress:
            executed = sum(self._execute({stage: {}}, submit, progress) for stage in (DATA, FEATURES))
            if self._needs_generators:
                executed += self._execute({GAN: {}}, submit, progress)
            elif not self._is_current(GAN):  # later stages still inherit its parameters
                skipped = Stage(GAN, self._parameters(GAN))
                self._say_set_aside(skipped.commit(GAN, skipped.asked, skipped.inputs).set_aside)
                self._sign(GAN)

            sweep = SweepStage(self._parameters(SWEEP))
            sweep.is_driven = True
            sweep.stamp_plan()
            self._sign(SWEEP)
            progress.total += len(sweep.planned)
            # The last schemes of the table are the slowest, and should not be the last to start.
            parts = {
                part_name(part.name): {key: part.columns[key] for key in SELECTION} for part in reversed(sweep.planned)
            }
            executed += self._execute(parts, submit, progress)
            executed += self._execute({SECURITY: {}, EER: {}}, submit, progress)
            executed += self._execute({COMPARISON: {}}, submit, progress)
        shutil.rmtree(scratch, ignore_errors=True)
        self._say_set_aside(write_summaries(self.folder))
        return executed

    def _execute(self, step: dict[str, dict[str, Any]], submit: Submit, progress: Any) -> int:
        """Notebooks that can run together, each with what it gets beyond its own parameters."""
        from faceveil.workbook.kernel import Task

        tasks = [
            Task(
                name,
                notebook(stage_of(name), self.root),
                self._parameters(stage_of(name)) | more,
                self.folder.stages / "executing",
            )
            for name, more in step.items()
            if not self._is_current(name)
        ]
        progress.set_description(stage_of(next(iter(step))))
        progress.update(len(step) - len(tasks))
        for future in as_completed(list(map(submit, tasks))):
            name, content, failure = future.result()
            if failure:
                self._stop_kernels()
                self._say_set_aside(
                    self.folder.withdraw(name).set_aside + self.folder.publish({f"notebooks/{name}.ipynb": content})
                )
                raise FaceveilError(f"{name} failed: {failure} (see {self.folder.path / 'notebooks' / name}.ipynb)")
            self._sign(name, content)
            progress.update()
        return len(tasks)

    @contextmanager
    def _submitting(self) -> Iterator[Submit]:
        """The kernels are the processes that work, so threads are enough to drive them."""
        from faceveil.workbook.kernel import Kernels, execute_once

        kernels, threads = Kernels(self.root, self.jobs), ThreadPoolExecutor(self.jobs)

        def stop_kernels() -> None:
            threads.shutdown(wait=False, cancel_futures=True)
            kernels.close()
            threads.shutdown()

        self._stop_kernels = stop_kernels
        if self.scheduler:
            with _dask_client(self.scheduler) as client:
                executor = client.get_executor(pure=False)
                yield lambda task: executor.submit(execute_once, task, self.root, self.jobs)
            return
        try:
            for _ in range(min(self.jobs, 2)):  # they load the library while this process checks the data
                threads.submit(lambda: kernels.own().send(WARM_UP))
            yield lambda task: threads.submit(kernels.execute, task)
        finally:
            stop_kernels()

    def _asked(self, stage: str) -> dict[str, Any]:
        return self.params.model_dump(include=set(own_keys(stage)))

    def _parameters(self, stage: str) -> dict[str, Any]:
        return {"run_dir": str(self.folder.path)} | self._asked(stage)

    def _is_current(self, name: str) -> bool:
        stamp = self.folder.stamp(name)
        return bool(
            stamp
            and stamp.id
            and stamp.code == self._provenance.of(stamp)
            and (name not in STAGES or stamp.asked == self._asked(name))  # the plan checks its parts
            and (name != DATA or stamp.facts["fingerprints"] == self._fingerprints)
            and (name != GAN or stamp.saved or not self._needs_generators)
            and self.folder.is_whole(stamp)
        )

    def _sign(self, name: str, executed: bytes = b"") -> None:
        """Vouch for the code behind a stamp, and keep the executed notebook with it."""
        stamp = self.folder.fresh(name)
        files = stamp.files | ({f"notebooks/{name}.ipynb": digest(executed)} if executed else {})
        signed = replace(stamp, code=self._provenance.of(stamp), files=files)
        self._say_set_aside(self.folder.commit(signed, {digest(executed): executed} if executed else {}).set_aside)

    def _say_set_aside(self, names: list[str]) -> None:
        for name in names:
            tqdm.write(f"A file of yours was in the way, and is now {name}.", sys.stderr)


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise FaceveilError("--scheduler needs Dask: in the project's folder run pip install '.[cluster]'") from None
    try:
        return Client(address, timeout=10)
    except OSError, ValueError:
        raise FaceveilError(f"no Dask scheduler answers at {address}: start one with 'dask scheduler'") from None
