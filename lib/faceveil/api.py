"""`faceveil.load`, `evaluate` and `rebuild`: the workbook's measurements as calls that write nothing."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from faceveil.benchmark.attacker import describe_attacker_data, read_attacker_data
from faceveil.benchmark.configuration import as_scheme_list, plan, preview
from faceveil.benchmark.design import NO_BACKGROUND
from faceveil.benchmark.portraits import make_rebuilder
from faceveil.benchmark.recognition import measure
from faceveil.benchmark.security import attack
from faceveil.benchmark.study import embed, make_study, read_samples, with_groups
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.core.params import Params, validated
from faceveil.data import Samples, load_samples, samples_from_arrays
from faceveil.data.loading import Background, vectors_of
from faceveil.data.traits import read_traits
from faceveil.features.models import face_model
from faceveil.result import Result
from faceveil.schemes.gan import check_device


def load(data: str | Path, *, features: str | Path | None = None, subject_pattern: str | None = None) -> Samples:
    """Read a data set.

    Args:
        data: "orl", a folder or an archive of photos, or an embeddings file.
        features: a face model such as "sface", to get its embeddings of the photos in which it finds a face.
        subject_pattern: a regular expression on a photo's path, with one (group) around the person's name.

    Returns:
        The N usable samples. Their `values` are N x height x width grey pictures or N x n embeddings, and `subjects`,
        `files` and `groups` have N entries each.
    """
    params = validated({"data": data, "features": features, "subject_pattern": subject_pattern})
    if params.trait_paths:
        raise FaceveilError("load reads one trait: give evaluate a dict of the paths, or of what load returns for each")
    samples = read_samples(params)
    if features is None:
        return samples
    model = face_model(str(features))
    if not model:
        raise FaceveilError(f"load embeds with a face model, which {features!r} is not: give it to evaluate instead")
    samples, embeddings, _ = embed(samples, params)
    return Samples(embeddings[model.name], samples.listing)


def rebuild(
    embeddings: ArrayLike | Samples, features: str | Path = "sface", *, device: str = "cpu", progress: bool = True
) -> Array:
    """Rebuild a picture of the face behind each embedding. The pictures are biometric data, just as photos are.

    Args:
        embeddings: N x n values, as an array, a tensor or what `load` returns. They need not have unit length.
        features: the model that made them, which is "sface" or the path of an ONNX recogniser.
        device: "cpu", where every core is used, or "cuda" or "cuda:N".
        progress: whether to show a progress bar.

    Returns:
        N x 224 x 224 grey pictures, as uint8.
    """
    check_device(validated({"device": device}).device)
    model = face_model(str(features))
    if not model:
        raise FaceveilError(f"{features!r} is no face model: rebuild takes sface, or the path of an .onnx file")
    if isinstance(embeddings, str | Path):
        raise FaceveilError("rebuild takes the embeddings themselves: read a file with faceveil.load first")
    vectors = vectors_of(embeddings)
    with threadpool_limits(1):
        rebuilder = make_rebuilder(model, device)
        if vectors.shape[1] != model.length:
            raise FaceveilError(
                f"these embeddings have {vectors.shape[1]} values, and those of {model.name} have {model.length}: "
                "give the model that made them as features"
            )
        pictures = tqdm(rebuilder.pictures(vectors), "rebuilding", len(vectors), unit="face", disable=not progress)
        return np.array(list(pictures))


def evaluate(
    values: ArrayLike | Samples | str | Path | Mapping[str, Any],
    subjects: ArrayLike | None = None,
    *,
    schemes: Any = ("gan_rp",),
    attacks: Sequence[Any] = (),
    groups: ArrayLike | Mapping[str, str] | str | Path | None = None,
    files: ArrayLike | None = None,
    roles: ArrayLike | None = None,
    background: Background = None,
    attacker_data: Background = None,
    progress: bool = True,
    **parameters: Any,
) -> Result:
    """Measure and attack schemes, beside the unprotected features.

    Args:
        values: N x n embeddings or N x height x width pictures. It may also be a path that `load` takes, or the
            samples that `load` returns, and then there are no `subjects`. Several traits are a dict from each trait's
            name to any of these, as in `{"face": faces, "voice": voices}`.
        subjects: the person in each of the N samples.
        schemes: names, classes or objects, as a list or as a dict from a label to each.
        attacks: `Attack` and `Linker` objects, which meet every scheme.
        groups: the group of each of the N samples, or a dict or a file that gives each person's group.
        files: the photo behind each of the N samples, which a list of `pairs` needs.
        roles: "enroll" or "probe" for each of the N samples, to fix the split.
        background: other people to fit on, as a path, as what `load` returns, or as a pair `(values, subjects)`.
        attacker_data: the faces that the attacker knows, in any of those forms. By default they are the background.
        progress: whether to say how the samples were grouped, and show progress bars.
        parameters: any other key of docs/parameters.md.
    """
    if "data" in parameters:
        raise FaceveilError("evaluate takes the data as its first argument, without data=")
    if isinstance(groups, pd.Series) and subjects is not None and len(groups) != np.size(subjects):
        groups = groups.to_dict()  # it has an entry for each person
    sources = {"data": values, "groups": groups, "background": background, "attacker_data": attacker_data}
    paths: dict[str, Any] = {key: path for key, path in sources.items() if isinstance(path, str | Path)}
    if isinstance(values, Mapping):  # a face model reads a trait's photos again, from their path
        paths["data"] = {name: path for name, path in values.items() if isinstance(path, str | Path)} or None
    schemes = as_scheme_list(schemes)
    params = validated(parameters | paths | {"schemes": "all" if "all" in schemes else None})  # the report asks that
    attacks = attacks if isinstance(attacks, list | tuple) else [attacks]

    with threadpool_limits(1):  # the last digits must not depend on the number of cores
        samples = _samples(
            values, {"subjects": subjects, "groups": groups, "files": files, "roles": roles}, background, params
        )
        print(preview(samples, params, schemes, attacks, with_grouping=progress), end="", file=sys.stderr)
        if attacker_data is not None and not params.attacker_data:  # `preview` has checked a path
            print(describe_attacker_data(read_attacker_data(samples, params, attacker_data)), file=sys.stderr)
        study = make_study(samples, params)
        configurations = plan(study, schemes)

        bar: Any = {"unit": "scheme", "disable": not progress}
        recognitions = list(tqdm(measure(study, configurations), "measuring", len(configurations), **bar))
        protected = len(configurations) - len(study.features)
        securities = list(tqdm(attack(study, recognitions, attacks, attacker_data), "attacking", protected, **bar))
    return Result(study, recognitions, securities)


def _samples(values: Any, labels: dict[str, Any], background: Background, params: Params) -> Samples:
    """Turn the arguments of `evaluate` into samples, whether they give a path, loaded samples or arrays."""
    groups = labels["groups"]
    if isinstance(groups, Mapping | str | Path):  # they are given by person, and added below
        labels = labels | {"groups": None}
    if not isinstance(values, Mapping):
        samples = _one_trait(values, labels, background, params)
    elif background is not None:
        raise FaceveilError(NO_BACKGROUND)
    else:
        samples = read_traits(values, params, labels if any(label is not None for label in labels.values()) else {})
    return samples.with_groups(groups) if isinstance(groups, Mapping) else with_groups(samples, params)


def _one_trait(values: Any, labels: dict[str, Any], background: Background, params: Params) -> Samples:
    """Return the samples of data that names no traits, followed by those of any background."""
    is_path = isinstance(values, str | Path)
    if (is_path or isinstance(values, Samples)) and any(label is not None for label in labels.values()):
        raise FaceveilError("loaded data has its own subjects, files, roles and groups: leave those arrays out")
    if isinstance(values, Samples) and background is not None:  # they are screened again, with the background
        used = values.used
        labels = {"subjects": used["subject"], "groups": used["group"], "files": values.files, "roles": used["role"]}
        values = values.values
    if is_path:
        values = load_samples(values, background, params.subject_pattern)
    elif not isinstance(values, Samples):
        values = samples_from_arrays(values, **labels, background=background, subject_pattern=params.subject_pattern)

    has_arrays = not is_path or (background is not None and not params.background)
    if has_arrays and values.are_photos and any(face_model(name) for name in params.features):
        raise FaceveilError(
            f"features {params.features} need the photos at full size: give evaluate their path, or embed them with "
            "faceveil.load(path, features=...)"
        )
    return values
