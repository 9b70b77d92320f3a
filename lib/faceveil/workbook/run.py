"""Read the results of a run's stages."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from faceveil.benchmark.bench import Bench
from faceveil.benchmark.configuration import Configuration, baseline
from faceveil.benchmark.design import GIVEN, feature_name
from faceveil.benchmark.measurements import Measurements
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.security import Security
from faceveil.benchmark.study import Features, Study
from faceveil.core.arrays import Array, Arrays
from faceveil.core.errors import FaceveilError, unknown
from faceveil.data import Samples
from faceveil.data.pairs import Pairs
from faceveil.features.extractor import Extractor
from faceveil.features.fit import FITTED, FeatureSettings
from faceveil.schemes import is_built_in
from faceveil.schemes.gan_rp import GanRp
from faceveil.workbook import steps
from faceveil.workbook.folder import DATA, EER, FEATURES, GAN, SECURITY, SWEEP, RunFolder, Stamp, part_name
from faceveil.workbook.own_code import source_hash
from faceveil.workbook.params import Params, validated
from faceveil.workbook.places import workbook_root


class Run:
    """A view of a run folder, which refuses stale results by name."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._stamps: dict[str, Stamp] = {}

    def stamp(self, stage: str) -> Stamp:
        if stage not in self._stamps:
            self._stamps[stage] = self.folder.fresh(stage)
        return self._stamps[stage]

    def params(self, stage: str) -> Params:
        return validated(self.stamp(stage).params)

    def load(self, stage: str, key: str) -> Arrays:
        return self.folder.load(self.stamp(stage), key)

    @property
    def samples(self) -> Samples:
        """As 01 read them."""
        listing = self.load(DATA, "samples")
        return Samples(listing.pop("values"), listing)

    @property
    def lengths(self) -> dict[str, int]:
        """Each feature type, and the length of its vectors."""
        return dict(self.stamp(FEATURES).facts["lengths"])

    @cached_property
    def study(self) -> Study:
        """With the samples that 02 could use, and their features."""
        read, listing = self.samples, self.load(FEATURES, "listing")
        usable = listing["reason"][read.listing["reason"] == ""] == ""
        samples = Samples(read.values if usable.all() else read.values[usable], listing)
        features = {}
        for name in self.lengths:
            extractor = Extractor.from_arrays(self.load(FEATURES, f"{name}/extractor"))
            features[name] = Features(self.load(FEATURES, f"{name}/vectors"), extractor)
        pairs = Pairs(**self.load(FEATURES, "pairs")) if "pairs" in self.stamp(FEATURES).saved else None
        return Study(samples, steps.choose_protocol(samples, self.params(FEATURES)), pairs, features)

    def bench(self, params: Params) -> Bench:
        """With the generators that 03 has trained, if it has."""
        pretrained = {name: self.load(GAN, name) for name in self.stamp(GAN).saved}
        return Bench(self.study, steps.bench_settings(params), pretrained, GanRp(**params.gan_settings))

    @cached_property
    def configurations(self) -> list[Configuration]:
        return steps.plan(self.params(SWEEP), self.lengths)

    def recognitions(self) -> list[Recognition]:
        """Of the sweep, without the baselines."""
        recognitions = []
        for configuration in self.configurations:
            stamp = self.stamp(part_name(configuration.name))
            if stamp.asked["source"] != source_of(configuration):
                raise FaceveilError(f"the code of {configuration.label} has changed since 04 measured it: run 04")
            recognitions.append(Recognition.unpacked(configuration, self.folder.open(stamp, "recognition")))
        return recognitions

    def measurements(self) -> Measurements:
        """All that 04 to 06 have measured."""
        baselines = [Recognition.unpacked(baseline(name), self.load(EER, name)) for name in self.lengths]
        attacked = {part: Security.unpacked(self.load(SECURITY, part.name)) for part in self.configurations}
        settings = steps.bench_settings(self.params(SECURITY))
        return Measurements(self.study, settings, [*baselines, *self.recognitions()], attacked)


def source_of(configuration: Configuration) -> str:
    """A hash of the user's code behind it, or "" for a scheme of ours."""
    kind = type(configuration.scheme)
    return "" if is_built_in(kind) else source_hash(kind.__module__, workbook_root())


class CalibrationInputs(NamedTuple):
    features: str  # as the parameter has it
    inputs: Array  # embeddings, or pictures for `pca` and `binary`
    people: Array
    feature_settings: FeatureSettings
    gan_settings: dict[str, Any]
    enroll_samples: int
    seed: int


def is_run_folder(path: str | Path) -> bool:
    return RunFolder(Path(path).expanduser().resolve()).source() is not None


def calibration_inputs(run_dir: str | Path, features: str | None = None) -> CalibrationInputs:
    """What a store can be calibrated on. The default is the first feature type that is an embedding."""
    run = Run(RunFolder(Path(run_dir).expanduser().resolve()))
    params = run.params(GAN if run.folder.is_fresh(GAN) else FEATURES)
    names = params.features or []
    features = features or next((name for name in names if name not in FITTED), names[0])
    if features not in names:
        raise unknown("feature type for this run", features, names)
    samples = run.study.samples
    inputs = (
        samples.values if features in (*FITTED, GIVEN) else run.load(FEATURES, "embeddings")[feature_name(features)]
    )
    settings, gan = steps.feature_settings(params.updated(features=features)), params.gan_settings | {"device": "cpu"}
    return CalibrationInputs(
        features, inputs, samples.people, settings, gan, run.study.protocol.enroll_samples, params.seed
    )
