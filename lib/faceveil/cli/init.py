"""The system of a new store: from a preset, or calibrated on the user's people."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from faceveil.cli.promises import Promise
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.display.units import percent, target
from faceveil.store import known_models, preset
from faceveil.store.gate import fit_gate, known_gate
from faceveil.store.system import System

if TYPE_CHECKING:
    from faceveil.benchmark.calibration import Calibration, Wishes

DEFAULT_FEATURES = "sface"


class Source(NamedTuple):
    features: str  # a face model's name or path, or "given", "pca" or "binary"
    inputs: Array
    people: Array
    wishes: Wishes
    gan_settings: dict[str, Any]


def from_preset(features: str | None, scheme: str, fmr: float) -> Promise:
    features = features or DEFAULT_FEATURES
    if features not in known_models.FEATURES or scheme not in preset.SCHEMES:
        raise FaceveilError(
            f"there is no preset for {scheme} on {features!r}: choose --features {' or '.join(known_models.FEATURES)} "
            f"and --scheme {' or '.join(preset.SCHEMES)}, or calibrate on your own people with --from"
        )
    found = preset.load_preset(features, scheme)
    if fmr < found.fmr:
        raise FaceveilError(f"the preset is made for an FMR of {found.fmr}: for {fmr}, calibrate with --from")
    notes = ["None of these people was enrolled to make the preset. Your camera and people may differ: see --from."]
    for where in dict.fromkeys(row.where for row in found.measured):
        bound = max(row.fmr.high for row in found.measured if row.where == where)
        if bound > found.fmr:
            notes.append(
                f"The {where} are too few to prove an FMR of {target(found.fmr)}. With 95% confidence they show only "
                f"that it is below {percent(bound)}."
            )
    if fmr > found.fmr:
        notes.append(f"The preset's FMR of {target(found.fmr)} applies, not {target(fmr)}: that needs --from.")
    fnmr = max(row.fnmr.value for row in found.measured if row.enroll_samples == found.system.enroll_samples)
    if fnmr > 0.1:
        notes.append(f"To keep to the FMR, this preset rejects up to {fnmr:.0%} of owners. That of sface does better.")
    return Promise(found.system, found.measured, found.costs, notes)


def from_people(data: str | Path, features: str | None, scheme: str, fmr: float, *, allow_weak: bool) -> Promise:
    """`data` is a run folder, or whatever the workbook's parameter of that name takes."""
    from faceveil.benchmark.calibration import calibrate
    from faceveil.features.models import face_model
    from faceveil.schemes.gan_rp import GanRp

    source = _read_run(Path(data), features) if _is_run(Path(data)) else _read_data(data, features)
    is_known = source.features in known_models.FEATURES
    whitening = known_models.load_whitening(source.features) if is_known else {}
    has_own_gate = not is_known and source.inputs.ndim == 2 and len(np.unique(source.people)) > 2
    own_gate = fit_gate(source.inputs, source.people) if has_own_gate else None
    gate = own_gate or known_gate(source.features)
    refused = gate.refuses(source.inputs) if gate else None
    wishes = replace(source.wishes, fmr=fmr, whitening=whitening, refused=refused, allow_weak=allow_weak)
    schemes: dict[str, Any] = preset.SCHEMES | {"gan_rp": partial(GanRp, **source.gan_settings)}
    found = calibrate(source.inputs, source.people, schemes[scheme](), wishes)

    model = face_model(source.features)
    system = System(
        features=source.features,
        model_identity=model.identity if model else "",
        input_shape=source.inputs.shape[1:],
        extractor=found.extractor,
        scheme_name=scheme,
        scheme=found.scheme,
        threshold=found.threshold,
        enroll_samples=wishes.enroll_samples,
        own_gate=own_gate,
    )
    return Promise(system, found.measured, found.costs, _warnings(found, source, wishes))


def _is_run(path: Path) -> bool:
    if not path.expanduser().is_dir():  # spares a file of embeddings the workbook's imports
        return False
    from faceveil.workbook.run import is_run_folder

    return is_run_folder(path)


def _read_run(run_dir: Path, features: str | None) -> Source:
    from faceveil.benchmark.calibration import Wishes
    from faceveil.workbook.run import calibration_inputs

    run = calibration_inputs(run_dir, features)
    wishes = Wishes(run.feature_settings, enroll_samples=run.enroll_samples, seed=run.seed)
    return Source(_absolute(run.features), run.inputs, run.people, wishes, run.gan_settings)


def _read_data(data: str | Path, features: str | None) -> Source:
    """Photos are embedded. Embeddings that are said to be a face model's make a store that takes photos."""
    from faceveil.benchmark.acquire import embed_photos
    from faceveil.benchmark.calibration import Wishes
    from faceveil.data import load_samples
    from faceveil.data.account import describe_grouping
    from faceveil.data.listing import NO_FACE
    from faceveil.features.fit import FITTED, FeatureSettings
    from faceveil.features.models import FACE_MODELS, face_model

    samples = load_samples(data)
    features = _absolute(features or (DEFAULT_FEATURES if samples.are_photos else "given"))
    model, inputs = face_model(features), samples.values
    plain = FITTED if samples.are_photos else ("given",)
    if not model and features not in plain:
        known = ", ".join([*FACE_MODELS, *plain])
        raise FaceveilError(f"--features {features} does not suit {data}: choose from {known}, or an .onnx file")
    if model and samples.are_photos:
        faces = embed_photos(samples, [data], model)
        inputs, samples = faces["embedding"][faces["count"] > 0], samples.without(faces["count"] == 0, NO_FACE)
    elif model and inputs.shape[1] != model.length:
        raise FaceveilError(
            f"{data} has {inputs.shape[1]} values in a row, not {model.name}'s {model.length}: leave out --features"
        )
    print(describe_grouping(samples))
    return Source(features, inputs, samples.people, Wishes(FeatureSettings((features,))), {})


def _absolute(features: str) -> str:
    """A store must find the user's own recogniser from any folder."""
    return str(Path(features).expanduser().absolute()) if features.lower().endswith(".onnx") else features


def _warnings(found: Calibration, source: Source, wishes: Wishes) -> list[str]:
    from faceveil.benchmark.tuning import MAX_FNMR
    from faceveil.data.account import BURST_SHARE
    from faceveil.data.copies import usual_distances

    fmr = wishes.fmr
    warnings = []
    if wishes.refused is not None and wishes.refused.any():
        warnings.append(f"Of your {len(source.inputs):,} samples, the store would refuse {wishes.refused.sum():,}.")
    if found.fmr_bound > fmr:
        warnings.append(
            f"These people are too few to prove an FMR of {target(fmr)}. With 95% confidence they show only that it is "
            f"below {percent(found.fmr_bound)}. More people would narrow that."
        )
    if found.measured[0].fnmr.value > MAX_FNMR:
        warnings.append(
            f"More than {MAX_FNMR:.0%} of owners are rejected. The FMR comes first, so a higher --fmr, more people or "
            "better embeddings would lower that."
        )
    elif found.measured[-1].fnmr.value > MAX_FNMR:
        warnings.append("Those who were fitted on are rejected more often. Calibrate on other people than the users.")
    if source.inputs.ndim == 2:
        genuine, impostor = usual_distances(source.inputs, source.people)
        if genuine < BURST_SHARE * impostor:
            warnings.append(
                "Each person's samples are as alike as the frames of a burst, so this FNMR is flattered: calibrate on "
                "photos from different days."
            )
    return warnings
