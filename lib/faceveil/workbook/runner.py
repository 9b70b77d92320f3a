"""`faceveil run`: execute the notebooks that are out of date, in order, and side by side where they can be.

Each executed notebook is saved as a stage too. Its stamp holds a hash of the code that ran, and has the notebook's
results as its input. So a notebook is up to date for as long as that stage is fresh, and is asked the same.
"""

import os
import sys
from concurrent.futures import as_completed
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import Timeout
from tqdm import tqdm

from faceveil.core.errors import FaceveilError
from faceveil.core.files import digest
from faceveil.core.params import Params
from faceveil.data import locate
from faceveil.workbook import places
from faceveil.workbook.notebooks import (
    COMPARISON,
    DATA,
    DRIVEN,
    EER,
    EXECUTED,
    FEATURES,
    GAN,
    SECURITY,
    SELECTION,
    STAGES,
    SWEEP,
    asked_of,
    code_of,
    library_hash,
    notebook,
    shipped,
)

if TYPE_CHECKING:
    from faceveil.workbook.kernel import Submit

FINISHED = "finished"  # the stage that marks a whole run as done, so that the next call need not load the library


class Step(NamedTuple):
    """One execution of a notebook. Notebook 04 has one for each configuration."""

    name: str  # of the stage that it saves
    notebook: str
    asked: dict[str, Any]  # all that it depends on besides earlier stages
    selection: dict[str, Any] = {}  # noqa: RUF012
    is_always_due: bool = False


class Runner:
    """One call of `faceveil run`.

    Args:
        params: all parameters, with absolute paths.
        run_dir: the run folder. Without one, it is named for the data and for `study`.
        study: the name of the parameter file.
    """

    def __init__(self, params: Params, run_dir: str | Path | None, study: str) -> None:
        self.params = params
        self.executed = 0  # how many notebooks so far
        self._root = places.workbook_root()
        # The code is hashed now, since an edit in the middle of a run must not pass for the code that ran.
        self._asked = {}
        for stage in STAGES:
            cells = code_of(notebook(stage, self._root), parameters=False)
            self._asked[stage] = asked_of(stage, params) | {"code": library_hash() + digest(cells.encode())}
        self._source = places.source_of(self._asked[DATA])
        self.folder = places.folder_at(run_dir) if run_dir else places.folder_for(self._source, study)

    def run(self, jobs: int, scheduler: str | None) -> None:
        """Bring the run folder up to date. Nothing is written unless the parameters and the data can work."""
        sys.path.append(str(self._root))
        os.environ[DRIVEN] = "1"
        for path in self.params.sources:
            if self.folder.path.is_relative_to(locate(path).resolve()):
                raise FaceveilError(f"the run folder would lie inside {path}: choose another with --out")
        if objection := self.folder.objection(self._source):
            raise FaceveilError(f"{objection} with --out")
        if self._is_current(FINISHED, self._asked):
            self.folder.publish()  # one of its files may have been deleted
            return

        from faceveil.workbook.kernel import submitting

        with submitting(self._root, jobs, scheduler) as submit:
            self._announce()
            self.folder.create(self._source)
            try:
                with self.folder.lock("run").acquire(timeout=0):
                    self._execute_all(submit)
            except Timeout:
                raise FaceveilError(
                    f"another run is writing to {self.folder.path}: wait, or choose another --out"
                ) from None

    def _announce(self) -> None:
        """Refuse what cannot work, and say how the samples were grouped and which results will be replaced."""
        from faceveil.benchmark.configuration import preview
        from faceveil.benchmark.study import read_samples

        print(preview(read_samples(self.params), self.params, self.params.schemes), end="")
        for name, stamp in self.folder.fresh().items():
            for key, value in stamp.asked.items():
                if name in STAGES and self._asked[name][key] != value:
                    earlier = "the earlier content of the data" if key == "fingerprints" else f"{key} {value}"
                    print(f"This replaces the results for {earlier} in {places.shown(self.folder.path)}.")
        sys.stdout.flush()

    def _execute_all(self, submit: Submit) -> None:
        from faceveil.benchmark.configuration import plan
        from faceveil.workbook.parts import asked_of_part, part_name
        from faceveil.workbook.stage import Stage

        steps = {stage: Step(stage, stage, self._asked[stage]) for stage in STAGES}
        self._execute(submit, [steps[DATA]])
        self._execute(submit, [steps[FEATURES]])

        # Later notebooks inherit the parameters of 03, even if no scheme needs its generators.
        training = Stage(GAN, self._parameters(GAN))
        sweep_params = training.params.updated(**self.params.model_dump(include=set(STAGES[SWEEP])))
        configurations = plan(replace(training.study, params=sweep_params))
        if any(configuration.is_papers for configuration in configurations):
            self._execute(submit, [steps[GAN]])
        elif not self._is_current(GAN + EXECUTED, self._asked[GAN]):
            training.finish()

        Stage(SWEEP, self._parameters(SWEEP)).keep_recognitions()
        parts = []
        for configuration in reversed(configurations):  # the last schemes are the slowest, and should start first
            asked = asked_of_part(SWEEP, configuration, sweep_params) | {"notebook": self._asked[SWEEP]["code"]}
            selection = {key: configuration.columns[key] for key in SELECTION}
            parts.append(Step(part_name(SWEEP, configuration), SWEEP, asked, selection, configuration.is_users))
        self._execute(submit, parts)

        # Nothing tells whether a user's code has been edited, so their schemes are measured and attacked every time.
        has_users = any(configuration.is_users for configuration in configurations)
        self._execute(submit, [steps[SECURITY]._replace(is_always_due=has_users), steps[EER]])
        self._execute(submit, [steps[COMPARISON]._replace(is_always_due=has_users)])
        if not has_users:
            ids = {name: stamp.id for name, stamp in self.folder.fresh().items() if name != FINISHED}
            self.folder.save(FINISHED, self._asked, ids, {}, {})

    def _execute(self, submit: Submit, steps: list[Step]) -> None:
        """Execute those of the steps that are due, side by side, and keep each executed notebook."""
        due = {}
        for step in steps:
            if step.is_always_due or not self._is_current(step.name + EXECUTED, step.asked):
                parameters = self._parameters(step.notebook) | step.selection
                due[submit(notebook(step.notebook, self._root), parameters, self.folder.stages)] = step
        for future in tqdm(as_completed(due), steps[0].notebook, len(due), leave=False, unit="notebook", disable=None):
            step = due[future]
            content, failure = future.result()
            files = {f"notebooks/{step.name}.ipynb": content}
            if failure:
                self.folder.remove([step.name])
                self.folder.save(step.name + EXECUTED, {}, {}, {}, files)
                raise FaceveilError(
                    f"{step.name} failed: {failure} (see {self.folder.path / min(files)}){self._hint(step)}"
                )
            self.folder.save(
                step.name + EXECUTED, step.asked, {step.name: self.folder.require(step.name).id}, {}, files
            )
            self.executed += 1

    def _hint(self, step: Step) -> str:
        folder = notebook(step.notebook, self._root).parent
        if folder == shipped("notebooks"):
            return ""
        return f". If the notebooks in {folder} are from another release of faceveil, move that folder away"

    def _parameters(self, stage: str) -> dict[str, Any]:
        """Return what papermill sets in a notebook. None stands for the default, and overrides a saved value."""
        changed = self.params.changed()
        return {key: changed.get(key) for key in STAGES[stage]} | {"run_dir": str(self.folder.path)}

    def _is_current(self, name: str, asked: dict[str, Any]) -> bool:
        stamp = self.folder.fresh().get(name)
        return stamp is not None and stamp.asked == asked
