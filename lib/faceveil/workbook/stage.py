"""What a notebook uses to check its parameters, load earlier results, and hand on its own."""

import json
import os
import sys
from collections.abc import Mapping
from html import escape
from time import perf_counter
from typing import Any, ClassVar
from urllib.parse import quote

from IPython.core.getipython import get_ipython
from IPython.display import HTML, display
from threadpoolctl import threadpool_limits

from faceveil.core.arrays import Arrays, to_bytes
from faceveil.core.errors import FaceveilError
from faceveil.display.exhibits import Exhibit, Files, flattened
from faceveil.display.words import listed
from faceveil.workbook import places
from faceveil.workbook.earlier import KEPT
from faceveil.workbook.folder import COMPARISON, DATA, EER, FEATURES, GAN, SECURITY, SWEEP, Changes, Stamp, stage_of
from faceveil.workbook.ledger import digest
from faceveil.workbook.notebooks import DRIVEN, own_keys
from faceveil.workbook.own_code import forget_edited_modules
from faceveil.workbook.params import validated
from faceveil.workbook.run import Run
from faceveil.workbook.summaries import write_summaries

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
    """Nothing reaches the run folder before `finish`. `values` is the notebook's `globals()`."""

    _latest: ClassVar[Stage | None] = None

    def __init__(self, name: str, values: Mapping[str, Any]) -> None:
        threadpool_limits(1)  # the last digits must not depend on the number of cores
        os.chdir(root := places.workbook_root())  # where a user's paths start, and where their own scheme lives
        if str(root) not in sys.path:
            sys.path.append(str(root))
        self.name, self._values, self._started = name, values, perf_counter()
        self.is_driven = bool(os.environ.get(DRIVEN))  # by `faceveil run`, which writes the report and does the talking
        if not self.is_driven:
            forget_edited_modules(root)
        self._given = {key: values.get(key) for key in ("run_dir", *own_keys(name))}
        given = {key: self._given[key] for key in own_keys(name)}

        self._source = places.source_of(validated(given)) if name == DATA else {}
        if self._given["run_dir"]:
            self.folder = places.folder_at(self._given["run_dir"])
        else:
            self.folder = places.folder_for(self._source) if name == DATA else places.chosen_folder()
        if name == DATA and (objection := self.folder.objection(self._source)):
            raise FaceveilError(objection)

        self.run = Run(self.folder)
        needed = [self.run.stamp(source) for source in NEEDS[name]]
        parts = [self.run.stamp(part) for stamp in needed for part in stamp.facts.get("parts", [])]
        self.inputs = {stamp.name: stamp.id for stamp in (*needed, *parts)}
        self.params = validated((needed[-1].params if needed else {}) | given)
        self.asked = self.params.model_dump(include=set(given))
        self.facts: dict[str, Any] = {}
        self._saved: dict[str, bytes] = {}
        self._exhibits: dict[Any, Exhibit] = {}
        self._watch_cells()

    def _repr_html_(self) -> str:
        settings = [f"{key} = {value}" for key, value in self.asked.items() if value not in (None, {})]
        return (
            f'<p class="mathjax_ignore"><b>Run:</b> {escape(places.shown(self.folder.path))} &emsp; <b>Data:</b> '
            f"{escape(self.params.data)}<br><small>{escape(', '.join(settings))}</small></p>"
        )

    def check(self) -> None:
        """Raise an error that says what to run, if what this notebook has read is no longer current."""
        if changed := [key for key, value in self._given.items() if self._values.get(key) != value]:
            raise FaceveilError(f"{changed[0]} has changed since this notebook's first cells ran: run it from the top")
        if self.name != DATA and not self._given["run_dir"] and places.chosen_folder().path != self.folder.path:
            raise FaceveilError(
                f"01 has chosen the run {places.shown(places.chosen_folder().path)}: run the notebooks from 02"
            )
        for source, source_id in self.inputs.items():
            try:
                is_same = self.folder.fresh(source).id == source_id
            except FaceveilError as error:
                raise FaceveilError(f"{error} and the notebooks after it, this one from the top") from None
            if not is_same:
                raise FaceveilError(f"{source[:2]} has changed since this notebook started: run this one from the top")

    def save(self, key: str, arrays: Arrays) -> None:
        """For later stages."""
        self._saved[key] = to_bytes(arrays)

    def keep(self, *exhibits: Any) -> None:
        """For the report and the run folder. Each replaces any earlier one of its name."""
        for exhibit in flattened(exhibits):
            self._exhibits[type(exhibit), exhibit.name] = exhibit

    def forget(self) -> None:
        """All that was kept so far."""
        self._exhibits.clear()

    def show(self, *things: Any) -> None:
        """Display them, and keep those that are exhibits."""
        self.check()
        for thing in flattened(things):
            if isinstance(thing, Exhibit):
                self.keep(thing)
            if not isinstance(thing, Files):
                display(thing)

    def finish(self) -> None:
        """Write this stage's results, and say what that has outdated."""
        self.check()
        if self.name == DATA:
            if self.folder.is_of_earlier_release:
                print(f"The results of the earlier release are kept in {places.shown(self.folder.path / KEPT)}.")
            self.folder.create(self._source)
        changes = self.commit(self.name, self.asked, self.inputs)
        if self.is_driven:
            self.tell(changes)
            return
        if self.name == DATA:
            places.choose_folder(self.folder)
        if self.name in (EER, SECURITY, COMPARISON):
            changes.set_aside += write_summaries(self.folder)
            path = places.shown(self.folder.path / "report.html")
            display(HTML(f'<p>The report is <a href="{quote(os.path.join("..", path))}">{escape(path)}</a>.</p>'))  # noqa: PTH118
        self.tell(changes)

    def commit(self, name: str, asked: dict[str, Any], inputs: dict[str, str]) -> Changes:
        """Stamp all that was saved and kept, under this name."""
        rendered = [exhibit.render() for exhibit in self._exhibits.values()]
        files = {path: content for _, own in rendered for path, content in own.items()}
        saved, published = ({key: digest(content) for key, content in side.items()} for side in (self._saved, files))
        contents = dict(
            zip([*saved.values(), *published.values()], [*self._saved.values(), *files.values()], strict=True)
        )
        params = self.params.model_dump()
        tables = {path: content for path, content in published.items() if path.endswith(".csv")}
        stamp = Stamp(
            name=name,
            id=digest(json.dumps([params, asked, inputs, saved, self.facts, tables], sort_keys=True).encode()),
            asked=asked,
            params=params,
            inputs=inputs,
            saved=saved,
            files=published,
            facts=self.facts,
            report=[item for item, _ in rendered if item],
            seconds=round(perf_counter() - self._started, 2),
        )
        return self.folder.commit(stamp, contents)

    def tell(self, changes: Changes) -> None:
        numbers = sorted({stage_of(name)[:2] for name in changes.outdated} - {self.name[:2]})
        if numbers and not self.is_driven:
            print(f"This has outdated the results of {listed(numbers)}: run those again.")
        for name in changes.set_aside:
            print(f"A file of yours was in the way, and is now {name}.", file=sys.stderr)

    def _watch_cells(self) -> None:
        """Cells that compute on their own never call `check`, so a stale notebook says so after each of them."""
        shell = get_ipython()
        if shell is not None and not self.is_driven:
            if Stage._latest is None:
                shell.events.register("post_run_cell", _warn_if_stale)
            Stage._latest = self


def _warn_if_stale(cell: Any) -> None:
    is_parameter_cell = "run_dir =" in cell.info.raw_cell
    if Stage._latest and cell.success and not is_parameter_cell:
        try:
            Stage._latest.check()
        except FaceveilError as error:
            print(f"faceveil: this is out of date, since {error}", file=sys.stderr)
