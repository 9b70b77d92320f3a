"""A notebook's link to the run folder: it checks the parameters, loads earlier results, and keeps its own."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython.display import HTML, display
from threadpoolctl import threadpool_limits

from faceveil.benchmark.configuration import Configuration, plan
from faceveil.benchmark.recognition import Recognition, measure
from faceveil.benchmark.security import Security, attack
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.core.files import write_privately
from faceveil.core.packing import as_array, flattened, from_array, nested
from faceveil.core.params import validated
from faceveil.core.version import versions
from faceveil.data import Samples
from faceveil.display.catalogue import exhibits
from faceveil.display.exhibits.files import samples_file, score_files
from faceveil.display.explorers import Explorer
from faceveil.display.words import listed
from faceveil.result import Result
from faceveil.workbook import live, places, saving
from faceveil.workbook.folder import Stamp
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
    differences,
)
from faceveil.workbook.parts import asked_of_part, part_name

# The stages that each notebook builds on. It inherits their parameters.
NEEDS = {
    DATA: [],
    FEATURES: [DATA],
    GAN: [FEATURES],
    SWEEP: [GAN],
    EER: [SWEEP],
    SECURITY: [SWEEP],
    COMPARISON: [EER, SECURITY],
}


class Stage:
    """One notebook's step of a run. A notebook makes one at its top, and ends with one of the `keep_` methods.

    Args:
        name: the notebook's name, such as "02_features".
        variables: the notebook's `globals()`, which hold its parameters.
    """

    def __init__(self, name: str, variables: Mapping[str, Any]) -> None:
        threadpool_limits(1)  # the last digits must not depend on the number of cores
        places.enter_workbook()
        self.name = name
        self._started = perf_counter()
        self._variables = variables
        self._given = {key: variables.get(key) for key in (*STAGES[name], "run_dir")}
        self._is_live = DRIVEN not in os.environ

        values = dict(self._given)
        run_dir = values.pop("run_dir")
        self.folder = places.folder_at(run_dir) if run_dir else places.chosen_folder()
        self._selection = {key: variables[key] for key in SELECTION if name == SWEEP and variables.get(key) is not None}
        sweep = self.folder.fresh().get(SWEEP)
        if sweep and self._selection and all(value is None for value in values.values()):
            values |= sweep.params  # a part of the sweep keeps the plan of its run

        self.inputs = {}
        for source in NEEDS[name]:
            stamp = self.folder.require(source)
            self.inputs[source] = stamp.id
            values = {**stamp.params, **values}
        self.params = validated(places.anchored(values))
        self.asked = asked_of(name, self.params)
        if name == DATA:
            self.folder = places.folder_for(self.asked, run_dir)
        if not run_dir:
            self._protect_finished_results(variables.get("replace_run"))
        if self._is_live:
            live.watch(self.check)

    def _repr_html_(self) -> str:
        settings = [f"{key} = {self.asked[key]}" for key in STAGES[self.name] if self.asked[key] not in (None, {}, [])]
        data = ", ".join(places.shown(Path(path)) for path in self.params.sources)
        return (
            f'<p class="mathjax_ignore"><b>Run:</b> {escape(places.shown(self.folder.path))} &emsp; <b>Data:</b> '
            f"{escape(data)}<br><small>{escape(', '.join(settings))}</small></p>"
        )

    def check(self) -> None:
        """Raise an error that says what to run, if this notebook's parameters or inputs have changed since its top."""
        for key, value in self._given.items():
            if self._variables.get(key) != value:
                raise FaceveilError(f"{key} has changed since this notebook's first cells ran: run it from the top")
        chosen = places.chosen_folder()
        if self.name != DATA and not self._given["run_dir"] and chosen != self.folder:
            raise FaceveilError(f"01 has chosen the run {places.shown(chosen.path)}: run the notebooks from 02")
        stamps = self.folder.stamps()
        for source, source_id in self.inputs.items():
            if reason := self.folder.why_stale(source, stamps):
                raise FaceveilError(f"{reason} and the notebooks after it, this one from the top")
            if stamps[source].id != source_id:
                raise FaceveilError(f"{source[:2]} has changed since this notebook started: run this one from the top")

    def show(self, result: Result, *names: str) -> None:
        """Display the report's exhibits of these names, as far as they apply to the result."""
        self.check()
        display(*exhibits(result, *names))

    def explore(self, explorer: Explorer) -> None:
        """Display sliders, which stop drawing once this notebook is out of date."""
        self.check()
        explorer.check = self.check
        display(explorer)

    @cached_property
    def study(self) -> Study:
        """The study as the earlier notebooks have left it. In 02 it has only its samples."""
        self.check()
        study = saving.unpack_study(self._read(DATA if self.name == FEATURES else FEATURES), self.params)
        if self.name > GAN:
            study.generators.update(nested(self._read(GAN)).get("generators", {}))
        return study

    @property
    def ablation(self) -> pd.DataFrame | None:
        """The table of notebook 03, unless the run has left that notebook out."""
        packed = self._read(GAN).get("ablation")
        return None if packed is None else pd.DataFrame(from_array(packed))

    def select(self, configurations: Sequence[Configuration]) -> list[Configuration]:
        """Return those of the configurations that notebook 04's `features`, `scheme` and `o` select."""
        selected = [each for each in configurations if self._selection.items() <= each.columns.items()]
        if not selected:
            names = ", ".join(each.name for each in configurations)
            raise FaceveilError(f"nothing in the sweep has {self._selection}; it holds {names}")
        return selected

    def measured(self, configurations: Sequence[Configuration]) -> list[Recognition]:
        """Return what `measure` gives, from the run folder as far as notebook 04 has kept it there."""
        self.check()
        for recognition in measure(self.study, self._missing(SWEEP, configurations)):
            self._keep_recognition(recognition)
        return [saving.unpack_recognition(each, self._read(part_name(SWEEP, each))) for each in configurations]

    def attacked(self, recognitions: Sequence[Recognition]) -> list[Security]:
        """Return what `attack` gives for what `measured` returned, from the run folder as far as it is kept there."""
        self.check()
        schemes = [each.configuration for each in recognitions if not each.configuration.is_baseline]
        missing = self._missing(SECURITY, schemes)
        if self.name == SECURITY:  # the attacks on a user's own scheme may have been edited
            missing += [each for each in schemes if each.is_users]
        for security in attack(self.study, [each for each in recognitions if each.configuration in missing]):
            configuration = security.configuration
            source = part_name(SWEEP, configuration)
            asked = asked_of_part(SECURITY, configuration, self.params)
            arrays = saving.pack_security(security)
            self.folder.save(part_name(SECURITY, configuration), asked, {source: self.inputs[source]}, arrays, {})
        return [saving.unpack_security(each, self._read(part_name(SECURITY, each))) for each in schemes]

    def keep_samples(self, samples: Samples) -> None:
        """End notebook 01, and make its run folder the one that later notebooks follow."""
        self.folder.create(places.source_of(self.asked))
        self.finish(saving.pack_study(Study(samples, self.params)))
        if self._is_live:
            write_privately(places.CHOSEN, places.shown(self.folder.path).encode())

    def keep_study(self, study: Study) -> None:
        """End notebook 02. Later notebooks inherit the parameters as the study has settled them."""
        self.params = study.params
        self.finish(saving.pack_study(study), samples_file(study))

    def keep_generators(self, study: Study, ablation: pd.DataFrame) -> None:
        """End notebook 03."""
        self.finish(flattened({"generators": study.generators, "ablation": as_array(ablation.to_dict("list"))}))

    def keep_recognitions(self, recognitions: Iterable[Recognition] = ()) -> None:
        """End notebook 04. The results of configurations that have left the plan are deleted."""
        planned = {configuration.name for configuration in plan(self.study)}
        self.finish()
        of_parts = [name for name in self.folder.stamps() if "-" in name]
        self.folder.remove(name for name in of_parts if name.partition("-")[2].removesuffix(EXECUTED) not in planned)
        for recognition in recognitions:
            self._keep_recognition(recognition)

    def keep_report(self, result: Result) -> None:
        """End notebook 07 by writing the report, its tables and figures, and the manifest."""
        self.check()
        files = result.files()
        for recognition in result.recognitions:
            if part_name(SWEEP, recognition.configuration) not in self.inputs:  # it was written in a cell
                files |= score_files(result.study.samples, recognition)
        timed = {name: stamp for name, stamp in self.folder.fresh().items() if stamp.seconds and name < COMPARISON}
        manifest = {
            "parameters": self.params.model_dump(),
            "inputs": self.folder.require(DATA).asked["fingerprints"],
            "versions": versions(),
            "stages": {name: {"id": stamp.id, "seconds": stamp.seconds} for name, stamp in timed.items()},
        }
        files["manifest.json"] = json.dumps(manifest, indent=2).encode()
        self.finish({"answer": as_array(repr(*exhibits(result, "answer")))}, files)
        if self._is_live:
            path = places.shown(self.folder.path / "report.html")
            # JupyterLab would open a relative link in a tab of its own, which goes on showing an earlier report.
            link = f"/files/{quote(path)}?{self.folder.require(COMPARISON).id}"
            display(HTML(f'<p>The report is <a href="{link}" target="_blank">{escape(path)}</a>.</p>'))

    def finish(self, arrays: Mapping[str, Array] = {}, files: Mapping[str, bytes] = {}) -> None:
        """Save this stage, with arrays for later notebooks and files for the user, and say what that has outdated."""
        self.check()
        fresh_before = self.folder.fresh()
        seconds = perf_counter() - self._started
        self.folder.save(self.name, self.asked, self.inputs, arrays, files, self.params.changed(), seconds)
        outdated = sorted({name[:2] for name in fresh_before.keys() - self.folder.fresh().keys()} - {self.name[:2]})
        if outdated and self._is_live:
            print(f"This has outdated the results of {listed(outdated)}: run those again.")

    def _read(self, name: str) -> Mapping[str, Array]:
        """Return the arrays of a stage, and note that stage as one of this notebook's inputs."""
        arrays = self.folder.load(name)
        self.inputs[name] = Stamp.of(arrays).id
        return arrays

    def _missing(self, stage: str, configurations: Sequence[Configuration]) -> list[Configuration]:
        """Return the configurations that have no fresh part of this stage, made with today's settings and code."""
        asked = {name: stamp.asked for name, stamp in self.folder.fresh().items()}
        return [
            each
            for each in configurations
            if asked.get(part_name(stage, each)) != asked_of_part(stage, each, self.params)
        ]

    def _keep_recognition(self, recognition: Recognition) -> None:
        """Save what `measure` gave as a part, with the score files of its first split."""
        configuration = recognition.configuration
        self.folder.save(
            part_name(SWEEP, configuration),
            asked_of_part(SWEEP, configuration, self.params),
            {FEATURES: self.inputs[FEATURES]},
            saving.pack_recognition(recognition),
            score_files(self.study.samples, recognition),
            seconds=perf_counter() - self._started,
        )

    def _protect_finished_results(self, replace_run: str | None) -> None:
        """Stop before other parameters replace a finished run, since they may be left over from another run."""
        fresh = self.folder.fresh()
        if COMPARISON not in fresh or (replace_run and places.folder_at(replace_run) == self.folder):
            return
        if self.name != COMPARISON and (earlier := differences(fresh[self.name].asked, self.asked)):
            path = places.shown(self.folder.path)
            raise FaceveilError(
                f"this would replace the finished results for {listed(earlier)} in {path}. To keep them, set this "
                f"notebook's parameters back, or name a new run_dir in 01. To replace them, set replace_run = {path!r}"
            )
