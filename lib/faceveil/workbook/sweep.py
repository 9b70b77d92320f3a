"""The sweep as a plan of configurations, each with a stamp of its own, so that they can run apart."""

from pathlib import Path
from typing import Any

from faceveil.benchmark.configuration import Configuration, configurations
from faceveil.benchmark.recognition import Recognition
from faceveil.core.errors import FaceveilError
from faceveil.display import tables
from faceveil.workbook.folder import SWEEP, RunFolder, part_name
from faceveil.workbook.stage import Stage
from faceveil.workbook.study import Study


class Sweep:
    """Plans all configurations, and selects those that this execution of the notebook is to measure."""

    def __init__(
        self,
        run_dir: str | Path | None = None,
        *,
        features: str | None = None,
        scheme: str | None = None,
        o: int | None = None,
        **values: Any,
    ) -> None:
        selection = {
            key: value for key, value in {"features": features, "scheme": scheme, "o": o}.items() if value is not None
        }
        folder = RunFolder(run_dir)
        if selection and all(value is None for value in values.values()) and folder.is_fresh(SWEEP):
            values = folder.fresh(SWEEP).asked  # redoing a part of a run keeps that run's plan
        self.study, self._plan = Study(run_dir), Stage(SWEEP, run_dir, **values)
        self.params = self._plan.params
        planned = configurations(self.params, self.study.lengths)
        self.selected = [one for one in planned if selection.items() <= one.columns.items()]
        if not self.selected:
            raise FaceveilError(
                f"nothing in the sweep has {selection}; it holds {', '.join(one.name for one in planned)}"
            )
        self._plan.facts["parts"] = {part_name(one.name): self._settings(one) for one in planned}
        self._plan.finish()

    def _repr_html_(self) -> str:
        return self._plan._repr_html_()

    def begin(self, configuration: Configuration) -> Stage:
        """The stage of one configuration. It does not change when others join or leave the plan."""
        stage = Stage(part_name(configuration.name), self.study.folder.path)
        stage.asked = stage.facts = self._settings(configuration)
        return stage

    def finish(self, stage: Stage, recognition: Recognition) -> None:
        stage.save("recognition", recognition.packed())
        publish_scores(stage, recognition)
        stage.finish()

    def _settings(self, configuration: Configuration) -> dict[str, Any]:
        shared = self.params.model_dump(include={"fmr", "max_comparisons"})
        return shared | {"settings": self.params.scheme_settings.get(configuration.scheme, {})}


def publish_scores(stage: Stage, recognition: Recognition) -> None:
    for scenario in recognition.scenarios:
        name = recognition.configuration.name + ("" if scenario == "normal" else f"-{scenario}")
        stage.publish(f"scores/{name}.csv", tables.bob_scores(recognition.scores(0, scenario).arrays()))
