"""`faceveil run`: execute the notebooks that are out of date, in order, and side by side where they can be.

Each executed notebook is saved as a stage too. Its stamp holds a hash of the code that ran, and has the notebook's
results as its input. So a notebook is up to date for as long as that stage is fresh, and is asked the same.
"""

import os
import sys
from collections.abc import Mapping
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
    differences,
    library_hash,
    notebook,
    shipped,
)

if TYPE_CHECKING:
    from faceveil.workbook.kernel import Submit


class Step(NamedTuple):
    """One execution of a notebook. Notebook 04 has one for each configuration."""

    name: str  # of the stage that it saves
    asked: dict[str, Any]  # all that it depends on besides earlier stages; if that is empty, it is executed every time
    selection: Mapping[str, Any] = {}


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
        self.folder = places.folder_for(self._asked[DATA], run_dir, study)

    def run(self, jobs: int, scheduler: str | None) -> None:
        """Bring the run folder up to date. Nothing is written unless the parameters and the data can work."""
        sys.path.append(str(self._root))
        os.environ[DRIVEN] = "1"
        for path in self.params.sources:
            if self.folder.path.is_relative_to(locate(path).resolve()):
                raise FaceveilError(f"the run folder would lie inside {path}: choose another with --out")
        if self._is_current(Step(COMPARISON, self._asked)):
            self.folder.publish()  # one of its files may have been deleted
            return

        from faceveil.workbook.kernel import submitting

        with submitting(self._root, jobs, scheduler) as submit:
            self._announce()
            self.folder.create(places.source_of(self._asked[DATA]))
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
            if name in STAGES and (earlier := differences(stamp.asked, self._asked[name])):
                print(f"This replaces the results for {', '.join(earlier)} in {places.shown(self.folder.path)}.")
        sys.stdout.flush()

    def _execute_all(self, submit: Submit) -> None:
        """Execute the outdated notebooks in order, and 04 once for each configuration."""
        from faceveil.benchmark.configuration import plan
        from faceveil.workbook.parts import asked_of_part, part_name
        from faceveil.workbook.stage import Stage

        self._execute(submit, Step(DATA, self._asked[DATA]))
        self._execute(submit, Step(FEATURES, self._asked[FEATURES]))

        training = Stage(GAN, self._parameters(GAN))
        sweep = self.params.model_dump(include=set(STAGES[SWEEP]))
        configurations = plan(replace(training.study, params=training.params.updated(**sweep)))
        if any(configuration.is_papers for configuration in configurations):
            self._execute(submit, Step(GAN, self._asked[GAN]))
        elif not self._is_current(Step(GAN, self._asked[GAN])):
            training.finish()  # no scheme needs generators, but later notebooks still inherit the parameters of 03

        # Nothing notices every edit of a user's code, so their schemes are measured and attacked every time.
        Stage(SWEEP, self._parameters(SWEEP)).keep_recognitions()
        parts = []
        for configuration in reversed(configurations):  # the last schemes are the slowest, and should start first
            asked = asked_of_part(SWEEP, configuration, self.params) | {"notebook": self._asked[SWEEP]["code"]}
            selection = {key: configuration.columns[key] for key in SELECTION}
            parts.append(Step(part_name(SWEEP, configuration), {} if configuration.is_users else asked, selection))
        self._execute(submit, *parts)
        has_users = any(configuration.is_users for configuration in configurations)
        self._execute(submit, Step(SECURITY, {} if has_users else self._asked[SECURITY]), Step(EER, self._asked[EER]))
        # The last notebook is asked all that the others are, so its stamp alone shows that a whole run is up to date.
        self._execute(submit, Step(COMPARISON, {} if has_users else self._asked))

    def _execute(self, submit: Submit, *steps: Step) -> None:
        """Execute those of the steps that are out of date, side by side, and keep each executed notebook."""
        due = {}
        for step in steps:
            stage = step.name.partition("-")[0]
            path = notebook(stage, self._root)
            if not self._is_current(step):
                due[submit(path, {**self._parameters(stage), **step.selection}, self.folder.stages)] = step
        for future in tqdm(as_completed(due), stage, len(due), leave=False, unit="notebook", disable=None):
            name, asked, _ = due[future]
            content, failure = future.result()
            file = f"notebooks/{name}.ipynb"
            if failure:
                self.folder.remove([name])
                self.folder.save(name + EXECUTED, {}, {}, {}, {file: content})
                if path.parent != shipped("notebooks"):
                    failure += f". If {path.parent} is from another release of faceveil, move that folder away"
                raise FaceveilError(f"{name} failed: {failure} (see {self.folder.path / file})")
            self.folder.save(name + EXECUTED, asked, {name: self.folder.require(name).id}, {}, {file: content})
            self.executed += 1

    def _parameters(self, stage: str) -> dict[str, Any]:
        """Return what papermill sets in a notebook. None stands for the default, and overrides a saved value."""
        changed = self.params.changed()
        return {key: changed.get(key) for key in STAGES[stage]} | {"run_dir": str(self.folder.path)}

    def _is_current(self, step: Step) -> bool:
        stamp = self.folder.fresh().get(step.name + EXECUTED)
        return bool(stamp and step.asked and stamp.asked == step.asked)
