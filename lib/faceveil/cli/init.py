"""The system of a new store: from a preset, or calibrated on the user's people."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from faceveil.cli.promises import Promise
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError, unknown
from faceveil.display.units import percent, target
from faceveil.store import known_models, preset
from faceveil.store.gate import fit_gate, known_gate
from faceveil.store.system import System

if TYPE_CHECKING:
    from faceveil.benchmark.calibration import Calibration, Wishes
    from faceveil.core.params import Params

DEFAULT_FEATURES = "sface"


class Source(NamedTuple):
    """The people whom a store is calibrated on."""

    inputs: Array  # N embeddings or pictures
    people: Array  # the person in each
    params: Params  # with one feature type: a face model's name or path, or "given", "pca" or "binary"


def from_preset(features: str | None, scheme: str, fmr: float) -> Promise:
    """Return the system that comes with faceveil for a face model, with what was measured of it."""
    features = features or DEFAULT_FEATURES
    if features not in known_models.FEATURES or scheme not in preset.SCHEMES:
        raise FaceveilError(
            f"there is no preset for {scheme} on {features!r}: choose --features {' or '.join(known_models.FEATURES)} "
            f"and --scheme {' or '.join(preset.SCHEMES)}, or calibrate on your own people with --from"
        )
    chosen = preset.load_preset(features, scheme)
    if fmr < chosen.fmr:
        raise FaceveilError(f"the preset is made for an FMR of {chosen.fmr}: for {fmr}, calibrate with --from")
    notes = ["None of these people was enrolled to make the preset. Your camera and people may differ: see --from."]
    for where in dict.fromkeys(row.where for row in chosen.measured):
        bound = max(row.fmr.high for row in chosen.measured if row.where == where)
        if bound > chosen.fmr:
            notes.append(
                f"The {where} are too few to prove an FMR of {target(chosen.fmr)}. With 95% confidence they show only "
                f"that it is below {percent(bound)}."
            )
    if fmr > chosen.fmr:
        notes.append(f"The preset's FMR of {target(chosen.fmr)} applies, not {target(fmr)}: that needs --from.")
    fnmr = max(row.fnmr.value for row in chosen.measured if row.enroll_samples == chosen.system.enroll_samples)
    if fnmr > 0.1:
        notes.append(f"To keep to the FMR, this preset rejects up to {fnmr:.0%} of owners. That of sface does better.")
    return Promise(chosen.system, chosen.measured, chosen.costs, notes)


def from_people(data: str | Path, features: str | None, scheme: str, fmr: float, *, allow_weak: bool) -> Promise:
    """Calibrate a system on `data`, which is a run folder or whatever the workbook's parameter of that name takes."""
    from faceveil.benchmark.calibration import Wishes, calibrate
    from faceveil.features.models import face_model
    from faceveil.schemes.gan_rp import GanRp

    path = Path(data).expanduser()
    source = _read_run(path, features) if any(path.glob("stages/faceveil*.json")) else _read_data(data, features)
    (features,) = source.params.features
    is_known = features in known_models.FEATURES
    whitening = known_models.load_whitening(features) if is_known else {}
    has_own_gate = not is_known and source.inputs.ndim == 2 and len(np.unique(source.people)) > 2
    own_gate = fit_gate(source.inputs, source.people) if has_own_gate else None
    gate = own_gate or known_gate(features)
    refused = gate.refuses(source.inputs) if gate else None
    wishes = Wishes(source.params.updated(fmr=fmr), whitening, refused, allow_weak)
    schemes: dict[str, Any] = preset.SCHEMES | {"gan_rp": partial(GanRp, **source.params.gan_settings)}
    calibration = calibrate(source.inputs, source.people, schemes[scheme](), wishes)

    model = face_model(features)
    system = System(
        features=features,
        model_identity=model.identity if model else "",
        input_shape=source.inputs.shape[1:],
        extractor=calibration.extractor,
        scheme_name=scheme,
        scheme=calibration.scheme,
        threshold=calibration.threshold,
        enroll_samples=wishes.enroll_samples,
        own_gate=own_gate,
    )
    return Promise(system, calibration.measured, calibration.costs, _warnings(calibration, source, wishes))


def _read_run(run_dir: Path, features: str | None) -> Source:
    """Take the samples of a run, and by default its first feature type that is an embedding."""
    from faceveil.benchmark.design import feature_name
    from faceveil.core.params import validated
    from faceveil.features.fit import FITTED
    from faceveil.workbook.folder import RunFolder
    from faceveil.workbook.notebooks import FEATURES, GAN
    from faceveil.workbook.saving import unpack_study

    folder = RunFolder(run_dir)
    if not folder.source:
        raise FaceveilError(f"{run_dir} is the run folder of another release: give --from the data of that run")
    params = validated(folder.require(GAN if GAN in folder.fresh() else FEATURES).params)
    if params.trait_paths:
        raise FaceveilError(f"{run_dir} studies named traits, and a store keeps faces: give --from the faces' own path")
    features = features or next((name for name in params.features if name not in FITTED), params.features[0])
    if features not in params.features:
        raise unknown("feature type for this run", features, params.features)
    study = unpack_study(folder.load(FEATURES), params)
    inputs = study.embeddings.get(feature_name(features), study.samples.values)
    return Source(inputs, study.samples.people, params.updated(features=[_absolute(features)], device="cpu"))


def _read_data(data: str | Path, features: str | None) -> Source:
    """Read a data set, and embed its photos. Embeddings that are named as a face model's make a store for photos."""
    from faceveil.benchmark.study import embed
    from faceveil.core.params import validated
    from faceveil.data import load_samples
    from faceveil.data.account import describe_grouping
    from faceveil.features.fit import FITTED
    from faceveil.features.models import FACE_MODELS, face_model

    samples = load_samples(data)
    features = _absolute(features or (DEFAULT_FEATURES if samples.are_photos else "given"))
    params = validated({"data": data, "features": [features]})
    model = face_model(features)
    inputs = samples.values
    plain = FITTED if samples.are_photos else ("given",)
    if not model and features not in plain:
        known = ", ".join([*FACE_MODELS, *plain])
        raise FaceveilError(f"--features {features} does not suit {data}: choose from {known}, or an .onnx file")
    if model and samples.are_photos:
        samples, embeddings, _ = embed(samples, params)
        inputs = embeddings[model.name]
    elif model and inputs.shape[1] != model.length:
        raise FaceveilError(
            f"{data} has {inputs.shape[1]} values in a row, not {model.name}'s {model.length}: leave out --features"
        )
    print(describe_grouping(samples))
    return Source(inputs, samples.people, params)


def _absolute(features: str) -> str:
    """Make the path of a user's own recogniser absolute, since a store must find it from any folder."""
    return str(Path(features).expanduser().absolute()) if features.lower().endswith(".onnx") else features


def _warnings(calibration: Calibration, source: Source, wishes: Wishes) -> list[str]:
    """Return a sentence for each way in which a calibration falls short of what was wished."""
    from faceveil.benchmark.tuning import MAX_FNMR
    from faceveil.data.account import BURST_SHARE
    from faceveil.data.copies import usual_distances

    fmr = wishes.params.fmr
    warnings = []
    if wishes.refused is not None and wishes.refused.any():
        warnings.append(f"Of your {len(source.inputs):,} samples, the store would refuse {wishes.refused.sum():,}.")
    if calibration.fmr_bound > fmr:
        warnings.append(
            f"These people are too few to prove an FMR of {target(fmr)}. With 95% confidence they show only that it is "
            f"below {percent(calibration.fmr_bound)}. More people would narrow that."
        )
    if calibration.measured[0].fnmr.value > MAX_FNMR:
        warnings.append(
            f"More than {MAX_FNMR:.0%} of owners are rejected. The FMR comes first, so a higher --fmr, more people or "
            "better embeddings would lower that."
        )
    elif calibration.measured[-1].fnmr.value > MAX_FNMR:
        warnings.append("Those who were fitted on are rejected more often. Calibrate on other people than the users.")
    if source.inputs.ndim == 2:
        genuine, impostor = usual_distances(source.inputs, source.people)
        if genuine < BURST_SHARE * impostor:
            warnings.append(
                "Each person's samples are as alike as the frames of a burst, so this FNMR is flattered: calibrate on "
                "photos from different days."
            )
    return warnings
