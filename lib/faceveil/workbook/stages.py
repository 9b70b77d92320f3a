"""The bookkeeping of each notebook, so that its own cells can be about the method."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from faceveil.benchmark.configuration import Configuration, SchemeList, baseline, check_names, paper_shape
from faceveil.benchmark.design import feature_name
from faceveil.benchmark.measurements import Measurements
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.security import Security
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Arrays, from_bytes, to_bytes
from faceveil.core.errors import FaceveilError
from faceveil.core.protocols import Protocol
from faceveil.data import Samples
from faceveil.display.catalogue import all_exhibits, comparison_exhibits
from faceveil.display.exhibits import Files
from faceveil.display.exhibits.data import samples_file
from faceveil.display.exhibits.files import recognition_files, score_files, security_files
from faceveil.features.fit import FeatureSettings
from faceveil.schemes import default_settings
from faceveil.schemes.base import Traits
from faceveil.workbook import steps
from faceveil.workbook.folder import COMPARISON, DATA, DIGEST, EER, FEATURES, GAN, SECURITY, SWEEP, part_name
from faceveil.workbook.ledger import digest, write_privately
from faceveil.workbook.notebooks import SELECTION, input_fingerprints, own_keys
from faceveil.workbook.places import chosen_folder, folder_at
from faceveil.workbook.run import source_of
from faceveil.workbook.stage import Stage


class DataStage(Stage):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(DATA, values)
        self.facts["fingerprints"] = input_fingerprints(self.params, self._source)

    def hand_on(self, samples: Samples, protocol: Protocol) -> None:
        self.params = steps.settled(self.params, protocol)
        self.save("samples", samples.listing | {"values": samples.values})
        self.finish()


class FeatureStage(Stage):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(FEATURES, values)

    def acquire(self) -> steps.Acquired:
        """Photos that an earlier run in this folder has embedded are not embedded again."""
        self._acquired = steps.acquire(self.run.samples, self.params, self.folder.stages / "embeddings.npz")
        return self._acquired

    def hand_on(self, study: Study, settings: FeatureSettings) -> None:
        self.params = steps.settled(self.params, study.protocol, settings)
        self.facts["lengths"] = {name: features.length for name, features in study.features.items()}
        self.save("listing", study.samples.listing)
        self.save("embeddings", {feature_name(name): values for name, values in self._acquired.embeddings.items()})
        for name, features in study.features.items():
            self.save(f"{name}/vectors", features.vectors)
            self.save(f"{name}/extractor", features.extractor.arrays())
        if study.pairs is not None:
            self.save("pairs", study.pairs._asdict())
        self.keep(samples_file(study))
        self.finish()


class SweepStage(Stage):
    """Plans all configurations, each with a stamp of its own, and selects those that this execution measures."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        selection = {key: values[key] for key in SELECTION if values.get(key) is not None}
        folder = folder_at(values["run_dir"]) if values.get("run_dir") else chosen_folder()
        if selection and all(values.get(key) is None for key in own_keys(SWEEP)) and folder.is_fresh(SWEEP):
            values = {"run_dir": values.get("run_dir")} | folder.fresh(SWEEP).asked  # a part keeps its run's plan
        super().__init__(SWEEP, values)
        self.planned = steps.plan(self.params, self.run.lengths)
        self.selected = [part for part in self.planned if selection.items() <= part.columns.items()]
        if not self.selected:
            names = ", ".join(configuration.name for configuration in self.planned)
            raise FaceveilError(f"nothing in the sweep has {selection}; it holds {names}")

    @property
    def example(self) -> Configuration:
        """A shape for the notebook to show by hand: that of its first part or, for another scheme, the paper's."""
        first = max(self.selected, key=lambda configuration: configuration.is_headline)
        kind = self.run.study.features[first.features]
        return first if first.o else replace(first, o=paper_shape(kind.space.kind == "bits", kind.length))

    def stamp_plan(self) -> None:
        parts = {part_name(configuration.name): self._asked_of(configuration) for configuration in self.planned}
        old = self.folder.stamp(SWEEP)
        if not (old and old.id and (old.asked, old.facts) == (self.asked, {"parts": parts})):
            self.facts = {"parts": parts}
            self.tell(self.commit(SWEEP, self.asked, self.inputs))

    def measure(self) -> list[Recognition]:
        self.check()
        bench, results = self.run.bench(self.params), []
        for configuration in self.selected:
            bench.check(configuration)
        self.stamp_plan()
        for recognition in bench.measure(self.selected):
            configuration, self.facts = recognition.configuration, {}
            self.save("recognition", recognition.packed())
            self.keep(score_files(bench.study.samples, recognition))
            source = GAN if Traits.of(configuration.scheme).takes_gan_parameters else FEATURES
            inputs = {source: self.run.stamp(source).id}
            self.tell(self.commit(part_name(configuration.name), self._asked_of(configuration), inputs))
            self.forget()
            self._saved.clear()
            results.append(recognition)
        return results

    def keep(self, *exhibits: Any) -> None:
        """Only a part's files: 05 puts the sweep into the report."""
        super().keep(*(exhibit for exhibit in exhibits if isinstance(exhibit, Files)))

    def _asked_of(self, configuration: Configuration) -> dict[str, Any]:
        """All that a part depends on. It does not change when others join or leave the plan."""
        kind = type(configuration.scheme)
        settings = {key: getattr(configuration.scheme, key) for key in default_settings(kind)}
        asked = self.params.model_dump(include={"fmr", "max_comparisons"}) | {
            "class": f"{kind.__module__}:{kind.__name__}",
            "source": source_of(configuration),
            "settings": settings,
            "given": sorted(configuration.given),
            "is_headline": configuration.is_headline,
        }
        return json.loads(json.dumps(asked, default=lambda value: type(value).__name__))


class MeasuringStage(Stage):
    """For 05 and 06, which run again whenever one scheme changes, and should then redo that scheme alone."""

    def reusing(
        self, sources: Mapping[Configuration, str], compute: Callable[[list[Configuration]], Iterator[Arrays]]
    ) -> dict[Configuration, Arrays]:
        """A result for each configuration, given the stage that it rests on. `compute` gets those not known yet.

        Only `faceveil run` knows which code made a stamp, so nothing is reused under any other.
        """
        folder, settings = self.folder.stages / "reusable" / self.name, steps.bench_settings(self.params)
        paths, found = {}, {}
        for configuration, source in sources.items():
            stamp = self.run.stamp(source)
            paths[configuration] = folder / digest(repr((configuration.name, stamp.id, stamp.code, settings)).encode())
            if self.is_driven and paths[configuration].exists():
                found[configuration] = from_bytes(paths[configuration].read_bytes())
        missing = [configuration for configuration in sources if configuration not in found]
        for configuration, arrays in zip(missing, compute(missing), strict=True):
            found[configuration] = arrays
            if self.is_driven:
                folder.parent.mkdir(mode=0o700, exist_ok=True)
                write_privately(paths[configuration], to_bytes(arrays))
        for path in folder.glob("*"):
            if DIGEST.fullmatch(path.name) and path not in paths.values():
                path.unlink()
        return {configuration: found[configuration] for configuration in sources}


class RecognitionStage(MeasuringStage):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(EER, values)

    def with_baselines(self) -> Measurements:
        """The sweep's results, and the unprotected features measured in the same way."""
        self.check()
        bench, baselines = self.run.bench(self.params), []

        def measure(configurations: list[Configuration]) -> Iterator[Arrays]:
            return (recognition.packed() for recognition in bench.measure(configurations))

        sources = {baseline(name): FEATURES for name in self.run.lengths}
        for configuration, arrays in self.reusing(sources, measure).items():
            baselines.append(Recognition.unpacked(configuration, arrays))
            self.save(configuration.features, arrays)
            self.keep(score_files(bench.study.samples, baselines[-1]))
        result = Measurements(bench.study, bench.settings, [*baselines, *self.run.recognitions()])
        self.keep(recognition_files(result))
        return result


class SecurityStage(MeasuringStage):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(SECURITY, values)

    @property
    def shows_faces(self) -> bool:
        return steps.shows_faces(self.run.study.samples, self.params)

    def attack_everything(self) -> Measurements:
        self.check()
        bench, recognitions, attacked = self.run.bench(self.params), self.run.recognitions(), {}

        def attack(configurations: list[Configuration]) -> Iterator[Arrays]:
            chosen = [recognition for recognition in recognitions if recognition.configuration in configurations]
            return (security.packed() for security in bench.attack(chosen))

        sources = {configuration: part_name(configuration.name) for configuration in self.run.configurations}
        for configuration, arrays in self.reusing(sources, attack).items():
            attacked[configuration] = Security.unpacked(arrays)
            self.save(configuration.name, arrays)
        result = Measurements(bench.study, bench.settings, recognitions, attacked)
        self.keep(security_files(result))
        return result


class ComparisonStage(Stage):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(COMPARISON, values)

    def with_own(self, schemes: SchemeList) -> Measurements:
        """The run's measurements, joined by schemes written in a cell.

        Every table, figure and file is then made again, and those of the last call are dropped.
        """
        self.check()
        self.forget()
        result = self.run.measurements()
        if not schemes:
            self.keep(comparison_exhibits(result))
            return result
        bench = self.run.bench(self.params)
        own = steps.plan(self.params.updated(scheme_settings=None), self.run.lengths, schemes)
        check_names([*own, *(recognition.configuration for recognition in result.recognitions)])
        added = bench.evaluate(own)
        result = replace(
            result,
            recognitions=[*result.recognitions, *added.recognitions],
            attacked={**result.attacked, **added.attacked},
        )
        self.keep(all_exhibits(result), recognition_files(result), security_files(result))
        self.keep([score_files(result.study.samples, recognition) for recognition in added.recognitions])
        return result
